"""A strip, measured in short blocks of lines, for the checks that need no network."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from railzoo.core.detections import Array

BLOCKS_PER_HEAD = 10  # a block is this many times shorter than the head is wide
TRACKS_PER_HEAD = 28  # columns that are looked at in every frame; the rest, only if in doubt
VIEW_WIDTH = 1.5  # in head widths: the head, and a little of what lies beside it
LEAST_WIDTH = 0.75  # in head widths. Of a worn head, only the running band may have been found
INSET = 1 / 8  # of the head's width: its edges wander, and are dim
DETAIL_LAG = 2  # lines. Finer than this is sensor noise and JPEG


class Patch(NamedTuple):
    """A damaged part of the head."""

    label: str
    left: int
    top: int
    right: int
    bottom: int

    @property
    def area(self) -> int:
        return (self.right - self.left) * (self.bottom - self.top)

    def moved(self, columns: int, lines: int) -> "Patch":
        label, left, top, right, bottom = self
        return Patch(label, left + columns, top + lines, right + columns, bottom + lines)


class Columns(NamedTuple):
    """Of a strip: the head with its margins, and the part that is surely on the head."""

    left: int
    right: int
    start: int
    stop: int


def head_columns(strip: Array, head: tuple[int, int], unit: float) -> Columns:
    """The columns to check around `head`, without the black padding beside a narrow image."""
    middle, width = sum(head) / 2, max(head[1] - head[0], LEAST_WIDTH * unit)
    reach, half = max(width, VIEW_WIDTH * unit) / 2, width * (0.5 - INSET)
    left, right = max(0, round(middle - reach)), min(round(middle + reach), strip.shape[1])
    if not (strip[0, left] and strip[0, right - 1]):
        shown = strip[:: max(1, len(strip) // 8)].max(0) > 0
        left = max(left, min(int(shown.argmax()), head[0]))
        right = min(right, max(len(shown) - int(shown[::-1].argmax()), head[1]))
    return Columns(left, right, max(left, round(middle - half)), min(round(middle + half), right))


class HeadView:
    """A strip's head and its margins, thinned to a few tracks along the rail and measured.

    Attributes:
        pixels: (lines, columns), uint8, without the padding beside a picture of the head alone.
        unit: A head's usual width in pixels. Every size is a multiple of it.
        tracks: (tracks, lines), uint8: every `step`th column. They lie in rows, which is faster.
        core: The tracks that are surely on the head.
        profiles: (tracks, blocks), the mean grey of each `block` lines.
        details: (tracks, blocks), their fine texture along the rail, in grey levels.
        level, detail: (blocks,), the mean of those two over the core.
        view_detail: (blocks,), the mean of `details` with the margins.
        grain: (blocks,), how much the core's profile varies, as a share of `level`. Rolled and
            worn steel is streaked along its length; snow, glare and noise are not.
        darkest: (blocks,), about the darkest grey in view.
    """

    def __init__(self, strip: Array, columns: Columns, unit: float) -> None:
        self.pixels, self.unit = strip[:, columns.left : columns.right], unit
        self.step = max(1, round(unit / TRACKS_PER_HEAD))
        self.block = min(max(2, round(unit / BLOCKS_PER_HEAD)), len(strip))
        self.tracks = cv2.transpose(self.pixels)[:: self.step]
        first = min(round((columns.start - columns.left) / self.step), len(self.tracks) - 1)
        stop = max(first + 1, round((columns.stop - columns.left) / self.step))
        self.core = slice(first, min(stop, len(self.tracks)))

        whole = np.ascontiguousarray(self.tracks[:, : len(strip) // self.block * self.block])
        self.profiles = self._block_means(whole)
        self.details = self._block_means(fine_detail(whole))
        self.level = column_means(self.profiles[self.core])
        self.detail = column_means(self.details[self.core])
        self.view_detail = column_means(self.details)
        self.grain = column_means(np.abs(self.profiles[self.core] - self.level)) / (self.level + 1)
        self.darkest = self._block_means(whole.min(0, keepdims=True))[0]

    def blocks(self, head_widths: float) -> int:
        """How many blocks are this long, or all of them if they are fewer."""
        return min(max(1, round(head_widths * self.unit / self.block)), len(self.level))

    def lines(self, first_block: int, stop_block: int) -> tuple[int, int]:
        """The lines of these blocks. Those that are left over go with the last."""
        last = stop_block >= len(self.level)
        return first_block * self.block, len(self.pixels) if last else stop_block * self.block

    def columns(self, tracks: slice) -> slice:
        """The columns of `pixels` from the first of these tracks to the last."""
        return slice(tracks.start * self.step, (tracks.stop - 1) * self.step + 1)

    def under(self, patches: list[Patch]) -> Array:
        """Which blocks these patches touch."""
        touched = np.zeros(len(self.level), bool)
        for patch in patches:
            touched[patch.top // self.block : -(-patch.bottom // self.block)] = True
        return touched

    def _block_means(self, tracks: Array) -> Array:
        in_blocks = tracks.astype(np.float32).reshape(-1, self.block)
        return np.asarray(in_blocks @ _mean_weights(self.block)).reshape(len(tracks), -1)


def fine_detail(image: Array) -> Array:
    """How far each pixel is from the mean of those a little to its left and right."""
    lag = DETAIL_LAG
    padded = cv2.copyMakeBorder(image, 0, 0, lag, lag, cv2.BORDER_REFLECT_101)
    around = cv2.addWeighted(padded[:, : -2 * lag], 0.5, padded[:, 2 * lag :], 0.5, 0)
    return cv2.absdiff(image, around)


def column_means(values: Array) -> Array:
    """As `values.mean(0)`, which takes several times as long on arrays this small."""
    return np.asarray(_mean_weights(len(values)) @ values)


@cache
def _mean_weights(count: int) -> Array:
    return np.full(count, 1 / count, np.float32)


def quantile(values: Array, share: float) -> float:
    """The value of nearest rank. `np.quantile` would cost more than all the checks."""
    ranked = values.copy()
    ranked.sort()
    return float(ranked[int(share * len(ranked))])


def runs(flags: Array, least: int = 1) -> list[tuple[int, int]]:
    """The start and stop of each run of at least `least` true values."""
    if np.count_nonzero(flags) < least:
        return []
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    return [(start, stop) for start, stop in edges.tolist() if stop - start >= least]
