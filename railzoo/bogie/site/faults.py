"""Take parts out of a site's views and put things in, so that faults are learnt.

Every bogie of a site looks alike, so a network would otherwise learn to draw each part where it
belongs, whether it is there or not.
"""

from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from railzoo.bogie.simulate.shapes import blob
from railzoo.bogie.site.carrying import LabelledView
from railzoo.bogie.site.viewpoint import WHEEL_PX
from railzoo.core.detections import Array
from railzoo.core.masks import FOREIGN, IGNORED, NOT_PARTS, Window, window_of

REMOVED = 0.3  # the chance, for each small part
SMALL_PX = 1.5 * WHEEL_PX, 0.9 * WHEEL_PX  # across and down: a wheel or a frame does not go missing
OBJECTS, MARKS = 1.0, 0.4  # on average, for each wheel's diameter squared that parts cover
MIN_CONTRAST = 0.17  # of an object against what it hides, as a mean logarithm


def may_go_missing(name: str, width: float, height: float) -> bool:
    is_small = width < SMALL_PX[0] and height < SMALL_PX[1]
    return is_small and name.casefold() not in ("wheel", *NOT_PARTS)


def paint_faults(
    image: Array, labels: Array, small: Iterable[int], foreign: int, rng: np.random.Generator
) -> None:
    """Change `image` and its `labels` in place. Harmless marks leave the labels as they are.

    Args:
        labels: For each pixel 0, `IGNORED`, or a number for its part or class.
        small: The numbers whose patches may be taken away.
        foreign: The number to give to what is put in.
    """
    occupied = (labels > 0) & (labels != IGNORED) & (labels != foreign)
    if (places := cv2.findNonZero(occupied.view(np.uint8))) is None:
        return
    places, source = places.reshape(-1, 2), image.copy()
    for label in small:
        count, patches = cv2.connectedComponents((labels == label).view(np.uint8))
        for patch in 1 + np.flatnonzero(rng.random(count - 1) < REMOVED):
            _remove(image, labels, (patches == patch).view(np.uint8), rng)
    objects, marks = rng.poisson(np.array([OBJECTS, MARKS]) * len(places) / WHEEL_PX**2)
    for at in rng.choice(places, marks):
        _mark(image, at, rng)
    for at, other in rng.choice(places, (objects, 2)):
        mask = _object(at + rng.normal(0, 0.1 * WHEEL_PX, 2), labels.shape, rng)
        if not mask.any():
            continue
        window = _around(mask)
        pixels, mask = image[window], mask[window]
        stuff = _stuff(source, pixels, mask, source[other[1], other[0]], rng)
        contrast = np.abs(np.log((stuff + np.float32(12)) / (pixels + np.float32(12)))).max(2)
        if cv2.mean(contrast, mask)[0] >= MIN_CONTRAST:
            _paint(pixels, mask, stuff, rng)
            labels[window][mask > 0] = foreign


def with_faults(view: LabelledView, rng: np.random.Generator) -> LabelledView:
    """A copy of `view` with several faults, labelled."""
    image, owners, small = view.image.copy(), np.zeros(view.ignored.shape, np.int32), []
    for number, (name, mask) in enumerate(view.parts, 1 + IGNORED):
        owners[mask] = number
        if may_go_missing(name, mask.any(0).sum(), mask.any(1).sum()):
            small.append(number)
    paint_faults(image, owners, small, 1, rng)
    count, objects = cv2.connectedComponents((owners == 1).view(np.uint8))
    parts = [(name, owners == number) for number, (name, _) in enumerate(view.parts, 1 + IGNORED)]
    parts += [(FOREIGN, objects == number) for number in range(1, count)]
    return replace(view, image=image, parts=[(name, mask) for name, mask in parts if mask.any()])


def _around(mask: Array, margin: int = 4) -> Window:
    x, y, width, height = cv2.boundingRect(mask)
    return window_of((x - margin, y - margin, x + width + margin, y + height + margin))


def _anywhere(image: Array, shape: tuple[int, ...], rng: np.random.Generator) -> Window:
    top, left = rng.integers(np.subtract(image.shape[:2], shape) + 1).tolist()
    return np.s_[top : top + shape[0], left : left + shape[1]]


