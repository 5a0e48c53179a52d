"""The train's motion, apart from the camera's own.

Phase correlation of two frames has one peak for what stands still, which is the camera's drift,
and one for the train. Each band of rows has an equal say, so neither hides the other.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from railzoo.core.detections import Array

THUMB_WIDTH = 256
BAND_ROWS, MAX_SWAY = 24, 4  # thumbnail pixels
MIN_SHIFT, MAX_SHIFT = 3, 90
MIN_PEAK, SURPRISE = 3.5, 2.2  # standard deviations; and times that for an unexpected speed
STEP = 0.06  # of the picture's width, between measurements
WAIT_S = (1 / 31, 0.1)  # between them: with no train, and at most
MEMORY_S = 1.0  # how long a slow train's frame is kept, and a speed is trusted without a match
CHANGE_LEVEL, CHANGED_SHARE = 10, 0.005


@dataclass(frozen=True)
class _Mark:
    seconds: float
    grey: Array
    spectra: Array
    travel: float
    camera: Array


class Motion:
    """Give it thumbnails in order, those at least that are `due`."""

    def __init__(self) -> None:
        # In picture widths, positive to the right.
        self.travel, self.speed, self.camera = 0.0, 0.0, np.zeros(2)
        self.moving_s: tuple[float, float] | None = None  # when it was first and last seen to move
        self._measured_s = 0.0, 0.0  # the span of the latest measurement
        self._speeds: dict[float, float] = {}  # the distance covered at each speed
        self._anchor: _Mark | None = None  # the last frame whose place is known
        self._previous: _Mark | None = None

    def due(self, seconds: float) -> bool:
        wait = min(STEP / abs(self.speed), WAIT_S[1]) if self.speed else WAIT_S[0]
        return not self._previous or seconds - self._previous.seconds >= wait

    def update(self, grey: Array, seconds: float) -> None:
        anchor, previous, spectra = self._anchor, self._previous, _spectra(grey)
        known = True
        if anchor and previous and previous.grey.shape == grey.shape:
            marks = [anchor] if anchor is previous else [previous, anchor]
            for mark in marks:
                surface = _correlation(mark.spectra, spectra)
                if self._measure(mark, surface, seconds):
                    break
            else:
                known = self._guess(anchor, grey, _sway(surface), seconds)
        self._previous = _Mark(seconds, grey, spectra, self.travel, self.camera)
        if known:
            self._anchor = self._previous

    def resume(self, travel: float, speed: float, seconds: float) -> None:
        """Start afresh at `seconds`, after a stretch in which the train could not be followed."""
        self.travel, self.speed, self._measured_s = travel, speed, (seconds, seconds)
        self._anchor = self._previous = None

    @property
    def typical_speed(self) -> float:
        """The median by distance, in picture widths a second."""
        speeds = np.array(sorted(self._speeds))
        covered = np.cumsum([self._speeds[speed] for speed in speeds])
        return float(speeds[np.searchsorted(covered, covered[-1] / 2)]) if len(speeds) else 0.0

    def _measure(self, mark: _Mark, surface: Array, seconds: float) -> bool:
        elapsed = seconds - mark.seconds
        sway, shifts = _sway(surface), np.arange(-MAX_SHIFT, MAX_SHIFT + 1)
        row = round(sway[1]) + MAX_SWAY + 1
        line = surface[max(row - 1, 0) : row + 2].max(0)
        likely = line * (np.abs(shifts - sway[0]) >= MIN_SHIFT)
        # Ribs and springs repeat, so a peak away from the expected one must be clearly higher.
        expected = self.speed * elapsed * THUMB_WIDTH
        near = np.exp(-(((shifts - expected) / (2 + 0.3 * abs(expected))) ** 4)) * bool(self.speed)
        likely *= near + (1 - near) / SURPRISE
        if abs(expected) > 2 * MIN_SHIFT:  # it cannot turn round without slowing first
            likely[shifts * expected < 0] = 0
        best = 1 + int(likely[1:-1].argmax())
        if likely[best] < MIN_PEAK or line[best] < line[best - 1 : best + 2].max():
            return False
        distance = float(shifts[best] + _vertex(line[best - 1 : best + 2]) - sway[0]) / THUMB_WIDTH
        self.travel, self.camera = mark.travel + distance, mark.camera + sway / THUMB_WIDTH
        if near[best] > 0.5:  # two measurements agree, so it is a train and no flicker
            self.moving_s = (self.moving_s or (self._measured_s[0],))[0], seconds
        self.speed, self._measured_s = distance / elapsed, (mark.seconds, seconds)
        pace = float(f"{abs(self.speed):.3g}")
        self._speeds[pace] = self._speeds.get(pace, 0) + abs(distance)
        return True

    def _guess(self, anchor: _Mark, grey: Array, sway: Array, seconds: float) -> bool:
        """With no train peak: a featureless side, a crawl, a stop, or no train."""
        elapsed = seconds - anchor.seconds
        expected = self.speed * elapsed
        if abs(expected) * THUMB_WIDTH < 1.5 * MIN_SHIFT and elapsed < MEMORY_S:
            return False
        self.camera = anchor.camera + sway / THUMB_WIDTH
        back = cv2.warpAffine(
            anchor.grey, np.column_stack([np.eye(2), sway]), grey.shape[::-1], None, 1, 1
        )
        change = cv2.blur(cv2.absdiff(grey, back), (3, 3)) > min(CHANGE_LEVEL, 2 + grey.mean() / 5)
        if seconds - self._measured_s[1] < MEMORY_S and change.mean() > CHANGED_SHARE:
            self.travel = anchor.travel + expected
        else:
            self.speed = 0.0
        return True


@cache
def _window() -> Array:
    return np.outer(np.hanning(2 * BAND_ROWS + 2)[1:-1], np.hanning(THUMB_WIDTH)).astype(np.float32)


def _spectra(grey: Array) -> Array:
    """Of overlapping bands of rows, with their strength evened out."""
    logs = np.log(grey + np.float32(6))
    detail = logs - cv2.blur(logs, (9, 9))
    rows = 2 * BAND_ROWS
    detail = np.pad(detail, ((BAND_ROWS // 2, max(BAND_ROWS // 2, rows - len(detail))), (0, 0)))
    count = max(1, round(len(detail) / BAND_ROWS) - 1)
    tops = np.linspace(0, len(detail) - rows, count).astype(int)
    spectra = np.fft.rfft2(np.stack([detail[top : top + rows] for top in tops]) * _window())
    strength = np.abs(spectra)
    return np.asarray(spectra / (strength + 0.5 * strength.mean((1, 2), keepdims=True) + 0.05))


def _correlation(before: Array, after: Array) -> Array:
    """In standard deviations, by shift: rows within `MAX_SWAY` + 1, columns within `MAX_SHIFT`."""
    whole = np.fft.fftshift(np.fft.irfft2((after * before.conj()).sum(0)))
    near = whole[BAND_ROWS - MAX_SWAY - 1 : BAND_ROWS + MAX_SWAY + 2]
    near = near[:, THUMB_WIDTH // 2 - MAX_SHIFT : THUMB_WIDTH // 2 + MAX_SHIFT + 1]
    return np.asarray(near / max(1.48 * np.median(np.abs(near)), 0.015 * near.max(), 1e-9))


def _sway(surface: Array) -> Array:
    """The shift (x, y) of what stands still, or nothing if the train fills the picture."""
    middle = surface[:, MAX_SHIFT - MAX_SWAY - 1 : MAX_SHIFT + MAX_SWAY + 2]
    row, column = np.add(np.unravel_index(middle[1:-1, 1:-1].argmax(), (2 * MAX_SWAY + 1,) * 2), 1)
    if middle[row, column] < SURPRISE * MIN_PEAK:
        return np.zeros(2)
    finer = (
        _vertex(middle[row, column - 1 : column + 2]),
        _vertex(middle[row - 1 : row + 2, column]),
    )
    return np.array([column, row]) - MAX_SWAY - 1.0 + finer


def _vertex(three: Array) -> float:
    """Where a sharp peak lies, from the middle of three values. A parabola would halve it."""
    rise = three[1] - min(three[0], three[2])
    return float(np.clip((three[2] - three[0]) / (2 * rise), -0.5, 0.5)) if rise > 0 else 0.0
