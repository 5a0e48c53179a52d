"""Marks of all sizes and shapes on a rail head: pits, spalls, squats and blots."""

from dataclasses import dataclass

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.rail.simulate.noise import log_uniform, ramp, smooth_noise

MAX_WIDTH_PX, MAX_LENGTH_PX = 64, 130
LEAST_BLOT_PX = 12


@dataclass(frozen=True)
class DrawnMark:
    log_gain: Array  # (rows, columns), to add to the rail's log brightness
    box: Array  # xyxy, in `log_gain`
    is_plain: bool  # a blot with no broken steel in it, which only its camera can tell from dirt


def draw_mark(
    rng: np.random.Generator, sizes_px: tuple[float, float], least_depth: float
) -> DrawnMark:
    """A dark mark within `sizes_px`, that lowers log brightness by `least_depth` or more."""
    size = log_uniform(rng, sizes_px[0], max(sizes_px))
    aspect = np.exp(rng.normal(0, 0.3) + (0.35 * rng.random() if size > 12 else -0.15))
    width = float(np.clip(size / aspect, 2, MAX_WIDTH_PX))
    length = float(np.clip(size * aspect, 2, MAX_LENGTH_PX))
    shape = int(1.5 * length) + 6, int(1.5 * width) + 6
    y = (np.arange(shape[0], dtype=np.float32)[:, None] - shape[0] / 2) * (2 / length)
    x = (np.arange(shape[1], dtype=np.float32) - shape[1] / 2) * (2 / width)

    lobes = smooth_noise(rng, shape, (max(length / 3, 2), max(width / 3, 2)))
    fringe = smooth_noise(rng, shape, (max(size / 8, 1.5),) * 2)
    radius = np.sqrt((x + rng.normal(0, 0.25) * y) ** 2 + y**2)
    inside = 1 - radius + rng.uniform(0.04, 0.25) * lobes + rng.uniform(0, 0.14) * fringe
    inside = np.minimum(inside, 1.35 - radius)
    edge_px = log_uniform(rng, 0.8, 1.5 + size / 7)
    mask = ramp(0.5 + inside * (min(width, length) / 2 / edge_px))

    depth = log_uniform(rng, least_depth, max(2.2, 1.3 * least_depth))
    log_gain = -depth * mask * (1 + rng.uniform(0, 0.25) * fringe + rng.uniform(0, 0.3) * lobes)
    is_broken = rng.random() < 0.4
    if is_broken:  # a lip of steel that catches the light, or bright facets within
        lip = np.roll(mask, rng.choice([-2, -1, 1, 2], 2), (0, 1)) - mask
        log_gain += rng.uniform(0.2, 0.8) * ramp(lip)
        log_gain += rng.uniform(0, 1.3) * depth * mask * ramp(2 * fringe - 1.5)
    left, top, columns, rows = cv2.boundingRect((mask > 0.3).astype(np.uint8))
    box = np.array([left - 1, top - 1, left + columns + 1, top + rows + 1], np.float32)
    is_plain = not is_broken and size > LEAST_BLOT_PX and length > 0.8 * width
    return DrawnMark(log_gain, box, is_plain)
