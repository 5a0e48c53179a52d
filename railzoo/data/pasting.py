"""Carry a labelled mark from one rail to another."""

import cv2
import numpy as np

from railzoo.core.boxes import clip, intersections
from railzoo.core.detections import Array, Detections

FEATHER_PX = 4
FLOOR = 4.0  # grey levels added before dividing, so that dark noise is not amplified


def lift_marks(strip: Array, target: Detections) -> list[tuple[Array, int, float]]:
    """Each mark as a gain on its rail's own brightness, with its label and centre column."""
    background = np.median(strip, axis=0).astype(np.float32) + FLOOR
    marks = []
    for box, label in zip(np.rint(target.xyxy).astype(int), target.labels, strict=True):
        x0, y0, x1, y1 = padded = box + np.array([-1, -1, 1, 1]) * FEATHER_PX
        cut_off = (clip(padded, (strip.shape[1], len(strip))) != padded).any()
        crowded = np.count_nonzero(intersections(padded[None], target.xyxy)) > 1
        if cut_off or crowded or y1 - y0 > len(strip) / 3:
            continue
        gain = np.log((strip[y0:y1, x0:x1] + np.float32(FLOOR)) / background[x0:x1])
        gain -= np.median(gain[[0, 1, -2, -1]], axis=0)  # what the rail does here anyway
        ramps = [np.minimum(np.arange(n) + 0.5, np.arange(n)[::-1] + 0.5) for n in gain.shape]
        gain *= np.outer(*(np.minimum(ramp / FEATHER_PX, 1) for ramp in ramps))
        marks.append((gain, int(label), float(x0 + x1 - strip.shape[1]) / 2))
    return marks


def paste_mark(
    pixels: Array, target: Detections, mark: tuple[Array, int, float], rng: np.random.Generator
) -> tuple[Array, Detections]:
    """Put `mark` on a free, lit place near where it lay across its own rail, if there is one."""
    gain, label, column = mark
    zoom = np.exp(rng.uniform(-0.25, 0.25) + rng.uniform(-0.15, 0.15, 2))
    flips = rng.choice([-1, 1], 2)
    gain = cv2.resize(gain[:: flips[0], :: flips[1]], None, fx=zoom[0], fy=zoom[1])
    length, width = gain.shape
    x = round((pixels.shape[1] - width) / 2 + column * flips[1] + rng.normal(0, 3))
    if length >= len(pixels) or not 0 <= x <= pixels.shape[1] - width:
        return pixels, target
    y = int(rng.integers(len(pixels) - length))
    place = np.array([[x, y, x + width, y + length]])
    under = pixels[y : y + length, x : x + width]
    if intersections(place, target.xyxy).any() or under.mean() < pixels.mean():
        return pixels, target
    pasted = (under + np.float32(FLOOR)) * np.exp(gain * rng.uniform(0.8, 1.2)) - FLOOR
    under[:] = pasted.clip(0, 255)
    box = place + np.array([*zoom, *-zoom]) * FEATHER_PX
    return pixels, Detections.join([target, Detections.of(box, [label])])
