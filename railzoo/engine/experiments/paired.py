"""Bootstrap intervals in which every model meets the same draws of folds and frames."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from railzoo.core.comparison import Difference
from railzoo.core.detections import Array
from railzoo.metrics.evaluation import Evaluation

RESAMPLES = 1000
Draw = list[tuple[int, Array]]  # folds, each with how often each of its frames is counted


class Resampled:
    """A model's APs, each a mean over folds: as measured, and in every draw of the bootstrap.

    Folds are drawn first and then their frames, so the spread between runs is in the interval.

    Args:
        folds: The model's evaluation on each fold, or on its one split.
    """

    def __init__(self, folds: Sequence[Evaluation]) -> None:
        self.values = mean_figures([fold.average_precisions() for fold in folds])
        means = [
            mean_figures([folds[fold].average_precisions(weights) for fold, weights in draw])
            for draw in _draws([len(fold.frames) for fold in folds])
        ]
        # A draw may hold no box of a rare class.
        self.draws = {
            name: np.array([mean.get(name, np.nan) for mean in means]) for name in self.values
        }

    def intervals(self) -> dict[str, tuple[float, float]]:
        """The 95% interval of each figure."""
        return {name: _interval(draws) for name, draws in self.draws.items()}


def differences(
    seeds: Sequence[Resampled], reference: Sequence[Resampled]
) -> dict[str, Difference]:
    """A model's figures less the reference's. Each side has one item for each of its seeds."""
    rng, result = np.random.default_rng(1), {}
    for name in (name for name in seeds[0].values if name in reference[0].values):
        ours, theirs = (np.mean([s.values[name] for s in side]) for side in (seeds, reference))
        drawn = _over_seeds(seeds, name, rng) - _over_seeds(reference, name, rng)
        result[name] = Difference(float(ours - theirs), *_interval(drawn))
    return result


def mean_figures(figures: Sequence[dict[str, float]]) -> dict[str, float]:
    """Each figure's mean over those that have it."""
    values = defaultdict(list)
    for each in figures:
        for name, value in each.items():
            values[name].append(value)
    return {name: sum(own) / len(own) for name, own in values.items()}


def _draws(frames: Sequence[int]) -> Iterator[Draw]:
    """The same for every model that was scored on folds with these numbers of frames."""
    rng = np.random.default_rng(0)
    for folds in rng.integers(len(frames), size=(RESAMPLES, len(frames))).tolist():
        yield [(n, rng.multinomial(frames[n], np.full(frames[n], 1 / frames[n]))) for n in folds]


def _over_seeds(seeds: Sequence[Resampled], name: str, rng: np.random.Generator) -> Array:
    """The mean in each draw, over seeds that are drawn too."""
    draws = np.stack([seed.draws[name] for seed in seeds])  # (seeds, RESAMPLES)
    return np.asarray(
        np.take_along_axis(draws, rng.integers(len(seeds), size=draws.shape), 0).mean(0)
    )


def _interval(draws: Array) -> tuple[float, float]:
    low, high = np.nanpercentile(draws, [2.5, 97.5]).tolist()
    return low, high
