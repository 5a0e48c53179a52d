"""Turn an engineer's verdicts on findings into training labels."""

import logging
import shutil
from collections import defaultdict
from pathlib import Path, PureWindowsPath

from railzoo.annotations.yolo import write_yolo_labels, write_yolo_names
from railzoo.core.detections import Detections
from railzoo.core.errors import InputError
from railzoo.io.documents import read_document
from railzoo.io.files import atomic_write, new_folder
from railzoo.io.images import write_image
from railzoo.rail.inspection.sources import frame_digest, frame_file, read_frames
from railzoo.rail.survey.numbering import split_name
from railzoo.report.review import REVIEW_FORMAT, Review, ReviewedBox, Verdict

log = logging.getLogger(__name__)

OnFrame = list[tuple[Verdict, ReviewedBox]]


class RailReview(Review, kw_only=True):
    classes: list[str]
    findings: list[Verdict]
    unlabelled: list[str] = []  # frames with a defect that was given by its place, with no box


def write_labels(review: Path, root: Path | None, out: str | Path) -> Path:
    """Write the reviewed frames below `root`, and their labels, to `out` in YOLO layout.

    A frame is used only if all its findings have a verdict. If all are rejected it is a clean one.
    """
    stored, folder = read_document(review, RailReview, REVIEW_FORMAT), new_folder(out)
    if root is None:
        raise InputError(f"{review} is a rail's review. Give the inspected folder as --frames.")
    on_frame = defaultdict[str, OnFrame](list)
    for finding in stored.findings:
        for box in finding.boxes:
            on_frame[str(box.frame)].append((finding, box))
    done = {
        name: boxes
        for name, boxes in on_frame.items()
        if all(finding.verdict for finding, _ in boxes) and name not in stored.unlabelled
    }
    if not done:
        raise InputError(
            f"{review}: no frame has a verdict on each of its findings, so none can be learnt "
            f"from. {_nearest_to_done(on_frame)}In the report, set Class to All and sort by Place "
            "to review whole frames. Then save the review again."
        )
    _check_frames(review, root, done)

    accepted = [finding.label for finding in stored.findings if finding.verdict == "accepted"]
    classes, written = list(dict.fromkeys([*stored.classes, *accepted])), 0
    for name, image in read_frames(root, done):
        kept = [(box.xyxy, f.label) for f, box in done[name] if f.verdict == "accepted"]
        target = Detections.of([xyxy for xyxy, _ in kept], [classes.index(n) for _, n in kept])
        copy = _copy_name(name)
        write_yolo_labels(folder / "labels" / copy.with_suffix(".txt"), target, image.size)
        if split_name(name)[1] is None:
            with atomic_write(folder / "images" / copy) as partial:
                shutil.copyfile(frame_file(root, name), partial)
        else:
            write_image(folder / "images" / copy, image.grey())
        written += 1
    if not written:
        raise InputError(f"{root}: none of the reviewed frames can be read.")
    write_yolo_names(folder, classes)
    log.info(
        "%d frames labelled in %s; %d left out, since a finding on them has no verdict or box%s.",
        written,
        folder,
        len(on_frame) - len(done),
        f"; {len(done) - written} could not be read" * (written < len(done)),
    )
    return folder


def _nearest_to_done(on_frame: dict[str, OnFrame]) -> str:
    """Name the begun frame that lacks the fewest verdicts, if there is one."""
    begun = {
        name: left
        for name, boxes in on_frame.items()
        if 0 < len(left := [str(f.id) for f, _ in boxes if not f.verdict]) < len(boxes)
    }
    name = min(begun, key=lambda each: len(begun[each]), default=None)
    return f"{name} lacks one only on No. {', '.join(begun[name])}. " if name else ""


def _copy_name(name: str) -> Path:
    """A frame keeps its name; one of a video becomes a numbered picture."""
    file, index = split_name(name)
    return Path(name if index is None else f"{file}_{index:06d}.png")


def _check_frames(review: Path, root: Path, done: dict[str, OnFrame]) -> None:
    """Refuse frames that are absent, or that only share their names with the reviewed ones."""
    for name, ((_, box), *_) in done.items():
        path = PureWindowsPath(name)
        absent = root.is_file() and split_name(name)[1] is None
        if absent or path.anchor or ".." in path.parts or not frame_file(root, name).is_file():
            raise InputError(f"{name} is not in {root}. Give the inspected folder as --frames.")
        if box.fingerprint and box.fingerprint != frame_digest(root, name):
            raise InputError(
                f"{name} in {root} is not the frame that was reviewed, though it has its name. "
                "Give the frames of that same survey, unchanged, as --frames."
            )
    if len({_copy_name(name).with_suffix("") for name in done}) < len(done):
        raise InputError(
            f"{review}: two frames differ only in their endings, so their labels would clash."
        )
    if not all(box.fingerprint for boxes in done.values() for _, box in boxes):
        log.warning(
            "%s knows its frames only by name. To have their content checked, inspect them again, "
            "open this review in the new report, and save it.",
            review,
        )
