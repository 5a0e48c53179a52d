"""The head's own profile, against which each of its pixels is judged."""

from functools import cached_property

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.rail.quality.appearance import SOUND
from railzoo.rail.quality.head import HeadView, quantile, runs

WELL_LIT = 0.7  # of the frame's brighter blocks: in a dimmer one, much of the head may be gone
MAX_BLACK = 0.15  # of the head's grey. A strip may show nothing that is truly black
LIT = 0.25  # of the head's brightest track: a dimmer one cannot show a hole
DARK_BED = 0.2  # of the same: beside such a bed, whatever is lit is head
DARK_RANGE = 0.54, 0.68  # the shade under which a pixel is not steel: on a rough head, a smooth one
BRIGHT = 1.45  # the shade over which it is not


class HeadProfile:
    """The usual grey across a view, taken from those of its `clear` blocks that look whole.

    Attributes:
        black: The view's darkest grey. All other greys here are counted from it.
        usual: (tracks,), the grey of each track.
        brighter: (tracks,), the same, even if four fifths of that track are damaged.
        core: The lit tracks that are surely on the head.
        whole: All lit tracks that may be on it.
        band: Those from the first to the last that is about as bright as most of the core.
        dim: The widest run of those on which fresh metal would stand out.
        typical, texture: The core's middle grey, and its detail as a share of that.
        dark: The shade under which a pixel is not steel.
    """

    def __init__(self, view: HeadView, clear: Array) -> None:
        level = quantile(view.level[clear], 0.87)
        self.view, self.blocks = view, clear & (view.level >= WELL_LIT * level)
        self.black = int(min(view.darkest.min(), MAX_BLACK * level))
        ranked = np.sort(view.profiles[:, self.blocks])
        ranks = [ranked.shape[1] // 2, int(0.86 * ranked.shape[1])]
        self.usual, self.brighter = np.maximum(ranked.T[ranks] - self.black, 1)
        peak = float(self.usual[view.core].max())
        self.core = _lit(self.usual, view.core, LIT * peak)
        dark_bed = min(self.brighter[0], self.brighter[-1]) < DARK_BED * peak
        around = slice(0, len(self.usual)) if dark_bed and _steady(ranked) else view.core
        lit = _lit(self.brighter, around, DARK_BED * peak)
        self.whole = slice(min(lit.start, self.core.start), max(lit.stop, self.core.stop))
        self.typical = quantile(self.usual[self.core], 0.5)
        self.band = _lit(self.usual, self.core, 0.9 * self.typical)
        self.texture = quantile(view.detail[self.blocks], 0.5) / self.typical
        self.dark = min(max(1 - 7 * self.texture, DARK_RANGE[0]), DARK_RANGE[1])
        dim = runs(self.usual[self.whole] * BRIGHT + self.black < min(1.8 * self.typical, 245))
        start, stop = max(dim, key=lambda run: run[1] - run[0], default=(0, 0))
        self.dim = slice(self.whole.start + start, self.whole.start + stop)

    def grey_at(self, shade: float, tracks: slice) -> Array:
        """The grey that is this shade on each of these tracks: (tracks, 1), uint8."""
        return np.asarray((shade * self.usual[tracks, None] + self.black).astype(np.uint8))

    @cached_property
    def greys(self) -> Array:
        """The whole view, counted from black: (lines, columns), uint8."""
        return less(self.view.pixels, self.black)

    def shade(self, lines: slice, tracks: slice) -> Array:
        """Every column of these lines as uint8, in which a column's usual grey is `SOUND`."""
        columns = self.view.columns(tracks)
        return cv2.convertScaleAbs(self.greys[lines, columns] * self._gains[columns])

    def may_be_filled(self, top: int, bottom: int) -> bool:
        """Whether the dim sides of the head are lighter on these lines, as if under a grey fill."""
        blocks = slice(top // self.view.block, bottom // self.view.block + 1)
        sides = self.view.profiles[[self.whole.start, self.whole.stop - 1], blocks] - self.black
        usual = self.usual[[self.whole.start, self.whole.stop - 1]]
        return bool(sides.size and (sides.max(1) > 1.15 * usual).all())

    def usual_columns(self, tracks: slice) -> Array:
        """The usual grey of each column that `shade` gives."""
        return np.asarray(SOUND / self._gains[self.view.columns(tracks)])

    @cached_property
    def _gains(self) -> Array:
        lines = np.flatnonzero(self.blocks) * self.view.block
        usual = np.sort(self.greys[lines], axis=0, kind="stable")[len(lines) // 2]
        return np.asarray(np.float32(SOUND) / np.maximum(usual, 1))


def less(image: Array, grey: int) -> Array:
    """A uint8 image with `grey` taken off, down to 0."""
    return np.asarray(np.maximum(image, grey) - grey)


def _steady(ranked: Array) -> bool:
    """Whether both margins of sorted (tracks, blocks) are free of lit stones and fasteners."""
    blocks = ranked.shape[1]
    swings = ranked[[0, -1], blocks - 1 - blocks // 16] - ranked[[0, -1], blocks // 4]
    return bool(swings.max() < DARK_BED * ranked[:, blocks // 2].max())


def _lit(profile: Array, tracks: slice, least: float) -> slice:
    (lit,) = (profile[tracks] >= least).nonzero()
    return slice(tracks.start + int(lit[0]), tracks.start + int(lit[-1]) + 1)
