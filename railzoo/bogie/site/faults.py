"""Copies of a site's views with parts taken away and things put in, so that faults are learnt.

Every bogie of a site looks alike, so a network would otherwise learn to draw each part where it
belongs, whether it is there or not.
"""

from dataclasses import replace

import cv2
import numpy as np

from railzoo.bogie.simulate.shapes import bar, blob
from railzoo.bogie.site.carrying import LabelledView
from railzoo.bogie.site.viewpoint import WHEEL_PX
from railzoo.core.detections import Array
from railzoo.core.masks import FOREIGN

REMOVED = 0.35  # the chance, for each small part
SMALL_PX = 1.5 * WHEEL_PX, 0.9 * WHEEL_PX  # across and down: a wheel or a frame does not go missing
OBJECTS_PER_PART = 0.3
MIN_CONTRAST = 0.22  # of an object against what it hides, as a logarithm


def with_faults(view: LabelledView, rng: np.random.Generator) -> LabelledView:
    """A copy of `view` with several faults, labelled."""
    image, parts = view.image.copy(), []
    occupied = np.any([mask for _, mask in view.parts], 0)
    for name, mask in view.parts:
        is_small = mask.any(1).sum() < SMALL_PX[1] and mask.any(0).sum() < SMALL_PX[0]
        if is_small and name.casefold() != "wheel" and rng.random() < REMOVED:
            gap = cv2.dilate(mask.astype(np.uint8), np.ones((rng.integers(1, 9),) * 2, np.uint8))
            _paint(image, gap, _behind(view.image, gap, occupied, rng))
        else:
            parts.append((name, mask))
    places = np.argwhere(occupied)[:, ::-1]
    for _ in range(rng.poisson(OBJECTS_PER_PART * len(view.parts))):
        mask = _object(rng.choice(places) + rng.normal(0, 0.1 * WHEEL_PX, 2), occupied.shape, rng)
        if mask.any():
            _paint(image, mask, _stuff(view.image, mask, rng))
            parts = [(name, own & (mask == 0)) for name, own in parts] + [(FOREIGN, mask > 0)]
    return replace(view, image=image, parts=parts)


def _behind(image: Array, gap: Array, occupied: Array, rng: np.random.Generator) -> Array:
    """What shows where a part was: its surroundings run together, or a place nearby, shaded."""
    if rng.random() < 0.5:
        behind = cv2.inpaint(image, gap, 3, cv2.INPAINT_TELEA)
    else:
        shifts = rng.normal(0, (0.3 * WHEEL_PX, WHEEL_PX), (6, 2)).astype(int)
        shift = min(shifts, key=lambda each: np.roll(occupied, each, (0, 1))[gap > 0].mean())
        behind = np.roll(image, shift, (0, 1))
    return cv2.convertScaleAbs(behind, alpha=rng.uniform(0.15, 1.1))


def _object(at: Array, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """The mask of a lump, or of something long."""
    if rng.random() < 0.55:
        outline = blob(at[0], at[1], WHEEL_PX * rng.uniform(0.2, 0.5), rng)
    else:
        turn, half = rng.normal(np.pi / 2, 0.7), WHEEL_PX * rng.uniform(0.2, 0.5)
        reach = half * np.array([np.cos(turn), np.sin(turn)])
        outline = bar(at - reach, at + reach, WHEEL_PX * rng.uniform(0.04, 0.16))
    return cv2.fillPoly(np.zeros(shape, np.uint8), [outline.astype(np.int32)], 1)


def _stuff(image: Array, mask: Array, rng: np.random.Generator) -> Array:
    """A texture from elsewhere in the picture, in any shade that can be told from its place."""
    texture = np.roll(image, rng.integers(image.shape[:2]), (0, 1)).astype(np.float32) + 12
    under, own = (np.array(cv2.mean(each, mask)[:3]) + 12 for each in (image, texture))
    texture = own + rng.uniform(0, 1) * (texture - own)
    lighter = rng.uniform(MIN_CONTRAST, 1.4) * rng.choice([1, -0.8], p=[0.75, 0.25])
    colour = under * np.exp(lighter + rng.normal(0, 0.25 * rng.random(), 3))
    return np.asarray((texture * colour / own - 6).clip(0, 255), np.uint8)


def _paint(image: Array, mask: Array, paint: Array) -> None:
    cover = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.9)
    image[:] = cv2.blendLinear(paint, image, cover, 1 - cover)
