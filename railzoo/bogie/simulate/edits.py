"""Faults painted into labelled pictures, and harmless edits made with the same strokes."""

from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np

from railzoo.bogie.simulate.shapes import bar, blob
from railzoo.core.detections import Array, Detections
from railzoo.core.masks import (
    CONDITIONS,
    FOREIGN,
    OBSTRUCTION,
    MaskSample,
    Parts,
    Window,
    window_of,
)

Edit = Literal["cut", "removal", "harmless", "cover", "object"]
CUT_SHARE = (0.1, 0.28)  # of the part's shorter side, or of a slender part's length / 3
MIN_CUT_PX = 3
MIN_CONTRAST = 0.3  # of what shows in a cut, against the part
MIN_LEFT = 0.25  # of a part, for it to stay labelled under a cover


def edited(
    scene: MaskSample, index: int, edit: Edit, classes: Sequence[str], rng: np.random.Generator
) -> MaskSample:
    """A copy in which part `index` has had `edit`. Parts keep their order; a new one comes last."""
    image, class_map, conditions = (
        a.copy() for a in (scene.image, scene.class_map, scene.conditions)
    )
    boxes, masks, box = scene.parts.boxes, list(scene.parts.masks), scene.parts.boxes.xyxy[index]
    if edit in ("cover", "object"):
        return _in_front(
            MaskSample(image, scene.parts, conditions, class_map), box, edit, classes, rng
        )
    window = window_of(box)
    stroke = masks[index] if edit == "removal" else masks[index] * _band(masks[index], rng)
    if edit == "harmless":
        _harmless(image, class_map, window, stroke, rng)
        return MaskSample(image, scene.parts, conditions, class_map)
    behind = _behind(scene, window, stroke, rng)
    if edit == "removal" and rng.random() < 0.5:
        behind = cv2.inpaint(image[window], stroke, 3, cv2.INPAINT_TELEA) // 2 + behind // 2
    _paint(image[window], behind, stroke)
    class_map[window][stroke > 0] = 0
    masks[index], conditions[index] = masks[index] - stroke, CONDITIONS.index("broken")
    kept = np.array([mask.any() for mask in masks])
    return MaskSample(image, Parts(boxes, masks)[kept], conditions[kept], class_map)


def _band(mask: Array, rng: np.random.Generator) -> Array:
    """A stroke across the part's length, through one of its pixels near the middle."""
    height, width = mask.shape
    upright = height > width * rng.uniform(0.6, 1.4)
    rows, columns = np.nonzero(mask)
    pixel = np.argsort(rows if upright else columns)[int(len(rows) * rng.uniform(0.25, 0.75))]
    slant, at = rng.uniform(-0.35, 0.35), np.array([columns[pixel], rows[pixel]])
    across = np.array([1, slant] if upright else [slant, 1]) * max(height, width)
    size = max(min(height, width), min(max(height, width) / 3, 3 * min(height, width)))
    stroke = bar(at - across, at + across, max(MIN_CUT_PX, size * rng.uniform(*CUT_SHARE)))
    return cv2.fillPoly(np.zeros_like(mask), [stroke.astype(np.int32)], 1)


def _elsewhere(class_map: Array, window: Window, rng: np.random.Generator, reach: float) -> Window:
    """A window of the same size, with as little of any part in it as a few tries find."""
    size = np.array(class_map[window].shape)
    tries = (window[0].start, window[1].start) + rng.normal(0, reach, (8, 2)) * size.mean()
    corners = tries.clip(0, class_map.shape - size).astype(int)
    windows = [np.s_[y : y + size[0], x : x + size[1]] for y, x in corners]
    return min(windows, key=lambda other: np.count_nonzero(class_map[other]))


def _behind(scene: MaskSample, window: Window, stroke: Array, rng: np.random.Generator) -> Array:
    """Background from nearby, in shadow if it would not show against the part."""
    behind = scene.image[_elsewhere(scene.class_map, window, rng, 1.5)]
    own, other = (sum(cv2.mean(pixels, stroke)) + 1 for pixels in (scene.image[window], behind))
    if abs(other / own - 1) < MIN_CONTRAST or rng.random() < 0.5:
        return cv2.convertScaleAbs(behind, alpha=own / other * rng.uniform(0.2, 0.55))
    return behind


def _harmless(
    image: Array, class_map: Array, window: Window, stroke: Array, rng: np.random.Generator
) -> None:
    """The stroke as a cut in the background beside the part, and as a smear on the part."""
    beside, source = (_elsewhere(class_map, window, rng, reach) for reach in (0.4, 1.5))
    shade = cv2.convertScaleAbs(image[source], alpha=rng.uniform(0.3, 1))
    _paint(image[beside], shade, stroke * (class_map[beside] == 0))
    smear = cv2.blur(image[window], (int(rng.integers(1, 4)),) * 2)
    _paint(image[window], cv2.convertScaleAbs(smear, alpha=rng.uniform(0.8, 1.25)), stroke)


def _in_front(
    scene: MaskSample, box: Array, edit: Edit, classes: Sequence[str], rng: np.random.Generator
) -> MaskSample:
    """A sheet over a part, or a thing lodged by it, cut from elsewhere in the picture."""
    tall = scene.parts.boxes.sizes[:, 1].max()
    x, y = rng.uniform(box[:2], box[2:])
    if edit == "cover":
        outline = bar(
            (x, y - 1.3 * tall),
            (x + rng.normal(0, 0.1 * tall), y + 0.4 * tall),
            tall * rng.uniform(0.5, 1.1),
        )
    else:
        outline = blob(x, y, max(8, tall * rng.uniform(0.2, 0.35)), rng)
    whole = cv2.fillPoly(np.zeros_like(scene.class_map), [outline.astype(np.int32)], 1)
    left, top, width, height = cv2.boundingRect(whole)
    corners, label = (
        [left, top, left + width, top + height],
        classes.index(OBSTRUCTION if edit == "cover" else FOREIGN),
    )
    window = window_of(corners)
    stuff = scene.image[_elsewhere(scene.class_map, window, rng, 6)]
    tint = np.exp(rng.normal(0, 0.3) + rng.normal(0, 0.2, 3))
    _paint(scene.image[window], (stuff * tint + 10).clip(0, 255).astype(np.uint8), whole[window])
    scene.class_map[whole > 0] = 1 + label
    parts = scene.parts
    rest = Parts(
        parts.boxes,
        [m * (1 - whole[window_of(b)]) for m, b in zip(parts.masks, parts.boxes.xyxy, strict=True)],
    )
    kept = rest.areas >= MIN_LEFT * parts.areas
    parts, conditions = rest[kept], scene.conditions[kept]
    if edit == "object":
        boxes = Detections.join([parts.boxes, Detections.of(corners, [label])])
        parts, conditions = Parts(boxes, [*parts.masks, whole[window]]), np.append(conditions, 0)
    return MaskSample(scene.image, parts, conditions, scene.class_map)


def _paint(pixels: Array, paint: Array, stroke: Array) -> None:
    cover = np.maximum(cv2.blur(stroke.astype(np.float32), (3, 3)), 0.85 * stroke).astype(
        np.float32
    )
    pixels[:] = cv2.blendLinear(paint, pixels, cover, 1 - cover)
