"""What all annotation readers share: pairing labels with pictures, and cleaning boxes."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath

import numpy as np

from railzoo.core.boxes import clip
from railzoo.core.detections import Detections
from railzoo.core.errors import InputError, NotInspectable
from railzoo.core.samples import LabelledSet
from railzoo.io.images import image_size

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "eval", "evaluation"), "val"),
    **dict.fromkeys(("test", "testing", "holdout", "heldout"), "test"),
}
FILLER_WORDS = {"obj", "data", "set", "split", "dev"}
FILLER_WORDS |= {"images", "imgs", "labels", "masks", "annotations"}
NOT_SCORED = "label files with crowds or `difficult` objects, which are neither learnt nor scored"
NO_PICTURE = "labels with no picture, left out"
MANY_NAMESAKES = 8


def split_in(path: PurePath) -> str | None:
    """The split that a relative path names, as in `images/val/…` or `instances_train2017.json`.

    A held-out split anywhere in the path wins, since here a `train` may be one on rails.
    """
    named = [split for part in reversed(path.parts) if (split := _split_named(part))]
    return next((split for split in named if split != "train"), named[0] if named else None)


def _split_named(name: str) -> str | None:
    is_file = name.casefold().endswith(".json")
    stem = name.casefold().removesuffix(".json")
    words = [word.removesuffix("set") or word for word in re.findall(r"[^\W\d_]+", stem)]
    telling = [word for word in words if word not in FILLER_WORDS]
    if not telling or not (split := SPLIT_NAMES.get(telling[-1])):
        return None
    if split != "train" or is_file:
        return split if len(telling) == 1 or words[-1] == telling[-1] else None
    numbered = re.search(r"\d", re.sub(r"(?<!\d)20\d\d$", "", stem))  # a year is as in COCO
    return None if numbered or len(telling) > 1 else split  # as `train03` or `coal train`


class PictureIndex:
    """Finds the picture that a label file means, however the folders are arranged."""

    def __init__(self, pictures: Iterable[Path]) -> None:
        self._named = defaultdict[tuple[str, str], list[Path]](list)  # by stem, and any one folder
        for image in pictures:
            for folder in {"", *image.parent.parts}:
                self._named[image.stem.casefold(), folder].append(image)

    def nearest(self, stem: str, near: Path) -> Path | None:
        """The picture named `stem` whose folders are most like those of `near`."""
        candidates = self._named.get((stem.casefold(), ""), [])
        if len(candidates) > MANY_NAMESAKES:  # as when each of a thousand runs has its frame 1
            within = (self._named.get((stem.casefold(), part), []) for part in near.parent.parts)
            candidates = min(filter(None, within), key=len, default=candidates)
        if len(candidates) < 2:
            return candidates[0] if candidates else None

        def likeness(image: Path) -> tuple[int, int, bool]:
            shared = len(set(image.parent.parts) & set(near.parent.parts))
            common = len(Path(os.path.commonpath([image, near])).parts)
            return shared, common, image.name == near.name

        best, second = sorted(candidates, key=likeness, reverse=True)[:2]
        if likeness(best) == likeness(second):
            raise InputError(f"{near}: fits both {best} and {second}. Rename or remove one.")
        return best


def checked_size(
    labelled: LabelledSet, image: Path, stated: Sequence[float] = (0, 0), source: object = ""
) -> tuple[int, int] | None:
    """The picture's size, which must be the label file's if that states one. None if unreadable."""
    try:
        size = image_size(image)
    except NotInspectable as error:
        labelled.note(f"pictures left out, {error.cause}", image)
        return None
    if all(stated) and tuple(stated) != size:
        raise InputError(
            f"{source}: labels a picture of {stated[0]:g}×{stated[1]:g}, but {image} is "
            f"{size[0]}×{size[1]} once its EXIF rotation is applied. Label it as it is shown, or "
            "restore the picture that was labelled."
        )
    return size


def note_unlabelled(labelled: LabelledSet, pictures: Iterable[Path]) -> None:
    """For layouts in which a picture with no labels is not known to be clean."""
    read = {sample.image for sample in labelled.samples}.union(*labelled.notes.values())
    for image in pictures if labelled.samples else []:
        if image not in read:
            labelled.note("pictures that no label file lists, left out", image)


def turned_box(xyxy: Sequence[float], degrees: float) -> list[float]:
    """The bounds of a box that was turned about its middle, as CVAT's `rotation` says."""
    if not degrees:
        return list(xyxy)
    corners, angle = np.reshape(xyxy, (2, 2)), np.radians(degrees)
    cos, sin = abs(np.cos(angle)), abs(np.sin(angle))
    half = np.abs(corners[1] - corners[0]) @ np.array([[cos, sin], [sin, cos]]) / 2
    return [*(corners.mean(0) - half), *(corners.mean(0) + half)]


def clean_boxes(
    labelled: LabelledSet,
    source: Path,
    size: tuple[int, int],
    corners: Sequence[Sequence[float]],
    labels: Sequence[int],
) -> Detections:
    """Sort corners and clip to the picture. A box with no thickness gets one pixel."""
    raw = np.array(corners, np.float64).reshape(-1, 2, 2)
    if not np.isfinite(raw).all():
        raise InputError(f"{source}: a box corner is not a finite number. Correct that box.")
    if np.abs(raw).max(initial=0) <= 1 and (raw % 1).any():
        raise InputError(
            f"{source}: its boxes lie within one pixel, as if they were shares of the picture's "
            "size. Give them in pixels."
        )
    ordered = np.sort(raw, axis=1).reshape(-1, 4)
    if ((ordered[:, :2] > size) | (ordered[:, 2:] < 0)).any():
        raise InputError(
            f"{source}: a box lies wholly outside its {size[0]}×{size[1]} picture. "
            "Check that these labels belong to it."
        )
    xyxy = clip(ordered, size)
    if np.abs(xyxy - ordered).max(initial=0) > 0.5:
        labelled.note("label files with boxes clipped to the picture", source)
    flat = xyxy[:, 2:] <= xyxy[:, :2]
    xyxy[:, :2] = np.where(flat, np.minimum(xyxy[:, :2], np.array(size) - 1), xyxy[:, :2])
    xyxy[:, 2:] = np.where(flat, xyxy[:, :2] + 1, xyxy[:, 2:])
    return Detections.of(xyxy, labels)
