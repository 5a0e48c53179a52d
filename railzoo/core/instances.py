"""From a map of classes to single parts, and from one view's parts to the next's."""

from collections.abc import Sequence

import cv2
import numpy as np

from railzoo.core.card import Shape
from railzoo.core.detections import Array, Detections
from railzoo.core.masks import Parts

MIN_PATCH, MIN_PART = 0.015, 0.08  # of a class's usual area
MIN_PIXELS = 6
SLACK = 1.1  # on the largest size that a class had in training
ANCHORS = 6  # the largest parts, from which a shift between two views is guessed


def picture_scale(boxes: Detections, heights: Array) -> float:
    """How much larger than their classes' usual `heights` the parts in one picture are."""
    tallest = np.zeros(len(heights))
    np.maximum.at(tallest, boxes.labels, boxes.sizes[:, 1])
    known = (tallest > 0) & (heights > 0)
    return float(np.percentile(tallest[known] / heights[known], 60)) if known.any() else 1.0


def fit_shapes(pictures: Sequence[Parts], classes: int) -> list[Shape]:
    boxes = Detections.join([parts.boxes for parts in pictures])
    areas = np.concatenate([parts.areas for parts in pictures])
    members = [boxes.labels == label for label in range(classes)]
    heights = np.array([np.median(boxes.sizes[m, 1]) if m.any() else 0 for m in members])
    scales = np.concatenate([np.full(len(p), picture_scale(p.boxes, heights)) for p in pictures])
    sizes = boxes.sizes / scales[:, None]
    return [
        Shape(
            round(float(height), 1),
            round(float(np.median(areas[m] / scales[m] ** 2)), 1),
            tuple(np.percentile(sizes[m], 99.5, axis=0).round(1).tolist()),
        )
        if m.any()
        else Shape()
        for m, height in zip(members, heights, strict=True)
    ]


def parts_of(class_map: Array, confidence: Array, shapes: Sequence[Shape]) -> Parts:
    """Patches of one class are one part while together they are no larger than such a part.

    So a wheel that a frame crosses, or a spring with a break, stays one thing.
    """
    found, rows = {}, []
    _, first_row, _, length = cv2.boundingRect(class_map)
    band = class_map[first_row : first_row + max(length, 1)]  # a bogie fills few of a view's rows
    counts = cv2.calcHist([band], [0], None, [256], [0, 256]).ravel()
    for label in np.flatnonzero(counts[1 : 1 + len(shapes)]).tolist():
        mask = cv2.compare(band, label + 1, cv2.CMP_EQ)  # type: ignore[call-overload]
        left, top, width, height = cv2.boundingRect(mask)
        _, owners, stats, _ = cv2.connectedComponentsWithStats(
            mask[top : top + height, left : left + width]
        )
        top += first_row
        found[label] = owners, left, top
        rows += [
            (left + x, top + y, left + x + w, top + y + h, label, area, number)
            for number, (x, y, w, h, area) in enumerate(stats.tolist())
            if number and area >= MIN_PIXELS
        ]
    patches = np.array(sorted(rows, key=lambda row: -row[5])).reshape(-1, 7).astype(int)
    heights, usual = np.array([(shape.height, shape.area) for shape in shapes]).T
    solid = patches[patches[:, 5] >= MIN_PART * usual[patches[:, 4]] / 4]
    scale = picture_scale(Detections.of(solid[:, :4], solid[:, 4]), heights)
    least = usual[patches[:, 4]] * scale**2
    free = patches[:, 5] >= MIN_PATCH * least

    boxes, labels, scores, masks = [], [], [], []
    for first, (*corners, label, _, _) in enumerate(patches.tolist()):
        if not free[first]:
            continue
        (x0, y0, x1, y1), members = corners, []
        like = np.flatnonzero(free & (patches[:, 4] == label))
        wide, tall = np.maximum(SLACK * scale * np.array(shapes[label].most), (x1 - x0, y1 - y0))
        for other in like[np.argsort(np.abs(patches[like, :4] - corners).sum(1), kind="stable")]:
            a0, b0, a1, b1 = patches[other, :4].tolist()
            both = min(x0, a0), min(y0, b0), max(x1, a1), max(y1, b1)
            if both[2] - both[0] <= wide and both[3] - both[1] <= tall:
                (x0, y0, x1, y1), free[other] = both, False
                members.append(other)
        if patches[members, 5].sum() >= MIN_PART * least[first]:
            owners, left, top = found[label]
            around = owners[y0 - top : y1 - top, x0 - left : x1 - left]
            mask = np.any([around == number for number in patches[members, 6].tolist()], 0)
            boxes.append((x0, y0, x1, y1))
            labels.append(label)
            scores.append(confidence[y0:y1, x0:x1][mask].mean())
            masks.append(mask.astype(np.uint8))
    return Parts(Detections.of(boxes, labels, scores), masks)


def link(here: Detections, there: Detections) -> Array:
    """For each part `here`, its index in a neighbouring view, or -1. All move about alike."""
    same = here.labels[:, None] == there.labels
    if not same.any():
        return np.full(len(here), -1)
    shifts = there.centres - here.centres[:, None]
    largest = np.argsort(-here.sizes.prod(1) * same.any(1))[:ANCHORS]
    reach = 0.3 * here.sizes[:, None] + 0.1 * here.sizes[:, 1].max()
    misses = np.square((shifts - shifts[largest][same[largest]][:, None, None]) / reach).sum(3)
    near = np.exp(-misses) * same
    best = near[near.max(2).sum(1).argmax()]
    return np.where(best.max(1) > 0.1, best.argmax(1), -1)
