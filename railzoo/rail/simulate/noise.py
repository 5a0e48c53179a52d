"""Random fields, cheap enough to draw a dozen for every training crop."""

from functools import cache

import cv2
import numpy as np

from railzoo.core.detections import Array

BANK_SIZE = 1 << 21

Shape = tuple[int, int]  # rows and columns


@cache
def _bank(size: int) -> Array:
    return np.random.default_rng(0).standard_normal(size, np.float32)


def white_noise(rng: np.random.Generator, shape: Shape) -> Array:
    """Standard normal noise: a view of a stored field, so it must not be written to."""
    count = shape[0] * shape[1]
    bank = _bank(BANK_SIZE * (1 + 2 * count // BANK_SIZE))
    start = rng.integers(len(bank) - count)
    return bank[start : start + count].reshape(shape)


def smooth_noise(rng: np.random.Generator, shape: Shape, grain: tuple[float, float]) -> Array:
    """Noise of about unit spread, whose features measure `grain` pixels along and across."""
    rows, columns = (int(side / size) + 2 for side, size in zip(shape, grain, strict=True))
    knots = white_noise(rng, (rows, columns))
    return cv2.resize(knots, shape[::-1], interpolation=cv2.INTER_CUBIC)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def ramp(values: Array) -> Array:
    """`values` clipped to 0..1: a mask with a soft edge."""
    return np.asarray(np.minimum(np.maximum(values, 0), 1), np.float32)
