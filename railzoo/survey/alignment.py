"""Line two runs up by their findings, through odometer drift and an unknown start.

The offset between the runs wanders along the track. A beam of guesses follows it, each a Kalman
filter of offset and drift, and each scored by how much likelier its pairs are than chance.
All lengths are in head widths, about 70 mm.
"""

from dataclasses import dataclass

import numpy as np

from railzoo.core.detections import Array

BEAM = 64
DRIFT = 0.015  # standard deviation of the odometers' disagreement
DRIFT_WANDER, OFFSET_WANDER = 2e-9, 2e-4  # variance gained per head width of track
ACROSS_SD, SIZE_SD = 0.07, 0.35  # of one thing's place across, and of its size's logarithm
ACROSS_RANGE, SIZE_RANGE = 0.7, 2.5  # of the same among unrelated things
SEEN_AGAIN = 0.7
GATE = 4.0  # standard deviations
OFFSET, SLOPE, VAR_OFFSET, COVARIANCE, VAR_SLOPE, SCORE, LINK = range(7)


@dataclass(frozen=True)
class Marks:
    """One run's findings, in order along the track."""

    along: Array
    across: Array
    sizes: Array  # (n, 2): length and width
    labels: Array

    @property
    def variance(self) -> Array:
        """Of the place along the track. A long mark's middle is less sure."""
        return np.asarray(0.1**2 + (0.15 * self.sizes[:, 0]) ** 2)


@dataclass(frozen=True)
class Alignment:
    pairs: Array  # (n, 2): indices of an old and a new mark that are surely one thing
    score: float  # logarithm of the odds against chance


def likeness(old: Marks, i: int, new: Marks, j: Array) -> Array:
    """Log odds, from looks alone, that old mark `i` and each of the new marks `j` are one thing."""
    across = _log_normal(new.across[j] - old.across[i], ACROSS_SD**2) + np.log(ACROSS_RANGE)
    ratios = np.log(new.sizes[j] / old.sizes[i])
    size = np.maximum(_log_normal(ratios, SIZE_SD**2) + np.log(SIZE_RANGE), -1.5).sum(
        1
    )  # it may grow
    return np.where(new.labels[j] == old.labels[i], across + size, -np.inf)


def align(old: Marks, new: Marks, offset_sd: float) -> Alignment:
    """The likeliest chain of pairs, if the runs' places differ by about `offset_sd` at first."""
    if not (len(old.along) and len(new.along)):
        return Alignment(np.empty((0, 2), int), 0.0)
    density = len(new.along) / max(np.ptp(new.along), 25.0)
    new_variance, old_variance = new.variance, old.variance
    widest = float(new_variance.max())
    links: list[tuple[int, int, int]] = []  # old index, new index, the link before
    beam = np.empty((0, 7))
    for i, place in enumerate(old.along):
        unanchored = [0, 0, offset_sd**2, 0, DRIFT**2, 0, -1]
        beam = np.vstack([_advance(beam, place - old.along[i - 1] if i else 0.0), unanchored])
        spread = beam[:, VAR_OFFSET] + old_variance[i]
        expected, reach = place + beam[:, OFFSET], GATE * np.sqrt(spread + widest)
        low, high = np.searchsorted(new.along, [expected - reach, expected + reach])
        guess = np.repeat(np.arange(len(beam)), high - low)
        j = np.arange(len(guess)) + np.repeat(
            low - (np.cumsum(high - low) - (high - low)), high - low
        )
        miss, variance = new.along[j] - expected[guess], spread[guess] + new_variance[j]
        odds = _log_normal(miss, variance) + np.log(SEEN_AGAIN / density) + likeness(old, i, new, j)
        paired = _correct(beam[guess], miss, variance)
        paired[:, SCORE] += odds
        # A miss costs nothing: the other run may not have seen this stretch.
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
