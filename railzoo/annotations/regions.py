"""Outlines as masks, for the readers of polygons."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any
from warnings import catch_warnings

import cv2
import numpy as np
from pycocotools import mask as rle

from railzoo.core.detections import Array, Detections
from railzoo.core.errors import InputError
from railzoo.core.samples import LabelledSet, Outlines, Sample

NO_AREA = "label files with lines or points, which enclose no area and are left out"
Rle = dict[str, Any]


def encoded(mask: Array) -> Rle:
    code: Rle = rle.encode(np.asfortranarray(mask, np.uint8))
    return code


def decoded(code: Rle) -> Array:
    with catch_warnings(action="ignore"):  # pycocotools trails NumPy's `copy` argument
        return np.asarray(rle.decode(code))


def filled(polygons: Sequence[Any], size: tuple[int, int], source: object) -> Array:
    """The union of polygons whose points count from the picture's corner."""
    flat = [np.ravel(polygon).astype(float) for polygon in polygons if np.size(polygon) >= 6]
    if any(len(points) % 2 or not np.abs(points).max() <= 4 * max(size) for points in flat):
        raise InputError(f"{source}: an outline lies far outside its picture, or lacks a value.")
    if not flat:
        return np.zeros(size[::-1], np.uint8)
    return decoded(rle.merge(rle.frPyObjects([p.tolist() for p in flat], size[1], size[0])))


def outlined_sample(
    labelled: LabelledSet,
    image: Path,
    size: tuple[int, int],
    masks: Sequence[tuple[str, Array]],
    split: str | None,
    ignored: Sequence[Array] = (),
) -> None:
    """Add a picture to `labelled`, with a name and a full-size mask for each thing in it."""
    shown = [(name, mask) for name, mask in masks if mask.any()]
    if len(shown) < len(masks):
        labelled.note("pictures with outlines that cover no pixel, which are left out", image)
    labelled.classes += [n for n in dict.fromkeys(n for n, _ in shown) if n not in labelled.classes]
    corners = [cv2.boundingRect(np.ascontiguousarray(mask, np.uint8)) for _, mask in shown]
    target = Detections.of(
        [(x, y, x + w, y + h) for x, y, w, h in corners],
        [labelled.classes.index(name) for name, _ in shown],
    )
    kept, left_out = (
        [partial(decoded, encoded(mask)) for mask in group]
        for group in ([mask for _, mask in shown], ignored)
    )
    outlines = Outlines(kept, ignored=left_out)
    labelled.samples.append(Sample(image, size, target, split=split, outlines=outlines))
