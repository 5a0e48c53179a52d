"""Measure how far the rail moved between two frames, from the grain of its head.

The head decides, since sleepers repeat and lie further from the camera. Shading along and across
the rail is filtered out, and with it the lamp, its flicker and each column's own gain.
"""

from dataclasses import dataclass, field

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.rail.findings import FrameRecord, Match
from railzoo.rail.strips import Strip
from railzoo.rail.survey.numbering import named_alike

COLUMNS, SWAY_COLUMNS = 24, 3  # of a head's grain, and how far it may lie to one side
ROWS_PER_HEAD, ROW_RANGE = 44, (32, 256)
HEAD_SHARE, BED_SHARE = 0.9, 2.0  # the width that is compared, in heads
MIN_OVERLAP = 0.05  # of a frame
# A peak's height in standard deviations of chance, and its least ratio to the next peak.
SURE, EXPECTED = (8.0, 1.7), (6.5, 1.0)
STILL = 0.004  # of a frame: a smaller shift is a stop
SAME_PICTURE = 0.6  # correlation. A sensor's own pattern, which never moves, reaches 0.25
SLOW = 0.08  # of a frame: a slower train is measured against one frame, so errors do not add up


@dataclass(frozen=True)
class Grain:
    """The pixels of one rail that frames are matched by."""

    pixels: Array
    middle: float  # the head's column
    zoom: float  # columns to a pixel of the frame
    spectra: dict[tuple[float, int], Array] = field(default_factory=dict)

    @classmethod
    def of(cls, strip: Strip) -> "Grain":
        return cls(strip.pixels, sum(strip.head) / 2, strip.zoom[0])

    def spectrum(self, width_px: float, rows: int) -> Array:
        """Of the fine detail in a band about the head, padded so that shifts do not wrap."""
        if (width_px, rows) not in self.spectra:
            half = max(1, round(width_px * self.zoom / 2))
            band = self.pixels[:, max(0, round(self.middle) - half) : round(self.middle) + half]
            band = band.astype(np.float32)
            small = cv2.resize(band, (COLUMNS, rows), interpolation=cv2.INTER_AREA)
            detail = cv2.transpose(small)
            detail -= cv2.blur(detail, (7, 1))
            detail -= cv2.blur(detail, (1, 9))
            # Even contrast, so that two unrelated spots of dirt cannot outvote the grain.
            detail /= cv2.blur(np.abs(detail), (15, 3)) + np.float32(0.1)
            padded = np.zeros((32, cv2.getOptimalDFTSize(2 * rows)), np.float32)
            padded[:COLUMNS, :rows] = detail.clip(-2, 2)
            padded *= np.sqrt(COLUMNS * rows) / (cv2.norm(padded) + 1e-6)
            self.spectra[width_px, rows] = cv2.dft(padded, nonzeroRows=COLUMNS)
        return self.spectra[width_px, rows]


@dataclass(frozen=True)
class Peak:
    """The best fit of two frames."""

    shift: float  # in frames; positive if the rail moved towards the first line
    height: float
    lead: float  # its height over the next peak's
    correlation: float

    def passes(self, limits: tuple[float, float]) -> bool:
        return self.height >= limits[0] and self.lead >= limits[1]


def find_peaks(before: Array, after: Array, rows: int) -> list[Peak]:
    """From two spectra: the best fit, and if that is at rest, also the best that moves."""
    product = cv2.mulSpectrums(before, after, 0, conjB=True)
    sums = cv2.idft(product, flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)
    best_sway = np.maximum(sums[: SWAY_COLUMNS + 1].max(0), sums[-SWAY_COLUMNS:].max(0))
    reach = rows - max(4, round(MIN_OVERLAP * rows))
    lags = np.arange(-reach, reach + 1)
    noise = np.sqrt(COLUMNS * (rows - np.abs(lags)))
    heights, peaks = best_sway[lags] / noise, []
    for _ in range(2):
        at = int(heights[1:-1].argmax()) + 1
        left, top, right = heights[at - 1 : at + 2].tolist()
        between = np.clip((right - left) / max(2 * (2 * top - left - right), 1e-6), -0.5, 0.5)
        heights[max(0, at - 4) : at + 5] = 0
        lead = top / max(float(heights.max()), 1e-6)
        peaks.append(Peak(float(lags[at] + between) / rows, top, lead, top / float(noise[at])))
        if lags[at]:
            break
    return peaks


