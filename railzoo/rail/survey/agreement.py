"""Compare the distances between stated positions with the length of the frames between them."""

from dataclasses import dataclass

import numpy as np

from railzoo.core.detections import Array
from railzoo.rail.survey.route import distance_m

# Of a leg's length: what an odometer may differ from a stated scale, and from its own last legs.
SLACK_OF_SCALE, SLACK_OF_RUN = 0.05, 0.2
NOISE_LIMIT = 8  # times the median disagreement
MAX_MISMATCH = 0.1  # over a whole run
GPS_ERROR_M = 5.0
MAX_EXCURSION = 30  # rows


@dataclass(frozen=True)
class Agreement:
    """For each leg between two positions, whether the frames explain it."""

    unseen_px: Array  # the length that no frame accounts for; 0 unless the leg is a jump
    short: Array  # whether the positions moved much less than the frames did
    m_per_px: float  # over the ordinary legs
    fits_scale: bool  # apart from the jumps


def agreement(pixels: Array, metres: Array, scale: float | None, error_m: float) -> Agreement:
    """From two or more rising places. `scale` is metres a pixel; `error_m` is of one place."""
    legs_px, legs_m = np.diff(pixels), np.diff(metres)
    nearby = _running_median(legs_m / legs_px)
    surprise = np.abs(legs_m - nearby * legs_px)
    noise = NOISE_LIMIT * float(np.quantile(surprise, 0.5, method="lower"))
    rate = np.full(len(legs_px), scale) if scale else nearby
    slack = (SLACK_OF_SCALE if scale else SLACK_OF_RUN) * rate * legs_px
    allowed = np.maximum(slack, max(noise, error_m, 1e-6)) * 1.001
    excess = legs_m - rate * legs_px
    jumps, ordinary = excess > allowed, surprise <= allowed
    m_per_px = float(legs_m[ordinary].sum() / legs_px[ordinary].sum())
    plain = ordinary & ~jumps
    limit = MAX_MISMATCH * (rate * legs_px)[plain].sum() + 2 * error_m
    unseen_px = np.where(jumps, excess / np.maximum(scale or m_per_px, 1e-12), 0)
    return Agreement(unseen_px, excess < -allowed, m_per_px, abs(excess[plain].sum()) <= limit)


def rounding_m(metres: Array) -> float:
    """The step, up to a metre, that these chainages were rounded to."""
    steps = (
        step
        for step in (1, 0.1, 0.01)
        if np.allclose(metres / step, np.rint(metres / step), 0, 1e-4)
    )
    return next(steps, 0.001)


def without_excursions(pixels: Array, points: Array) -> Array:
    """Whether to keep each GPS fix. A few that leap away and back again are errors."""
    keep = np.ones(len(points), bool)
    if len(points) < 4:
        return keep
    legs_m = distance_m(points[:-1], points[1:])
    rate = float(np.quantile(legs_m / np.diff(pixels), 0.5, method="lower"))
    leaps = np.flatnonzero(legs_m > 1.5 * rate * np.diff(pixels) + 2 * GPS_ERROR_M).tolist()
    for at, away in enumerate(leaps):
        for back in leaps[at + 1 : at + MAX_EXCURSION] if keep[away] else ():
            direct_m = distance_m(points[away], points[back + 1])
            expected_m = 1.1 * rate * (pixels[back + 1] - pixels[away]) + 2 * GPS_ERROR_M
            if back - away <= MAX_EXCURSION and direct_m <= expected_m:
                keep[away + 1 : back + 1] = False
                break
    return keep


def _running_median(rates: Array) -> Array:
    """Of five neighbours. Of two legs the shorter is believed, since a jump only adds."""
    if len(rates) < 3:
        return np.full(len(rates), rates.min())
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(rates, 2, "median", stat_length=5), 5)
    return np.asarray(np.median(windows, axis=1))
