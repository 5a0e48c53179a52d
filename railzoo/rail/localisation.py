"""Find the rail head: the bright band that runs the whole length of a frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.core.errors import NotInspectable

STRIP_ASPECT = 3  # a picture this many times as long as wide shows which way the rail runs
HEAD_ONLY_WIDTH_PX = 512  # such a picture, if no wider than this, is the head alone
COLUMNS, BLOCKS, ROWS_PER_BLOCK = 128, 16, 4  # of the thumbnail that is searched
EDGE_LEVEL = 0.35  # of the way from the track bed's brightness to the head's
MIN_CONTRAST = 0.12  # as a share of the head's brightness, after the square root
MAX_ROUGHNESS = 0.3  # change from row to row on the head, as a share of its brightness
MIN_WIDTH = 0.02  # of the frame
MIN_GREY = 6  # a dimmer band is a streak in an unlit track bed
STEADINESS = {10: 0.98, 30: 0.75}  # the least, by grey level: a dim band must prove more
# So must a band that is wider than this share of the frame, or at its edge, as a wall or sky is.
USUAL_WIDTH, ODD_STEADINESS = 0.26, 0.95


@dataclass(frozen=True)
class Rail:
    """The head's edges, as shares of the frame's extent across the rail."""

    start: float
    stop: float
    sideways: bool = False

    @property
    def centre(self) -> float:
        return (self.start + self.stop) / 2


def lies_sideways(size: tuple[int, int]) -> bool:
    """Whether a picture of the head alone shows it running from side to side."""
    return size[0] >= STRIP_ASPECT * size[1]


def find_rail(grey: Array, size: tuple[int, int]) -> Rail:
    """Find the head in `grey`, a picture of `size` pixels that may have been shrunk since."""
    if max(size) >= STRIP_ASPECT * min(size) and min(size) <= HEAD_ONLY_WIDTH_PX:
        # A short, wide line-scan frame has the same shape as a head that lies sideways.
        upright, clarity = _band(grey) if lies_sideways(size) else (None, 0.0)
        if upright and clarity > 0.5 and min(size) <= 2 * size[0] * (upright.stop - upright.start):
            return upright
        return Rail(0.0, 1.0, lies_sideways(size))
    upright, clarity = _band(grey)
    if upright and clarity > 0.5:
        return upright
    # Sleepers are bright bands too, but they come in numbers, so none of them stands clear.
    turned, turned_clarity = _band(grey.T)
    if turned and turned_clarity > 0.5 and turned.start > 0 and turned.stop < 1:
        return Rail(turned.start, turned.stop, sideways=True)
    if upright:
        return upright
    raise NotInspectable("no rail", "no smooth, bright band runs the length of the frame")


def _band(grey: Array) -> tuple[Rail | None, float]:
    """The best upright band, and how far it stands above the next best, from 0 to 1."""
    rows = grey[np.linspace(0, len(grey) - 1, BLOCKS * ROWS_PER_BLOCK).astype(int)]
    lines = cv2.resize(rows.astype(np.float32), (COLUMNS, len(rows)), interpolation=cv2.INTER_AREA)
    blocks = cv2.resize(lines, (COLUMNS, BLOCKS), interpolation=cv2.INTER_AREA)
    # A low quantile along the rail forgets sleepers, stones and glare. The root keeps the
    # dim shoulders of a head together with its polished running band.
    profile = np.sqrt(np.sort(blocks, axis=0)[BLOCKS // 3])
    smooth = cv2.blur(profile[None], (5, 1))[0]
    peak = int(smooth.argmax())
    beds = [np.sort(side)[len(side) // 3] for side in (profile[:peak], profile[peak:]) if len(side)]
    bed = float(
        beds[0] if peak > COLUMNS * 0.8 else beds[-1] if peak < COLUMNS * 0.2 else max(beds)
    )
    rise = float(smooth[peak]) - bed
    if rise < max(MIN_CONTRAST * smooth[peak], 0.3) or smooth[peak] ** 2 < MIN_GREY:
        return None, 0.0
    low = np.flatnonzero(smooth < bed + EDGE_LEVEL * rise)
    start = int(low[low < peak].max(initial=-1)) + 1
    stop = int(low[low > peak].min(initial=COLUMNS))
    head = lines[:, start:stop]
    roughness = np.abs(head[1:] - head[:-1]).mean() / head.mean()
    if stop - start < MIN_WIDTH * COLUMNS or roughness > MAX_ROUGHNESS:
        return None, 0.0
    around = slice(max(0, start - (stop - start) // 2), stop + (stop - start) // 2)
    least = np.interp(smooth[peak] ** 2, list(STEADINESS), list(STEADINESS.values()))
    if stop - start > USUAL_WIDTH * COLUMNS or start == 0 or stop == COLUMNS:
        least = max(least, ODD_STEADINESS)
    if _steadiness(np.sqrt(blocks[:, around]), profile[around]) < least:
        return None, 0.0
    rival = max(smooth[:start].max(initial=bed), smooth[stop:].max(initial=bed))
    return Rail(start / COLUMNS, stop / COLUMNS), float(smooth[peak] - rival) / rise


def _steadiness(blocks: Array, profile: Array) -> float:
    """A rail looks the same all along: the correlation with `profile` of a third of the blocks."""
    blocks, profile = blocks - blocks.mean(1, keepdims=True), profile - profile.mean()
    sizes = np.sqrt((blocks**2).sum(1) * (profile @ profile))
    return float(np.sort(blocks @ profile / (sizes + 1e-6))[-(BLOCKS // 3)])
