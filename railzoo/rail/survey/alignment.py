"""Line two runs up by their findings, through odometer drift and an unknown start.

The offset between the runs wanders along the track. A beam of guesses follows it, each a Kalman
filter of offset and drift, and each scored by how much likelier its pairs are than chance.
All lengths are in head widths, about 70 mm.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from railzoo.core.detections import Array

BEAM = 64
# A new chain may start at each of the first marks; after them, at so many pairs a mark on average.
FIRST_ANCHORS, ANCHOR_PAIRS = 200, 500
DRIFT = 0.015  # standard deviation of the odometers' disagreement
DRIFT_WANDER, OFFSET_WANDER = 2e-9, 2e-4  # variance gained per head width of track
LOOKS_SD = np.array([0.07, 0.35, 0.35])  # of one thing's place across, and its log length and width
UNRELATED_SD = np.array([0.25, 0.9, 0.9])  # of the same between unrelated things, at most
SEEN_AGAIN = 0.7
SURE_PAIRS, SURE_ODDS = 3, 5.0
GATE = 4.0  # standard deviations
OFFSET, SLOPE, VAR_OFFSET, COVARIANCE, VAR_SLOPE, SCORE, LINK = range(7)


@dataclass(frozen=True)
class Marks:
    """One run's findings, in order along the track."""

    along: Array
    across: Array
    sizes: Array  # (n, 2): length and width
    labels: Array
    seen: Array  # (m, 2): the stretches that were inspected, rising

    @cached_property
    def looks(self) -> Array:
        return np.column_stack([self.across, np.log(self.sizes)])

    @cached_property
    def unrelated_sd(self) -> Array:
        """Where all marks look alike, looking alike says little."""
        if len(self.along) < 10:
            return UNRELATED_SD
        return np.asarray(np.clip(np.sqrt(2) * self.looks.std(0), LOOKS_SD, UNRELATED_SD))

    def covers(self, middles: Array, lengths: Array | float) -> Array:
        """Whether the middle half of each thing lies in an inspected stretch."""
        if not len(self.seen):
            return np.zeros(len(middles), bool)
        span = np.searchsorted(self.seen[:, 0], middles - lengths / 4, "right") - 1
        return np.asarray((span >= 0) & (middles + lengths / 4 <= self.seen[span, 1]))

    @property
    def variance(self) -> Array:
        """Of the place along the track. A long mark's middle is less sure."""
        return np.asarray(0.1**2 + (0.15 * self.sizes[:, 0]) ** 2)


@dataclass(frozen=True)
class Alignment:
    pairs: Array  # (n, 2): indices of an old and a new mark that are surely one thing
    score: float  # logarithm of the odds against chance

    @property
    def sure(self) -> bool:
        return len(self.pairs) >= SURE_PAIRS and self.score >= SURE_ODDS


def likeness(old: Marks, i: int, new: Marks, j: Array) -> Array:
    """Log odds, from looks alone, that old mark `i` and each of the new marks `j` are one thing."""
    miss = new.looks[j] - old.looks[i]
    odds = _log_normal(miss, LOOKS_SD**2) - _log_normal(miss, new.unrelated_sd**2)
    sizes = np.maximum(odds[:, 1:], -1.5).sum(1)  # it may have grown
    return np.where(new.labels[j] == old.labels[i], odds[:, 0] + sizes, -np.inf)


def align(old: Marks, new: Marks, offset_sd: Array) -> Alignment:
    """The likeliest chain of pairs, if each old mark may have moved by about `offset_sd`."""
    if not (len(old.along) and len(new.along)):
        return Alignment(np.empty((0, 2), int), 0.0)
    density = len(new.along) / max(np.diff(new.seen).sum(), 25.0)
    new_variance, old_variance = new.variance, old.variance
    widest = float(new_variance.max())
    links: list[tuple[int, int, int]] = []  # old index, new index, the link before
    beam = np.empty((0, 7))
    for i, place in enumerate(old.along):
        unanchored = [0, 0, offset_sd[i] ** 2, 0, DRIFT**2, 0, -1]
        beam = np.vstack([_advance(beam, place - old.along[i - 1] if i else 0.0), unanchored])
        spread = beam[:, VAR_OFFSET] + old_variance[i]
        expected, reach = place + beam[:, OFFSET], GATE * np.sqrt(spread + widest)
        low, high = np.searchsorted(new.along, [expected - reach, expected + reach])
        if i > FIRST_ANCHORS and i % (1 + (high[-1] - low[-1]) // ANCHOR_PAIRS):
            high[-1] = low[-1]  # or the work would grow with the square of the findings
        guess = np.repeat(np.arange(len(beam)), high - low)
        j = np.arange(len(guess)) + np.repeat(
            low - (np.cumsum(high - low) - (high - low)), high - low
        )
        miss, variance = new.along[j] - expected[guess], spread[guess] + new_variance[j]
        odds = _log_normal(miss, variance) + np.log(SEEN_AGAIN / density) + likeness(old, i, new, j)
        paired = _correct(beam[guess], miss, variance)
        paired[:, SCORE] += odds
        beam[:, SCORE] += np.log(1 - SEEN_AGAIN) * new.covers(expected, old.sizes[i, 0])
        options, partners = np.vstack([beam[:-1], paired]), np.r_[np.full(len(beam) - 1, -1), j]
        keep = _best_distinct(options)
        beam = options[keep]
        for row, partner in zip(beam, partners[keep].tolist(), strict=True):
            if partner >= 0:
                links.append((i, partner, int(row[LINK])))
                row[LINK] = len(links) - 1
    pairs, link = [], int(beam[0, LINK]) if len(beam) else -1
    while link >= 0:
        *pair, link = links[link]
        pairs.append(pair)
    return Alignment(
        np.reshape(pairs[::-1], (-1, 2)).astype(int), float(beam[0, SCORE]) if pairs else 0.0
    )


def _advance(beam: Array, distance: float) -> Array:
    beam[:, OFFSET] += distance * beam[:, SLOPE]
    beam[:, VAR_OFFSET] += distance * (2 * beam[:, COVARIANCE] + distance * beam[:, VAR_SLOPE])
    beam[:, VAR_OFFSET] += OFFSET_WANDER * distance + DRIFT_WANDER * distance**3 / 3
    beam[:, COVARIANCE] += distance * beam[:, VAR_SLOPE] + DRIFT_WANDER * distance**2 / 2
    beam[:, VAR_SLOPE] += DRIFT_WANDER * distance
    return beam


def _correct(beam: Array, miss: Array, variance: Array) -> Array:
    to_offset, to_slope = beam[:, VAR_OFFSET] / variance, beam[:, COVARIANCE] / variance
    beam[:, OFFSET] += to_offset * miss
    beam[:, SLOPE] += to_slope * miss
    beam[:, VAR_SLOPE] -= to_slope * beam[:, COVARIANCE]
    beam[:, COVARIANCE] *= 1 - to_offset
    beam[:, VAR_OFFSET] *= 1 - to_offset
    return beam


def _best_distinct(options: Array) -> Array:
    """Indices of the best guesses, best first, with one for each offset."""
    order = np.argsort(-options[:, SCORE], kind="stable")[: 8 * BEAM]
    order = order[np.isfinite(options[order, SCORE])]
    _, first = np.unique(np.rint(options[order, OFFSET]), return_index=True)
    return order[np.sort(first)[:BEAM]]


def _log_normal(miss: Array, variance: Array | float) -> Array:
    return np.asarray(-0.5 * (miss**2 / variance + np.log(2 * np.pi * variance)))
