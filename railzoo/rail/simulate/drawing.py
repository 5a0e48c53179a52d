"""Draw a track as a line-scan camera under a train sees it: a lit head on a dark bed."""

from collections.abc import Sequence

import cv2
import numpy as np

from railzoo.core.boxes import clip, from_centres
from railzoo.core.detections import Array, Detections
from railzoo.rail.simulate.track import (
    CLASSES,
    FRAME_SIZE,
    HEAD_MM,
    MM_PER_COLUMN,
    MM_PER_LINE,
    Mark,
)

DRAWN_COLUMNS = 640  # the middle of the frame; the rest is track bed
LEAST_LABELLED_LINES = 8


def _clouds(rng: np.random.Generator, shape: tuple[int, int], grain: tuple[float, float]) -> Array:
    """Smooth noise of `shape` (rows, columns), with features about `grain` pixels large."""
    knots = [max(2, round(side / size)) for side, size in zip(shape, grain, strict=True)]
    return cv2.resize(
        rng.standard_normal(knots, np.float32), shape[::-1], interpolation=cv2.INTER_CUBIC
    )


def _texture(mark: Mark, rows: int, columns: int) -> Array:
    """The logarithm of the factor by which a mark changes the rail's brightness."""
    rng, shape = np.random.default_rng(mark.look), (rows, columns)
    y, x = np.linspace(-1, 1, rows)[:, None], np.linspace(-1, 1, columns)
    if mark.label == "gap":
        return np.asarray(
            -2.5 * np.exp(-((y / 0.3) ** 4)) + 0.9 * np.exp(-(((y - 0.5) / 0.2) ** 2)) + 0 * x
        )
    inside = np.clip(
        (0.95 - np.hypot(x, y) + 0.06 * _clouds(rng, shape, (rows / 6, columns / 6))) * 6, 0, 1
    )
    if mark.label == "dirt":
        return np.asarray(inside * (-0.7 + 0.1 * _clouds(rng, shape, (30, 30))))
    pits = _clouds(rng, shape, (9, 20))  # broken steel has dark hollows and bright edges
    return np.asarray(inside * (np.clip(0.9 * pits, -1.2, 0.9) - 0.5))


class Camera:
    """One run's view of a track: its light, odometer and direction.

    Args:
        rng: Decides the light, the wear and the noise.
        drift: The odometer reads long by this share.
        from_mm: Run back from this place, turned round, instead of on from 0.
    """

    def __init__(
        self, rng: np.random.Generator, drift: float = 0.0, from_mm: float | None = None
    ) -> None:
        self.rng, self.start_mm = rng, from_mm or 0.0
        self.sign = 1 if from_mm is None else -1
        self.mm_per_line = self.sign * MM_PER_LINE / (1 + drift)
        x = (np.arange(DRAWN_COLUMNS) - DRAWN_COLUMNS / 2) * MM_PER_COLUMN / (HEAD_MM / 2)
        head = np.exp(-(x**8)) * (0.55 + 0.45 * np.exp(-((x / 0.55) ** 4)))
        wear = np.exp(0.08 * _clouds(rng, (2, DRAWN_COLUMNS), (2, 16))[0])
        self.profile = (rng.uniform(70, 110) * head * wear).astype(np.float32)

    def frame(self, marks: Sequence[Mark], index: int) -> tuple[Array, Detections]:
        """The run's `index`th frame, and the boxes of the marks on it."""
        width, length = FRAME_SIZE
        left, shape = (width - DRAWN_COLUMNS) // 2, (length, DRAWN_COLUMNS)
        gain = 0.035 * _clouds(self.rng, shape, (4, 4)) + 0.025 * _clouds(
            self.rng, shape, (400, 12)
        )
        boxes, labels = [], []
        for mark in marks:
            row = (mark.along_mm - self.start_mm) / self.mm_per_line - index * length
            rows = round(mark.length_mm / abs(self.mm_per_line))
            top = round(row - rows / 2)
            if not -rows < top < length:
                continue
            column = DRAWN_COLUMNS / 2 + self.sign * mark.across_mm / MM_PER_COLUMN
            columns = round(mark.width_mm / MM_PER_COLUMN)
            start = round(column - columns / 2)
            texture = _texture(mark, rows, columns)[:: self.sign, :: self.sign]
            seen = texture[max(-top, 0) : length - top]
            gain[max(top, 0) : top + rows, start : start + columns] += seen
            if len(seen) >= LEAST_LABELLED_LINES:
                boxes.append([left + column, row, columns, rows])
                labels.append(CLASSES.index(mark.label))
        pixels = cv2.convertScaleAbs(
            _clouds(self.rng, (length, width), (90, 90)), alpha=1.2, beta=3
        )
        pixels[:, left : left + DRAWN_COLUMNS] += (
            (self.profile * np.exp(gain)).clip(0, 240).astype(np.uint8)
        )
        return pixels, Detections.of(
            clip(from_centres(np.reshape(boxes, (-1, 4))), FRAME_SIZE), labels
        )
