"""Axles in what a teacher makes of a picture."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations, product

import cv2
import numpy as np
from scipy.signal import find_peaks

from railzoo.core.detections import Array

PARTS = ("wheel", "axle box", "side frame", "spring group")  # that a teacher knows
WHEEL, AXLE_BOX, FRAME, SPRINGS = range(1, 1 + len(PARTS))
PATCH_PX, CELL_PX = 14, 7
MIN_AXLE_SCORE = 0.15
SPACING = (1.4, 4.0)  # wheel diameters between neighbouring axles of a bogie
AS_SURE = 0.45  # of the score of a train's surer axles
UNEVEN = 0.4  # the logarithm of the most by which a three-axle bogie's two gaps differ
THREE_AXLES = 1.1  # so that six axles in two even runs are not read as three pairs


@dataclass(frozen=True)
class Reading:
    """What a teacher makes of a picture."""

    features: Array  # (rows, columns, n), of each patch
    chances: Array  # (2 × rows, 2 × columns, 1 + parts), of each cell; the background first
    wheel_px: Array  # (2 × rows, 2 × columns): how large a wheel would be, if this is of one


Teacher = Callable[[Array], Reading]  # takes an RGB picture of any size


@dataclass(frozen=True)
class Axle:
    """In pixels."""

    x: float
    y: float
    wheel_px: float
    score: float


def find_axles(reading: Reading, wheel_px: float) -> list[Axle]:
    """Axle boxes with a wheel of about that diameter below them, from left to right."""
    cells, chances = wheel_px / CELL_PX, reading.chances
    boxes = cv2.GaussianBlur(chances[..., AXLE_BOX], (0, 0), 0.08 * cells)
    wheels = cv2.blur(chances[..., WHEEL], (_odd(0.7 * cells), _odd(0.25 * cells)))
    # Seen obliquely, the wheel lies to one side of its axle box.
    wheels = cv2.dilate(wheels, np.ones((1, _odd(0.5 * cells)), np.uint8))
    drop = round(0.32 * cells)
    scores = np.sqrt(boxes * np.pad(wheels[drop:], ((0, min(drop, len(wheels))), (0, 0))))
    columns, _ = find_peaks(scores.max(0), MIN_AXLE_SCORE, distance=1.15 * cells)
    weights = chances[..., WHEEL] + chances[..., AXLE_BOX]
    sizes, total = (
        cv2.GaussianBlur(each, (0, 0), 0.3 * cells)
        for each in (weights * reading.wheel_px, weights)
    )
    return [
        Axle((x + 0.5) * CELL_PX, (y + 0.5) * CELL_PX, sizes[y, x] / total[y, x], scores[y, x])
        for x, y in zip(columns, scores.argmax(0)[columns], strict=True)
    ]


def sure_axles(reading: Reading, wheel_px: float) -> list[Axle]:
    """Those of a whole train that do not score far below its others."""
    axles = find_axles(reading, wheel_px)
    least = AS_SURE * np.percentile([axle.score for axle in axles] or [0], 75)
    return [axle for axle in axles if axle.score >= least]


def depth_below(reading: Reading, axle: Axle) -> float:
    """How far its wheel reaches below it, in pixels: the wheel's radius."""
    row, column, reach = (int(value / CELL_PX) for value in (axle.y, axle.x, 0.5 * axle.wheel_px))
    wheel = reading.chances[row:, max(column - reach, 0) : column + reach + 1, WHEEL]
    profile = np.r_[np.percentile(wheel, 75, axis=1), 0]
    fullest = int(profile.argmax())
    faded = fullest + int((profile[fullest:] <= 0.4 * profile[fullest]).argmax())
    return CELL_PX * (max(faded, 1) - 0.5)


def find_bogies(reading: Reading, wheel_px: float) -> list[tuple[Axle, ...]]:
    """Runs of two or three axles under one frame: those that together explain the most."""
    axles = sure_axles(reading, wheel_px)
    pairs = {
        (a, b): _link(reading, a, b, wheel_px)
        for a, b in combinations(axles, 2)
        if SPACING[0] < (b.x - a.x) / wheel_px < SPACING[1] and abs(a.y - b.y) < 0.3 * wheel_px
    }
    weights: dict[tuple[Axle, ...], float] = {
        (a, b): link * (a.score + b.score) for (a, b), link in pairs.items()
    }
    for (a, b), (middle, c) in product(pairs, repeat=2):
        even = b is middle and abs(np.log((b.x - a.x) / (c.x - b.x))) < UNEVEN
        if even and b.score > 0.3 * (a.score + c.score):
            link = np.sqrt(pairs[a, b] * pairs[b, c])
            weights[a, b, c] = THREE_AXLES * link * (a.score + b.score + c.score)
    # Weighted interval scheduling: the best choice up to each run's last axle.
    choices: list[tuple[float, list[tuple[Axle, ...]]]] = [(0.0, [])]
    for run in sorted(weights, key=lambda run: run[-1].x):
        before = (c for c in choices if not c[1] or c[1][-1][-1].x < run[0].x - wheel_px)
        total, chosen = max(before, key=lambda choice: choice[0])
        choices.append((total + weights[run], [*chosen, run]))
    return max(choices, key=lambda choice: choice[0])[1]


def _link(reading: Reading, a: Axle, b: Axle, wheel_px: float) -> float:
    """How surely parts span the gap. Across a coupling it can be as short as within a bogie."""
    top, bottom = (max(0, int((a.y + n * wheel_px) / CELL_PX)) for n in (-0.8, 0.3))
    between = reading.chances[top : bottom + 1, int(a.x / CELL_PX) : int(b.x / CELL_PX)]
    return float(np.percentile((1 - between[..., 0]).max(0), 15))


def _odd(length: float) -> int:
    return 1 + 2 * int(length / 2)
