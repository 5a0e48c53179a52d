"""Turn an engineer's verdicts on findings into training labels."""

import logging
import shutil
from collections import defaultdict
from pathlib import Path, PureWindowsPath
from typing import Literal

from msgspec import Struct

from railzoo.annotations.yolo import write_yolo_labels, write_yolo_names
from railzoo.core.detections import Detections
from railzoo.core.errors import InputError
from railzoo.io.documents import read_document
from railzoo.io.files import atomic_write, new_folder
from railzoo.io.images import image_size
from railzoo.rail.findings import Box

log = logging.getLogger(__name__)

REVIEW_FORMAT = 1


class Verdict(Struct):
    id: int
    verdict: Literal["accepted", "rejected"] | None
    label: str  # after any relabelling
    boxes: list[Box]


class Review(Struct):
    format: int
    classes: list[str]
    findings: list[Verdict]


def labels_from_review(review: str | Path, frames: str | Path, out: str | Path) -> Path:
    """Write the reviewed frames and their labels to `out` in YOLO layout, and return it.

    A frame is used only if all its findings have a verdict. If all are rejected it is a clean one.

    Args:
        review: The file that the report saved.
        frames: The folder that was inspected.
        out: A new folder.
    """
    stored = read_document(Path(review).expanduser(), Review, REVIEW_FORMAT)
    root, folder = Path(frames).expanduser(), new_folder(out)
    on_frame = defaultdict(list)
    for finding in stored.findings:
        for box in finding.boxes:
            on_frame[box.frame].append((finding, box))
    done = [name for name, items in on_frame.items() if all(f.verdict for f, _ in items)]
    if not done:
        raise InputError(f"{review}: no frame has a verdict on each of its findings.")
    for name in done:
        if (
            PureWindowsPath(name).anchor
            or ".." in PureWindowsPath(name).parts
            or not (root / name).is_file()
        ):
            raise InputError(f"{name} is not in {root}. Give the inspected folder as --frames.")
    if len({Path(name).with_suffix("") for name in done}) < len(done):
        raise InputError(
            f"{review}: two frames differ only in their endings, so their labels would clash."
        )
    classes = list(dict.fromkeys([*stored.classes, *(f.label for f in stored.findings)]))
    for name in done:
        kept = [
            (box.xyxy, classes.index(f.label))
            for f, box in on_frame[name]
            if f.verdict == "accepted"
        ]
        boxes = Detections.of([xyxy for xyxy, _ in kept], [label for _, label in kept])
        write_yolo_labels(
            (folder / "labels" / name).with_suffix(".txt"), boxes, image_size(root / name)
        )
        with atomic_write(folder / "images" / name) as partial:
            shutil.copyfile(root / name, partial)
    write_yolo_names(folder, classes)
    log.info(
        "%d frames labelled in %s; %d left out, since a finding on them has no verdict.",
        len(done),
        folder,
        len(on_frame) - len(done),
    )
    return folder
