"""Find upright heads without a network, as bright bands that run the whole length of a frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.rail.geometry import Rail

COLUMNS, BLOCKS, ROWS_PER_BLOCK = 128, 16, 4  # of the thumbnail that is searched
EDGE_LEVEL = 0.35  # of the way from the track bed's brightness to the head's
MIN_CONTRAST = 0.12  # as a share of the head's brightness, after the square root
MAX_ROUGHNESS = 0.3  # change from row to row on the head, as a share of its brightness
MIN_WIDTH = 0.02  # of the frame
MIN_GREY = 6  # a dimmer band is a streak in an unlit track bed
STEADINESS = {10: 0.98, 30: 0.75}  # the least, by grey level: a dim band must prove more
# So must a band that is wider than this share of the frame, or at its edge, as a wall or sky is.
USUAL_WIDTH, ODD_STEADINESS = 0.26, 0.95
MIN_APART, MIN_SECOND_WIDTH = 0.4, 0.5  # of a second head, in widths of the first
MAX_PLAIN_BED = 0.55  # of the head's brightness, after the square root
MAX_DRIFT = 0.2  # of a head's width, from one end of the frame to the other


@dataclass(frozen=True)
class Bands:
    """The heads from left to right. `plain`: they run straight, and all else is dark."""

    rails: list[Rail]
    plain: bool = False
    clarity: float = 0.0  # how far they stand above any other band, from 0 to 1


class _Profile:
    """A frame's brightness across the rail."""

    def __init__(self, grey: Array) -> None:
        rows = grey[np.linspace(0, len(grey) - 1, BLOCKS * ROWS_PER_BLOCK).astype(int)]
        self.lines = cv2.resize(
            rows.astype(np.float32), (COLUMNS, len(rows)), interpolation=cv2.INTER_AREA
        )
        # The root keeps the dim shoulders of a head together with its polished running band.
        self.blocks = np.sqrt(
            cv2.resize(self.lines, (COLUMNS, BLOCKS), interpolation=cv2.INTER_AREA)
        )
        self.ranked = np.sort(self.blocks, axis=0)
        self.low = self.ranked[BLOCKS // 3]  # it forgets sleepers, stones and glare
        self.smooth = cv2.blur(self.low[None], (5, 1))[0]

    def band_at(self, peak: int) -> tuple[int, int, float] | None:
        """The first and past-the-last column of a head around `peak`, and the bed's level."""
        top = float(self.smooth[peak])
        sides = (self.low[:peak], self.low[peak:])
        beds = [np.sort(side)[len(side) // 3] for side in sides if len(side)]
        inner = peak > COLUMNS * 0.7, peak < COLUMNS * 0.3  # the outer side may be mostly head
        bed = float(beds[0] if inner[0] else beds[-1] if inner[1] else max(beds))
        if top - bed < max(MIN_CONTRAST * top, 0.3) or top**2 < MIN_GREY:
            return None
        below = np.flatnonzero(self.smooth < bed + EDGE_LEVEL * (top - bed))
        start = int(below[below < peak].max(initial=-1)) + 1
        stop = int(below[below > peak].min(initial=COLUMNS))
        head = self.lines[:, start:stop]
        roughness = np.abs(head[1:] - head[:-1]).mean() / head.mean()
        if stop - start < MIN_WIDTH * COLUMNS or roughness > MAX_ROUGHNESS:
            return None
        least = float(np.interp(top**2, list(STEADINESS), list(STEADINESS.values())))
        if stop - start > USUAL_WIDTH * COLUMNS or start == 0 or stop == COLUMNS:
            least = max(least, ODD_STEADINESS)
        return (start, stop, bed) if self._steadiness(_around(start, stop)) >= least else None

    def drift(self, start: int, stop: int, bed: float) -> float:
        """How far a band's middle moves across the frame over its length, in its own widths."""
        lit = self.blocks[:, _around(start, stop)] > (bed + self.smooth[start:stop].max()) / 2
        widths = lit.sum(1)
        shown = widths > 0.6 * np.sort(widths)[-(BLOCKS // 3)]
        middles = lit[shown] @ np.arange(lit.shape[1]) / widths[shown]
        half = len(middles) // 2
        if not half:
            return np.inf
        moves = np.sort(middles[-half:] - middles[:half])
        return float(abs(moves[half // 2])) * BLOCKS / half / (stop - start)

    def _steadiness(self, columns: slice) -> float:
        """A rail looks the same all along: how a third of the blocks correlate with the profile."""
        blocks, profile = self.blocks[:, columns], self.low[columns]
        blocks, profile = blocks - blocks.mean(1, keepdims=True), profile - profile.mean()
        sizes = np.sqrt((blocks**2).sum(1) * (profile @ profile))
        return float(np.sort(blocks @ profile / (sizes + 1e-6))[-(BLOCKS // 3)])


def _around(start: int, stop: int, reach: float = 0.5) -> slice:
    margin = int(reach * (stop - start))
    return slice(max(0, start - margin), stop + margin)


def upright_bands(grey: Array) -> Bands:
    """The one or two bright, steady bands that run down `grey`."""
    profile = _Profile(grey)
    peak = int(profile.smooth.argmax())
    if not (first := profile.band_at(peak)):
        return Bands([])
    start, stop, bed = first
    bands, rise = [first], float(profile.smooth[peak]) - bed
    elsewhere = np.ones(COLUMNS, bool)
    elsewhere[_around(start, stop, MIN_APART)] = False
    rival = int((profile.smooth * elsewhere).argmax())
    if profile.smooth[rival] > bed + EDGE_LEVEL * rise and (second := profile.band_at(rival)):
        columns = slice(*second[:2])
        if elsewhere[columns].all() and second[1] - second[0] >= MIN_SECOND_WIDTH * (stop - start):
            bands.append(second)
            elsewhere[_around(*second[:2], MIN_APART)] = False
    brightest_bed = profile.ranked[-(BLOCKS // 4)][elsewhere].max(initial=0)
    return Bands(
        [Rail(start / COLUMNS, stop / COLUMNS) for start, stop, _ in sorted(bands)],
        brightest_bed < MAX_PLAIN_BED * profile.smooth[peak]
        and all(profile.drift(*band) < MAX_DRIFT for band in bands),
        float(profile.smooth[peak] - profile.smooth[elsewhere].max(initial=bed)) / rise,
    )