def _remove(image: Array, labels: Array, part: Array, rng: np.random.Generator) -> None:
    """What shows instead: its surroundings run together, another place, or one shade."""
    window, side = _around(part, 12), rng.integers(1, 12)
    pixels, gap = image[window], cv2.dilate(part[window], np.ones((side, side), np.uint8))
    how = rng.random()
    if how < 0.3:
        behind = cv2.inpaint(pixels, gap, 2, cv2.INPAINT_TELEA).astype(np.float32)
    elif how < 0.65:
        others = (_anywhere(image, gap.shape, rng) for _ in range(6))
        behind = image[min(others, key=lambda o: np.count_nonzero(labels[o]))].astype(np.float32)
    else:
        behind = rng.choice(pixels.reshape(-1, 3)) * _mottling(gap.shape, rng)
    labels[window][part[window] > 0] = 0
    _paint(pixels, gap, cv2.convertScaleAbs(behind, alpha=rng.uniform(0.2, 1.2)), rng)


def _mottling(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Gains (rows, columns, 1) around 1, coarse or fine."""
    knots = rng.normal(0, rng.uniform(0.02, 0.3), (rng.integers(2, 14),) * 2).astype(np.float32)
    return np.exp(cv2.resize(knots, shape[1::-1], interpolation=cv2.INTER_CUBIC))[..., None]


def _object(at: Array, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """The mask of a lump, or of a bar, hose or strap, which mostly hangs down from `at`."""
    mask = np.zeros(shape, np.uint8)
    if rng.random() < 0.45:
        outline = blob(at[0], at[1], WHEEL_PX * rng.uniform(0.2, 0.6), rng)
        return cv2.fillPoly(mask, [outline.astype(np.int32)], 1)
    turns = rng.normal(np.pi / 2, 0.55) + rng.normal(0, 0.6) * np.linspace(-0.5, 0.5, 8)
    steps = np.column_stack([np.cos(turns), np.sin(turns)]) * WHEEL_PX * rng.uniform(0.5, 1.2) / 8
    width = round(WHEEL_PX * np.exp(rng.uniform(np.log(0.035), np.log(0.14))))
    return cv2.polylines(mask, [(at + np.cumsum(steps, 0)).astype(np.int32)], False, 1, width)


def _stuff(
    source: Array, hidden: Array, mask: Array, steel: Array, rng: np.random.Generator
) -> Array:
    """A texture, as dirty as the bogie's own `steel`, or in any shade against what is `hidden`."""
    texture = source[_anywhere(source, mask.shape, rng)] + np.float32(12)
    texture = (texture / texture.mean((0, 1))) ** (rng.random() ** 2) * _mottling(mask.shape, rng)
    if rng.random() < 0.45:
        colour = (steel + 12.0) * np.exp(rng.normal(0.1, 0.2))
    else:
        lighter = rng.uniform(0.1, 1.4) * rng.choice([1, -0.6], p=[0.8, 0.2])
        tint = rng.normal(0, 0.4 * rng.random(), 3)
        colour = (np.array(cv2.mean(hidden, mask)[:3]) + 12) * np.exp(lighter + tint)
    return np.asarray((texture * colour - 12).clip(0, 255), np.uint8)


def _mark(image: Array, at: Array, rng: np.random.Generator) -> None:
    """Lettering, a stain or a shadow, through all of which the part still shows."""
    pixels = image[window_of(np.r_[at - WHEEL_PX // 2, at + WHEEL_PX // 2])]
    cover, middle = np.zeros(pixels.shape[:2], np.uint8), np.minimum(at, WHEEL_PX // 2).tolist()
    if rng.random() < 0.4:
        text = str(rng.integers(10 ** rng.integers(1, 4)))
        cv2.putText(cover, text, middle, 0, rng.uniform(0.2, 0.45), 255, 1)
        softness, gain = 0.8, rng.uniform(0.4, 1.3)
    else:
        outline = blob(middle[0], middle[1], WHEEL_PX * rng.uniform(0.15, 0.5), rng)
        cv2.fillPoly(cover, [outline.astype(np.int32)], 255)
        softness, gain = rng.uniform(3, 7), rng.uniform(-0.5, 0.4)
    soft = cv2.GaussianBlur(cover / np.float32(255), (0, 0), softness)[..., None]
    pixels[:] = (pixels * np.exp(gain * soft)).clip(0, 255)


def _paint(pixels: Array, mask: Array, paint: Array, rng: np.random.Generator) -> None:
    cover = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), rng.uniform(0.6, 1.5))
    pixels[:] = cv2.blendLinear(paint, pixels, cover, 1 - cover)
