"""A mask picture for each picture: class numbers, or black and white."""

import re
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from railzoo.annotations.pairing import (
    NO_PICTURE,
    PictureIndex,
    checked_size,
    note_unlabelled,
    split_in,
)
from railzoo.annotations.regions import outlined_sample
from railzoo.core.detections import Array
from railzoo.core.errors import InputError
from railzoo.core.masks import IGNORED
from railzoo.core.samples import LabelledSet
from railzoo.io.images import check_size, decoding

FOLDERS = {"mask", "masks", "labels", "annotations", "gt", "ground_truth", "segmentationclass"}
SUFFIX = re.compile(r"[-_.](mask|label|gt)$", re.IGNORECASE)
SAME_PART = 0.01  # of the picture's width: patches of a class this near each other are one part


def is_mask(image: Path, root: Path) -> bool:
    folders = {part.casefold() for part in image.parent.relative_to(root).parts}
    return bool(folders & FOLDERS or SUFFIX.search(image.stem))


def read_masks(root: Path, files: list[Path], names: list[str] | None) -> LabelledSet:
    """`names` are those of 1, 2, 3 and so on, after the background's if that is listed."""
    pictures = [file for file in files if not is_mask(file, root)]
    names = [name for name in names or ["part"] if name != "__ignore__"]
    names = names[1:] if names[0].strip("_").casefold() == "background" else names
    labelled, index = LabelledSet("mask pictures", list(names)), PictureIndex(pictures)
    for file in (file for file in files if is_mask(file, root)):
        if not (image := index.nearest(SUFFIX.sub("", file.stem), file)):
            labelled.note(NO_PICTURE, file)
            continue
        ids = _ids(file, len(names))
        if size := checked_size(labelled, image, ids.shape[::-1], file):
            masks = [
                (names[label - 1], part)
                for label in np.unique(ids[(ids > 0) & (ids != IGNORED)])
                for part in _separate((ids == label).astype(np.uint8))
            ]
            ignored = [ids == IGNORED] if IGNORED in ids else []
            split = split_in(image.parent.relative_to(root))
            outlined_sample(labelled, image, size, masks, split, ignored)
    note_unlabelled(labelled, pictures)
    return labelled


def _ids(file: Path, classes: int) -> Array:
    with decoding(file), Image.open(file) as opened:
        check_size(opened.size)
        if getattr(opened, "n_frames", 1) > 1:
            raise InputError("a mask with several pages; save one in each file")
        lossy, upright = opened.format == "JPEG", ImageOps.exif_transpose(opened)
        numbered = upright.mode[0] in "PIL" and upright.mode != "LA"
        values = np.atleast_3d(np.asarray(upright if numbered else upright.convert("RGB")))
    ids = values.max(2)
    if classes == 1 and lossy:
        return (ids > 127).astype(np.uint8)
    if (
        classes == 1
        and len(np.unique(ids[ids > 0])) == 1
        and (ids.max() in (1, 255) or not numbered)
    ):
        return (ids > 0).astype(np.uint8)
    if lossy or (values.min(2) != ids).any():
        raise InputError(
            f"{file}: a mask of several classes must be a grey or palette PNG of class numbers."
        )
    if len(unknown := ids[(ids > classes) & (ids != IGNORED)]):
        raise InputError(
            f"{file}: holds the value {unknown[0]}, but only {classes} classes are named. List "
            "their names in a classes.txt, that of value 1 first."
        )
    return np.asarray(ids)


def _separate(mask: Array) -> list[Array]:
    reach = 1 + round(SAME_PART * mask.shape[1])
    count, owners = cv2.connectedComponents(cv2.dilate(mask, np.ones((reach, reach), np.uint8)))
    return [mask * (owners == number) for number in range(1, count)]
