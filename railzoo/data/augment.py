"""Training crops along the rail, varied as runs, cameras and lights vary."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from scipy.stats import norm

from railzoo.core.boxes import areas, clip
from railzoo.core.detections import Array, Detections

MIN_VISIBLE = 0.25  # of a box, or of the crop's length, for a cut box to stay labelled


@dataclass
class RailAugment:
    """Random changes to each training crop. 0 switches one off.

    Args:
        flip_across: Chance of a left-right flip.
        flip_along: Chance of a top-bottom flip.
        scale: Largest zoom in or out, as a natural logarithm.
        stretch: Largest further change along the rail, which line rate and speed cause.
        shift: Largest sideways shift, as a share of the strip's width.
        slant: Largest drift of the rail, in pixels across per pixel along.
        exposure: Largest change of gain, as a natural logarithm.
        gamma: Largest change of gamma, as a natural logarithm.
        bands: Strength of random light and dark bands along the rail, as wear leaves them.
        blur: Chance of a blur or a sharpening.
        noise: Largest Gaussian noise on the frame, as a share of full scale.
        noise_chance: Chance of that noise.
        paste: Chance of carrying a labelled mark over from another frame.
        other_cameras: Chance of a crop as some other camera would show it, with drawn marks
            labelled `defect`. For a model that must work on cameras that it has no labels from.
    """

    flip_across: float = 0.5
    flip_along: float = 0.5
    scale: float = 0.25
    stretch: float = 0.25
    shift: float = 0.1
    slant: float = 0.03
    exposure: float = 0.5
    gamma: float = 0.3
    bands: float = 0.15
    blur: float = 0.2
    noise: float = 0.12
    noise_chance: float = 0.3
    paste: float = 0.25
    other_cameras: float = 0.0

    def crop(
        self,
        strip: Array,
        target: Detections,
        size: tuple[int, int],
        row: float,
        rng: np.random.Generator,
    ) -> tuple[Array, Detections]:
        """A crop of `size` (width, length) that holds `row` of the strip, and its boxes."""
        width, length = size
        u = rng.uniform(-1, 1, 5)
        across = np.exp(self.scale * u[0])
        along = max(across * np.exp(self.stretch * u[1]), length / len(strip))
        half = length / along / 2
        middle = np.clip(row + 0.85 * half * u[2], half, len(strip) - half)
        centre = np.array([strip.shape[1] / 2 + self.shift * width * u[3], middle])
        flips = np.where(rng.random(2) < (self.flip_across, self.flip_along), -1, 1)
        linear = np.array([[across, self.slant * u[4]], [0, along]]) * flips[:, None]
        offset = np.array(size) / 2 - linear @ centre
        # OpenCV counts from pixel centres, boxes from pixel corners.
        matrix = np.column_stack([linear, offset + linear.sum(1) / 2 - 0.5])
        pixels = cv2.warpAffine(strip, matrix, size, flags=cv2.INTER_LINEAR)

        centres = target.centres @ linear.T + offset
        halves = target.sizes * (across / 2, along / 2)
        moved = np.hstack([centres - halves, centres + halves])
        cut = target.with_boxes(clip(moved, size))
        visible = areas(cut.xyxy) / areas(moved)
        long = (cut.sizes[:, 1] > MIN_VISIBLE * length) & (visible > 0)
        return pixels, cut[(visible > MIN_VISIBLE) | long]

    def relight(self, pixels: Array, scale: float, rng: np.random.Generator) -> Array:
        """Change light and noise. `scale` is the strip's, which averages frame noise away."""
        u = rng.uniform(-1, 1, 2)
        level = max(cv2.mean(pixels)[0], 1.0)
        curve = level * (np.arange(256) / level) ** np.exp(self.gamma * u[0])
        lit = cv2.LUT(pixels, (curve * np.exp(self.exposure * u[1])).astype(np.float32))
        if self.bands:
            knots = rng.normal(0, self.bands * rng.random() * 2, (1, rng.integers(3, 24)))
            lit *= np.exp(cv2.resize(knots.astype(np.float32), (pixels.shape[1], 1)))
        if rng.random() < self.blur:
            amount = rng.uniform(-1, 1)
            lit = cv2.addWeighted(lit, 1 - amount, cv2.GaussianBlur(lit, (3, 3), 0), amount, 0)
        result: Array = cv2.convertScaleAbs(np.maximum(lit, 0))
        if rng.random() < self.noise_chance and (sigma := round(255 * self.noise * rng.random())):
            bank = noise_bank(result.size)
            start = rng.integers(result.size)
            grain = bank[start : start + result.size].reshape(result.shape)
            mean, spread = (cv2.LUT(result, table) for table in _clipped_noise(sigma))
            result = cv2.convertScaleAbs(np.maximum(mean + spread * grain * min(scale, 1.0), 0))
        return result


@cache
def noise_bank(size: int) -> Array:
    return np.random.default_rng(0).standard_normal(2 * size, np.float32)


@cache
def _clipped_noise(sigma: int) -> tuple[Array, Array]:
    """Mean and spread of each grey level under noise. Clipping at 0 lifts a dark frame."""
    noisy = (np.arange(256)[:, None] + sigma * norm.ppf(np.linspace(0.005, 0.995, 100))).clip(
        0, 255
    )
    return noisy.mean(1).astype(np.float32), noisy.std(1).astype(np.float32)
