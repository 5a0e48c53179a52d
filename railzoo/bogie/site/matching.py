"""Sort a panorama's bogies into kinds, and find every bogie of each kind by its features."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.signal import find_peaks

from railzoo.bogie.site.axles import PATCH_PX, Axle
from railzoo.bogie.site.registering import cut
from railzoo.core.detections import Array

ABOVE, BELOW, BEYOND = 7, 5, 6  # patches of a bogie's window: from its axles' row, and outer axles
COMPONENTS, BLUR = 64, 0.7  # of the features that are compared; the blur is in patches
MIN_SHOWN = 0.4  # of a window, at an end of the panorama
SAME_WHEELBASE = 0.12  # as a logarithm
# Correlations. Real bogies give 0.6 to 0.8 with their kind's mean, 0.3 to 0.65 with one other
# bogie of it, and the rest of a train up to 0.25.
FOUND, EXPLAINED = 0.32, 0.47
MIN_SEED_SCORE = 0.3  # the mean of its axles'
MAX_KINDS = 6

Seed = tuple[Axle, ...]


@dataclass(frozen=True)
class Match:
    """A window of the panorama, in patches."""

    column: int
    row: int
    width: int
    height: int
    score: float = 0

    @property
    def explained(self) -> float:
        """How much of the panorama's variance, so that a whole bogie beats a piece of it."""
        return self.score**2 * self.width

    def overlaps(self, other: "Match") -> bool:
        shared = min(self.column + self.width, other.column + other.width)
        return shared - max(self.column, other.column) > 0.33 * min(self.width, other.width)

    def holds(self, axle: Axle) -> bool:
        return self.column < axle.x / PATCH_PX < self.column + self.width

    def of(self, features: Array) -> Array:
        return cut(features, self.column, self.row, self.width, self.height)


@dataclass(frozen=True)
class Kind:
    """A type of bogie, as the teacher sees it."""

    features: Array  # (rows, columns, components)
    axles: Array  # (n, 2), in the window's pixels


class Matcher:
    """Over the teacher's features (rows, columns, n) of one panorama."""

    def __init__(self, features: Array) -> None:
        self._usual = features.mean(1, keepdims=True)  # of each row: track, ballast, body
        some = (features - self._usual)[:, :: 1 + features.shape[1] // 400]
        flat = some.reshape(-1, features.shape[2])
        self._components = np.linalg.eigh(flat.T @ flat)[1][:, -COMPONENTS:]
        self.features = self.distinctive(features)

    def distinctive(self, features: Array) -> Array:
        """Unit vectors of what sets each patch apart from its row. Takes any view's features."""
        own = gaussian_filter((features - self._usual) @ self._components, (BLUR, BLUR, 0))
        return np.asarray(own / (np.linalg.norm(own, axis=2, keepdims=True) + 1e-6))

    def matches(self, window: Array, least: float) -> list[Match]:
        """Where `window`'s features, facing either way, correlate by `least` or more."""
        (rows, width), length = window.shape[:2], self.features.shape[1]
        facings = np.stack([window, window[:, ::-1]]) / np.linalg.norm(window)
        by_column = facings.transpose(0, 2, 1, 3).reshape(2 * width, -1)
        sums = np.zeros((len(self.features) - rows + 1, 2, length + width - 1))
        for row in range(len(sums)):
            columns = self.features[row : row + rows].transpose(1, 0, 2).reshape(length, -1)
            products = (by_column @ columns.T).reshape(2, width, length)
            for n in range(width):
                sums[row, :, width - 1 - n : width - 1 - n + length] += products[:, n]
        shown = np.convolve(np.ones(length), np.ones(width)) / width
        scores = sums.max(1) / np.sqrt(rows * width) / shown * (shown >= MIN_SHOWN)
        best, tops = scores.max(0), scores.argmax(0)
        peaks, _ = find_peaks(best, least, distance=0.67 * width)
        return [Match(int(x) - width + 1, int(tops[x]), width, rows, best[x]) for x in peaks]

    def grown(self, window: Array) -> Array:
        """The mean of one bogie's window and of those most like it, which matches more surely."""
        return np.mean([window, *(m.of(self.features) for m in self.matches(window, EXPLAINED))], 0)

    def unexplained(self, seeds: Sequence[Seed], window: Array) -> list[Seed]:
        """Those with an axle outside every good match: two of three axles can pass for a bogie."""
        found = self.matches(window, EXPLAINED)
        return [s for s in seeds if not all(any(m.holds(axle) for m in found) for axle in s)]

    def kinds(self, seeds: Sequence[Seed], known: Sequence[Array] = ()) -> list[Kind]:
        """The commonest first. Each takes the seeds that it explains, and the rest make another.

        Seeds that one of the `known` windows explains make none.
        """
        kinds, rest = list[Kind](), [seed for seed in seeds if _score(seed) >= MIN_SEED_SCORE]
        for window in known:
            rest = self.unexplained(rest, window)
        while rest and len(kinds) < MAX_KINDS:
            alike = max(([s for s in rest if _alike(s, seed)] for seed in rest), key=_support)
            if (kinds or known) and len(alike) == 1:
                break  # a vehicle has two bogies, so one on its own is damaged, or is no bogie
            kinds.append(self._kind(alike))
            left = self.unexplained(rest, kinds[-1].features)
            rest = left if len(left) < len(rest) else [s for s in rest if s not in alike]
        return kinds

    def assign(self, windows: Sequence[Array]) -> list[list[Match]]:
        """The bogies of each window's kind, from left to right. The best match takes its place."""
        every = [(m, n) for n, window in enumerate(windows) for m in self.matches(window, FOUND)]
        kept: list[tuple[Match, int]] = []
        for match, number in sorted(every, key=lambda each: -each[0].explained):
            if not any(match.overlaps(other) for other, _ in kept):
                kept.append((match, number))
        kept.sort(key=lambda each: each[0].column)
        return [[match for match, n in kept if n == number] for number in range(len(windows))]

    def _window(self, seed: Seed, span_px: float | None = None) -> Match:
        width, height = round((span_px or _span(seed)) / PATCH_PX) + 2 * BEYOND, ABOVE + BELOW
        column = round((seed[0].x + seed[-1].x) / 2 / PATCH_PX - width / 2)
        row = round(np.mean([axle.y for axle in seed]) / PATCH_PX) - ABOVE
        return Match(column, int(np.clip(row, 0, len(self.features) - height)), width, height)

    def _kind(self, seeds: Sequence[Seed]) -> Kind:
        span = float(np.median([_span(seed) for seed in seeds]))
        windows = [self._window(seed, span) for seed in seeds]
        axles = [
            [(axle.x - w.column * PATCH_PX, axle.y - w.row * PATCH_PX) for axle in seed]
            for seed, w in zip(seeds, windows, strict=True)
        ]
        return Kind(np.mean([w.of(self.features) for w in windows], 0), np.median(axles, 0))


def _span(seed: Seed) -> float:
    return seed[-1].x - seed[0].x


def _score(seed: Seed) -> float:
    return float(np.mean([axle.score for axle in seed]))


def _support(seeds: Sequence[Seed]) -> float:
    return sum(map(_score, seeds))


def _alike(a: Seed, b: Seed) -> bool:
    return len(a) == len(b) and abs(np.log(_span(a) / _span(b))) < SAME_WHEELBASE
