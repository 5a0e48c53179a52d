"""Sound rail as any camera might show it: worn heads, shadows and track beds.

Nothing drawn here is a defect. Sizes are in pixels of a strip whose head is about 84 wide.
"""

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.rail.simulate.noise import Shape, log_uniform, ramp, smooth_noise


def draw_profile(rng: np.random.Generator, columns: int) -> Array:
    """Log brightness across a head, (columns,): polished bands, dull bands and fine lines."""
    x = np.arange(columns, dtype=np.float32)
    profile = rng.uniform(0.05, 0.4) * _wave(rng, columns, 25)
    profile += rng.uniform(0, 0.15) * _wave(rng, columns, log_uniform(rng, 2, 8))
    for _ in range(rng.integers(3)):
        profile += rng.uniform(-0.7, 1.1) * _band(rng, x)
    return profile


def draw_wear(rng: np.random.Generator, shape: Shape) -> tuple[Array, float]:
    """The log texture of a head, and the size of its largest specks.

    A speck that would be a defect on a clean head is one of thousands on a rough one.
    """
    x = np.arange(shape[1], dtype=np.float32)
    grain = log_uniform(rng, 0.8, 2.5), log_uniform(rng, 0.8, 2.5)
    unevenness = np.exp(0.4 * _wave(rng, shape[1], 15))
    wear = smooth_noise(rng, shape, grain) * (log_uniform(rng, 0.008, 0.12) * unevenness)
    streaks = log_uniform(rng, 12, 150), log_uniform(rng, 1.5, 8)
    wear += log_uniform(rng, 0.008, 0.1) * smooth_noise(rng, shape, streaks)
    speck_px = 0.0
    if rng.random() < 0.35:  # stains and rust, in a band
        size = log_uniform(rng, 3, 10)
        stains = smooth_noise(rng, shape, (size * rng.uniform(1, 3), size))
        wear += stains * (rng.uniform(0.03, 0.13) * _band(rng, x))
    if rng.random() < 0.6:
        size, rarity = log_uniform(rng, 1.2, 3.2), rng.uniform(1.2, 3.2)
        specks = smooth_noise(rng, shape, (size * rng.uniform(0.8, 1.5), size))
        wear -= rng.uniform(0.3, 1.1) * ramp(1.5 * (specks - rarity / unevenness**0.4))
        speck_px = size * (4.6 - rarity)
    if rng.random() < 0.3:  # polished flakes at the edge of the running band
        size = log_uniform(rng, 3, 9)
        flakes = smooth_noise(rng, shape, (size * rng.uniform(1, 3), size)) + 3 * wear
        flakes += 0.7 * smooth_noise(rng, shape, (60, 30)) + 3 * _band(rng, x, 12)
        wear += rng.uniform(0.25, 0.9) * ramp(3 * (flakes - rng.uniform(3, 4.2)))
        speck_px = max(speck_px, 7)
    return wear, speck_px


def draw_light(rng: np.random.Generator, shape: Shape) -> Array:
    """Log gain of uneven light: flicker, corrugation, soft shadows and reflections."""
    y, x = np.arange(shape[0], dtype=np.float32), np.arange(shape[1], dtype=np.float32)
    light = rng.uniform(0, 0.15) * smooth_noise(rng, shape, (log_uniform(rng, 40, 250), 50))
    if rng.random() < 0.3:
        light += rng.uniform(0, 0.06) * _wave(rng, shape[0], log_uniform(rng, 1, 20))[:, None]
    if rng.random() < 0.1:
        waves = np.sin(y * (2 * np.pi / rng.uniform(15, 90)) + rng.uniform(0, 7))
        light += rng.uniform(0.05, 0.2) * np.outer(waves, _band(rng, x))
    if rng.random() < 0.4:  # the polished head mirrors whatever stands over it
        half_length, half_width = log_uniform(rng, 15, 160), log_uniform(rng, 8, 45)
        along = ((y - rng.uniform(0, shape[0])) / half_length) ** 2
        across = ((x - shape[1] * rng.uniform(0.2, 0.8)) / half_width) ** 2
        inside = 1 - np.sqrt(along[:, None] + across)
        is_long = half_length > 70
        shadow = ramp(0.5 + inside * (rng.uniform(1, 5) if is_long else rng.uniform(0.7, 1.6)))
        shadow *= shadow * (3 - 2 * shadow)
        light += rng.uniform(-0.65 if is_long else -0.45, 0.2) * shadow
    return light


def draw_bed(rng: np.random.Generator, shape: Shape) -> Array:
    """Log brightness of what lies beside a head in daylight: stones, plates, spikes and clips."""
    size = log_uniform(rng, 3, 16)
    stones = smooth_noise(rng, shape, (size, size))
    bed = rng.uniform(0.05, 0.6) * (np.abs(stones) * 1.6 - 1.3 if rng.random() < 0.5 else stones)
    bed += rng.uniform(0, 0.4) * _wave(rng, shape[1], 12)
    for _ in range(rng.integers(14)):
        centre = int(rng.integers(shape[1])), int(rng.integers(shape[0]))
        axes = int(rng.integers(3, 22)), int(rng.integers(3, 30))
        shade, thickness = rng.uniform(-2, 1), int(rng.choice([-1, -1, 3, 6]))
        cv2.ellipse(bed, centre, axes, rng.uniform(0, 180), 0, 360, (shade,), thickness)
    return np.asarray(bed)


def draw_head_mask(rng: np.random.Generator, shape: Shape, edges: tuple[float, float]) -> Array:
    """1 on a head between the columns `edges` and 0 beside it, with ragged, rounded sides."""
    x = np.arange(shape[1], dtype=np.float32)
    ragged = log_uniform(rng, 0.1, 1.2)
    left, right = (
        edge + ragged * _wave(rng, shape[0], log_uniform(rng, 3, 40))[:, None] for edge in edges
    )
    return ramp(0.5 + np.minimum(x - left, right - x) / log_uniform(rng, 1, 14))


def _wave(rng: np.random.Generator, length: int, grain: float) -> Array:
    return np.asarray(smooth_noise(rng, (1, length), (1, grain))[0])


def _band(rng: np.random.Generator, x: Array, widest: float = 30) -> Array:
    """1 in a random band of the columns `x`, and 0 outside it."""
    inside = log_uniform(rng, 3, widest) - np.abs(x - len(x) * rng.uniform(0.2, 0.8))
    return ramp(0.5 + inside / log_uniform(rng, 1, 12))
