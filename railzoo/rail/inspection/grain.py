"""The grain of a rail's head, and the shift at which that of two frames fits best.

Shading along and across the rail is filtered out, and with it the lamp, its flicker and each
column's own gain.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.rail.geometry import ground_share
from railzoo.rail.strips import Strip

COLUMNS, SWAY_COLUMNS = 24, 3  # of the grain, and how far it may lie to one side
MIN_OVERLAP = 0.05  # of a frame
GLIMPSE_CORRELATION = 0.3


class Band(NamedTuple):
    """The part of a frame that is compared, and how it is sampled."""

    width_px: float  # about the head's middle
    rows: int
    taper: float  # of the camera's perspective, as in `Rail`


@dataclass(frozen=True)
class Grain:
    """The pixels of one rail that frames are matched by."""

    pixels: Array
    middle: float  # the head's column
    zoom: float  # columns to a pixel of the frame
    taper: float = 0  # as the head's edges show it
    spectra: dict[Band, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, strip: Strip) -> "Grain":
        return cls(strip.pixels, sum(strip.head) / 2, strip.zoom[0], strip.rail.taper)

    def spectrum(self, band: Band) -> Array:
        """Of the band's fine detail, with unit variance, and padded so that shifts do not wrap."""
        if band not in self.spectra:
            detail: Array = cv2.transpose(self._on_the_ground(band))
            detail -= cv2.blur(detail, (7, 1))
            detail -= cv2.blur(detail, (1, 9))
            # Even contrast, so that two unrelated spots of dirt cannot outvote the grain.
            detail /= cv2.blur(np.abs(detail), (15, 3)) + np.float32(0.1)
            padded = np.zeros((32, cv2.getOptimalDFTSize(2 * band.rows)), np.float32)
            padded[:COLUMNS, : band.rows] = detail.clip(-2, 2)
            padded *= np.sqrt(COLUMNS * band.rows) / (cv2.norm(padded) + 1e-6)
            self.spectra[band] = cv2.dft(padded, nonzeroRows=COLUMNS)
        return self.spectra[band]

    def may_repeat(self, other: "Grain") -> bool:
        """A quick first test of whether the two are one picture."""
        if self._glimpse.shape != other._glimpse.shape:
            return False
        return float(self._glimpse @ other._glimpse) >= GLIMPSE_CORRELATION

    @cached_property
    def _glimpse(self) -> Array:
        sample = self.pixels[:: 1 + len(self.pixels) // 32, ::8].astype(np.float32)
        changes = (sample[1:] - sample[:-1]).ravel()
        return np.asarray(changes / (np.sqrt(changes @ changes) + 1e-6))

    def _on_the_ground(self, band: Band) -> Array:
        """(rows, COLUMNS), with rows that are equally far apart on the rail."""
        middle, half = round(self.middle), max(1, round(band.width_px * self.zoom / 2))
        if not band.taper:
            pixels = self.pixels[:, max(0, middle - half) : middle + half].astype(np.float32)
            return cv2.resize(pixels, (COLUMNS, band.rows), interpolation=cv2.INTER_AREA)
        even = (np.arange(band.rows, dtype=np.float32)[:, None] + 0.5) / band.rows
        lines = ground_share(even, -band.taper)  # the inverse mapping
        widths = (1 + band.taper * (lines - 0.5)) / (1 + self.taper * (lines - 0.5))
        across = np.linspace(-half, half, COLUMNS, dtype=np.float32)
        x = (middle + across * widths) * 0.5
        y = np.repeat(lines * len(self._halved) - 0.5, COLUMNS, axis=1)
        return cv2.remap(self._halved, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    @cached_property
    def _halved(self) -> Array:
        """Smooth enough to be sampled without averaging."""
        return cv2.pyrDown(self.pixels.astype(np.float32))


@dataclass(frozen=True)
class Peak:
    """A fit of two frames."""

    shift: float  # in frames; positive if the rail moved towards the first line
    height: float  # in standard deviations of chance
    lead: float  # its height over the next peak's
    correlation: float


def find_peaks(before: Grain, after: Grain, band: Band) -> list[Peak]:
    """The best fit, and if that is at rest, also the best that moves."""
    product = cv2.mulSpectrums(before.spectrum(band), after.spectrum(band), 0, conjB=True)
    sums = cv2.idft(product, flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)
    best_sway = np.maximum(sums[: SWAY_COLUMNS + 1].max(0), sums[-SWAY_COLUMNS:].max(0))
    reach = band.rows - max(4, round(MIN_OVERLAP * band.rows))
    lags = np.arange(-reach, reach + 1)
    noise = np.sqrt(COLUMNS * (band.rows - np.abs(lags)))
    heights, peaks = best_sway[lags] / noise, []
    for _ in range(2):
        at = int(heights[1:-1].argmax()) + 1
        left, top, right = heights[at - 1 : at + 2].tolist()
        between = np.clip((right - left) / max(2 * (2 * top - left - right), 1e-6), -0.5, 0.5)
        heights[max(0, at - 4) : at + 5] = 0
        lead = top / max(float(heights.max()), 1e-6)
        peaks.append(Peak(float(lags[at] + between) / band.rows, top, lead, top / float(noise[at])))
        if lags[at]:
            break
    return peaks
