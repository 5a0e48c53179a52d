"""Turn an examiner's verdicts on findings into training labels.

The outlines are the model's own. The review says which parts are faulty, and how.
"""

import logging
from base64 import b64decode
from collections.abc import Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct
from PIL import Image

from railzoo.annotations.labelme import IGNORE
from railzoo.annotations.prelabels import PreLabel, PreLabelledImage, write_prelabels
from railzoo.bogie.findings import MISSING, SOUND
from railzoo.core.boxes import iou
from railzoo.core.errors import InputError
from railzoo.core.masks import CONDITIONS, FOREIGN, OBSTRUCTION, joined_label
from railzoo.io.documents import read_document
from railzoo.io.files import new_folder
from railzoo.io.images import ImageReader, decoding
from railzoo.report.review import REVIEW_FORMAT, Review

log = logging.getLogger(__name__)

SAME_OBJECT = 0.3  # IoU
BESIDE = 0.03  # of a bogie's length: beyond it lie other bogies, which were not reviewed here

Xyxy = tuple[float, float, float, float]


class Outline(Struct):
    label: str
    slot: int | None  # None if it is no part of this bogie
    xyxy: Xyxy
    polygons: list[Annotated[list[tuple[float, float]], Meta(min_length=3)]]


class ViewedFault(Struct):
    slot: int | None  # None for a foreign object
    xyxy: Xyxy
    verdict: Literal["accepted", "rejected"] | None
    label: str


class ViewedPart(Struct):
    slot: int
    xyxy: Xyxy
    state: str


class ReviewedView(Struct):
    """One bogie's picture. Boxes are in the pixels of a view of which it covers `at`."""

    name: str
    href: str
    at: Xyxy
    extent: Xyxy
    outlines: list[Outline]
    parts: list[ViewedPart]
    faults: list[ViewedFault]


class TrainReview(Review, kw_only=True):
    views: list[ReviewedView]


def write_labels(review: Path, frames: Path | None, out: str | Path) -> Path:
    """Write the picture of each reviewed finding to `out`, with LabelMe outlines beside it."""
    stored, folder = read_document(review, TrainReview, REVIEW_FORMAT), new_folder(out)
    if not stored.views:
        raise InputError(f"{review}: no finding has a verdict.")
    if frames:
        log.info("A train's review holds its own pictures, so %s is not needed.", frames)
    images = [_labelled(view, review) for view in stored.views]
    classes = sorted({label.label for image in images for label in image.labels})
    write_prelabels(folder, images, classes)
    log.info("%d pictures labelled in %s.", len(images), folder)
    return folder


def _labelled(view: ReviewedView, review: Path) -> PreLabelledImage:
    with decoding(review):
        image = Image.open(BytesIO(b64decode(view.href.partition(",")[2])))
        if image.size != (size := (view.at[2] - view.at[0], view.at[3] - view.at[1])):
            raise InputError(f"the picture of {view.name} is damaged")
        pixels = ImageReader(image).rgb()
    labels = []
    for name, polygons in _shapes(view):
        inside = [np.clip(np.subtract(each, view.at[:2]), 0, size) for each in polygons]
        points = np.concatenate(inside)
        if np.ptp(points, axis=0).min() >= 1:
            labels.append(PreLabel(name, [*points.min(0), *points.max(0)], inside))
    return PreLabelledImage(view.name, pixels, labels)


def _shapes(view: ReviewedView) -> Iterator[tuple[str, Sequence[Sequence[tuple[float, float]]]]]:
    """Names and polygons. Whatever neither the model nor the examiner is sure of is ignored."""
    outlined = {outline.slot: outline for outline in view.outlines}
    for part in view.parts:
        condition = _condition(part, [fault for fault in view.faults if fault.slot == part.slot])
        outline = outlined.get(part.slot)
        if outline and condition in CONDITIONS:
            yield joined_label(outline.label, condition), outline.polygons
        elif condition != MISSING:
            yield IGNORE, outline.polygons if outline else [_corners(part.xyxy)]
    objects, slots = [f for f in view.faults if f.slot is None], {p.slot for p in view.parts}
    for outline in (each for each in view.outlines if each.slot not in slots):
        verdicts = {(f.verdict, f.label) for f in objects if _same(f.xyxy, outline.xyxy)}
        if outline.label == OBSTRUCTION:
            yield OBSTRUCTION, outline.polygons
        elif outline.label == FOREIGN and ("accepted", FOREIGN) in verdicts:
            yield FOREIGN, outline.polygons
        elif not (outline.label == FOREIGN and verdicts == {("rejected", FOREIGN)}):
            yield IGNORE, outline.polygons
    (left, top, right, bottom), margin = view.at, BESIDE * (view.extent[2] - view.extent[0])
    yield IGNORE, [_corners((left, top, max(view.extent[0] - margin, left), bottom))]
    yield IGNORE, [_corners((min(view.extent[2] + margin, right), top, right, bottom))]


def _condition(part: ViewedPart, faults: list[ViewedFault]) -> str | None:
    """What is known of a part: sound, the fault that was accepted, or None."""
    if not faults:
        return SOUND if part.state == SOUND else None
    standing = [fault for fault in faults if fault.verdict != "rejected"]
    accepted = [fault.label for fault in standing if fault.verdict]
    return accepted[0] if accepted else None if standing else SOUND


def _same(a: Xyxy, b: Xyxy) -> bool:
    return bool(iou(np.array([a]), np.array([b]))[0, 0] >= SAME_OBJECT)


def _corners(xyxy: Xyxy) -> list[tuple[float, float]]:
    x0, y0, x1, y1 = xyxy
    return [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]
