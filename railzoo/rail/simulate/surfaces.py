"""Sound rail as any camera might show it: worn heads, shadows and track beds.

Nothing drawn here is a defect. Sizes are in pixels of a strip whose head is about 84 wide.
"""

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.rail.simulate.noise import Shape, log_uniform, ramp, smooth_noise

ROUGH_HEADS = 0.35
MAX_STAIN_DEPTH = 0.36  # in log brightness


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
    is_rough = rng.random() < ROUGH_HEADS
    grain = log_uniform(rng, 0.8, 2.5), log_uniform(rng, 0.8, 2.5)
    patches = smooth_noise(rng, shape, (log_uniform(rng, 30, 200), 15))
    strength = log_uniform(rng, 0.06, 0.2) if is_rough else log_uniform(rng, 0.008, 0.08)
    wear = smooth_noise(rng, shape, grain) * (strength * (1 + 0.3 * patches))
    streaks = log_uniform(rng, 12, 150), log_uniform(rng, 1.5, 8)
    wear += log_uniform(rng, 0.008, 0.1) * smooth_noise(rng, shape, streaks)
    if rng.random() < 0.45:  # faint stains and rust, in a band
        size = log_uniform(rng, 4, 16)
        stains = smooth_noise(rng, shape, (size * rng.uniform(1, 3), size)) + 5 * wear
        stains = ramp(rng.uniform(1, 4) * (stains - rng.uniform(0.3, 1.8)))
        wear -= stains * (rng.uniform(0.08, MAX_STAIN_DEPTH) * _band(rng, x))
    if not is_rough:
        specks = smooth_noise(rng, shape, (log_uniform(rng, 1, 2.5), log_uniform(rng, 1, 2.5)))
        return wear - rng.uniform(0, 0.35) * ramp(1.5 * (specks - rng.uniform(2, 3.5))), 0.0

    size, rarity = log_uniform(rng, 1.5, 3.5), rng.uniform(0.9, 2.1)
    clumps = smooth_noise(rng, shape, (log_uniform(rng, 5, 25), log_uniform(rng, 5, 12)))
    specks = smooth_noise(rng, shape, (size * rng.uniform(0.6, 1.2), size))
    specks += rng.uniform(0.1, 0.45) * clumps + 0.25 * patches
    wear -= rng.uniform(0.4, 1.3) * ramp(1.5 * (specks - rarity))
    if rng.random() < 0.6:  # polished flakes at the edge of the running band
        flake = log_uniform(rng, 3, 10)
        flakes = smooth_noise(rng, shape, (flake * rng.uniform(1, 3), flake)) + 2 * wear
        flakes += 0.7 * patches + 3 * _band(rng, x, 16)
        wear += rng.uniform(0.3, 1) * ramp(3 * (flakes - rng.uniform(2.5, 4)))
    return wear, max(8.0, size * (5.2 - rarity))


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
    if rng.random() < 0.15:
        light -= rng.uniform(0.2, 0.9) * _mirrored_post(rng, y, x)
    return light


def draw_bed(rng: np.random.Generator, shape: Shape, edges: tuple[float, float]) -> Array:
    """Log brightness beside a head between `edges`: stones, the foot, spikes and clips."""
    size = log_uniform(rng, 3, 16)
    stones = smooth_noise(rng, shape, (size, size))
    bed = rng.uniform(0.05, 0.6) * (np.abs(stones) * 1.6 - 1.3 if rng.random() < 0.5 else stones)
    for edge, outwards in zip(edges, (-1, 1), strict=True):
        first, last = sorted(
            max(int(edge + outwards * reach), 0) for reach in (-8, rng.uniform(0, 45))
        )
        bed[:, first:last] = 0.1 * bed[:, first:last] + rng.uniform(-0.7, 0.7)
        for _ in range(rng.integers(7)):
            axes = int(rng.integers(4, 22)), int(rng.integers(4, 26))
            centre = (
                int(edge + outwards * (axes[0] + rng.uniform(-2, 16))),
                int(rng.integers(shape[0])),
            )
            shade, thickness = rng.uniform(-2.2, 0.7), int(rng.choice([-1, -1, 3, 6]))
            cv2.ellipse(bed, centre, axes, rng.uniform(-30, 30), 0, 360, (shade,), thickness)
    return np.asarray(bed + rng.uniform(0, 0.3) * _wave(rng, shape[1], 12))


def draw_head_mask(rng: np.random.Generator, shape: Shape, edges: tuple[float, float]) -> Array:
    """1 on a head between the columns `edges` and 0 beside it, with ragged, rounded sides."""
    x = np.arange(shape[1], dtype=np.float32)
    ragged = log_uniform(rng, 0.1, 1.2)
    left, right = (
        edge + ragged * _wave(rng, shape[0], log_uniform(rng, 3, 40))[:, None] for edge in edges
    )
    return ramp(0.5 + np.minimum(x - left, right - x) / log_uniform(rng, 1, 14))


def _mirrored_post(rng: np.random.Generator, y: Array, x: Array) -> Array:
    """The mask of something tall, as the head's curve draws it out: a tip, and then no end."""
    past_tip = (y - rng.uniform(0.1, 0.9) * len(y))[:, None] * rng.choice([-1, 1])
    half_width = log_uniform(rng, 5, 18) * np.tanh(past_tip / log_uniform(rng, 10, 70))
    middle = len(x) * rng.uniform(0.22, 0.78) + rng.normal(0, 0.04) * past_tip
    fading = np.exp(-np.abs(past_tip) / log_uniform(rng, 130, 1000))
    return ramp((half_width - np.abs(x - middle)) / log_uniform(rng, 1.5, 8)) * fading


def _wave(rng: np.random.Generator, length: int, grain: float) -> Array:
    return np.asarray(smooth_noise(rng, (1, length), (1, grain))[0])


def _band(rng: np.random.Generator, x: Array, widest: float = 30) -> Array:
    """1 in a random band of the columns `x`, and 0 outside it."""
    inside = log_uniform(rng, 3, widest) - np.abs(x - len(x) * rng.uniform(0.2, 0.8))
    return ramp(0.5 + inside / log_uniform(rng, 1, 12))