class Matcher:
    """Give `add` each frame in turn. It fills in `match` and lets go of the frame's pixels."""

    def __init__(self) -> None:
        self._anchor: FrameRecord | None = None  # that the next frame is compared with
        self._grains: list[Grain] = []
        self._offset = 0.0  # of the latest frame from the anchor, in frames
        self._speed: float | None = None  # the latest shift, if it was measured
        self._head_px = 0.0

    def resume(self, done: FrameRecord, grains: list[Grain]) -> None:
        """Go on after `done`, an anchor from the journal, given its pixels again."""
        if done.match and grains:
            self._anchor, self._grains, self._head_px = done, grains, done.match.head_px
            shift_px = done.match.shift_px
            self._speed = None if shift_px is None else shift_px / done.rails[0].length_px

    def add(self, record: FrameRecord) -> FrameRecord:
        grains, record.grains = record.grains, []
        if not grains:
            return record
        rail = record.rails[0]
        if not 0.75 < self._head_px / (rail.head[1] - rail.head[0]) < 1.33:
            self._head_px = rail.head[1] - rail.head[0]  # otherwise kept: spectra are then reused
        record.match = Match(head_px=self._head_px)
        peak = self._follow(record, grains)
        self._speed = peak.shift - self._offset if peak else None
        if peak:
            record.match.shift_px = round((peak.shift - self._offset) * rail.length_px, 2)
            record.match.correlation = round(peak.correlation, 3)
            record.match.lead = round(peak.lead, 2)
        if peak and abs(peak.shift) < SLOW and peak.correlation >= SAME_PICTURE:
            self._offset, record.match.anchor = peak.shift, False
        else:
            self._anchor, self._grains, self._offset = record, grains, 0.0
        return record

    def _follow(self, record: FrameRecord, grains: list[Grain]) -> Peak | None:
        if not (self._anchor and _same_camera(self._anchor, record)):
            return None
        length_px = record.rails[0].length_px
        rows = int(np.clip(ROWS_PER_HEAD * length_px / self._head_px, *ROW_RANGE))
        middles = np.array([sum(rail.head) for rail in self._anchor.rails])
        # The track bed helps only to go on following a rail that is known to overlap.
        for share in (HEAD_SHARE,) if self._speed is None else (HEAD_SHARE, BED_SHARE):
            for rail, grain in zip(record.rails, grains, strict=True):
                earlier = self._grains[int(np.abs(middles - sum(rail.head)).argmin())]
                before, after = (g.spectrum(share * self._head_px, rows) for g in (earlier, grain))
                if peak := self._choose(find_peaks(before, after, rows), share == HEAD_SHARE):
                    return peak
        return None

    def _choose(self, peaks: list[Peak], on_head: bool) -> Peak | None:
        if peaks[0].correlation < SAME_PICTURE:
            peaks = peaks[::-1]  # a weak fit at rest may be the sensor's pattern or a dirty lens
        for peak in peaks:
            resting = abs(peak.shift) < STILL
            sure = peak.correlation >= SAME_PICTURE if resting else peak.passes(SURE)
            if (sure and on_head) or (self._expects(peak) and peak.passes(EXPECTED)):
                return peak
        return None

    def _expects(self, peak: Peak) -> bool:
        if self._speed is None:
            return False
        return abs(peak.shift - self._offset - self._speed) <= 0.02 + 0.1 * abs(self._speed)


def _same_camera(a: FrameRecord, b: FrameRecord) -> bool:
    shapes = {(record.rails[0].length_px, record.rails[0].sideways) for record in (a, b)}
    return len(shapes) == 1 and named_alike(a.name, b.name)
