"""A first look at a strip, cheap enough for every frame, that says which careful checks it needs.

Most rail is ordinary. The time here goes on the number of calls and not on their size, so each
one serves as many checks as it can. Every limit is looser than that of the check behind it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.rail.quality.appearance import END_COLUMNS, END_UNIT, SOUND, Appearance
from railzoo.rail.quality.head import Columns, quantile

SAMPLE = 12  # lines that give the usual profile
LIT = 0.25  # of the head's brightest column: a dimmer one cannot show a hole
DARK_RANGE = 0.54, 0.72  # the shade under which a pixel is not steel: on a rough head, a smooth one
BRIGHT, HOLLOW = 1.5, 0.4  # the shade over which it is not, and that which a hollow reaches
CROSSING, BRIGHT_CROSSING = 0.88, 0.38  # of the lit columns that are surely on the head
ABRUPT = 0.58  # the logarithm of the ratio of shades across the end of a scar
LENGTHWISE, EDGE_WANDER = 1.0, 0.16  # head widths
END_LENGTH, END_SPAN = 0.75, 0.25  # head widths kept of an end, if a part this wide reaches it
# As shares of the frame's usual: the least of its profile and detail, and the most light.
MIN_PROFILE, MIN_DETAIL, MAX_LIGHT = 0.45, 0.4, 1.6
PLAIN_DETAIL = 1.0, 0.012  # the least in a plainly sharp frame: in grey levels, and of its grey
PLAIN_CONTRAST, PLAIN_LEVEL = 0.5, 165  # the least, of its grey; and the most


class Screening(NamedTuple):
    appearance: Appearance
    blind: bool  # some of it may be
    crossed: list[tuple[int, int]]  # the lines on which something may cross the head
    hollow: bool  # something dark may run along it
    scarred: bool  # something long, dark or bright, starts or ends abruptly on it

    @property
    def may_be_damaged(self) -> bool:
        return bool(self.crossed) or self.hollow or self.scarred


def screen(strip: Array, columns: Columns, unit: float, line_px: float) -> Screening:
    """Screen a strip whose head is usually `unit` wide. A line of it is `line_px` of its frame."""
    left, right, start, stop = columns
    size = (right - left) // 2, len(strip) // 2
    even = strip[: 2 * size[1], left : left + 2 * size[0]]
    small = cv2.resize(even, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    core = slice((start - left) // 2, (stop - left) // 2)
    sample = small[:: max(1, len(small) // SAMPLE)].T.copy()
    sample.sort()
    usual = sample[:, sample.shape[1] * 2 // 3] + 1
    appearance, blind = _judge_light(small, usual, core, unit, line_px)

    greys, shoulder = usual.tolist(), (core.stop - core.start) // 6  # out to the head's edges
    least = LIT * max(greys[core])
    head = range(max(0, core.start - shoulder), min(core.stop + shoulder, len(greys)))
    lit = [column for column in head if greys[column] >= least]
    across = min(lit[-1] + 1, core.stop) - max(lit[0], core.start)
    # A split or spall as long as the frame is a valley in the usual profile. It may be beside what
    # was taken for the head, but only on a dark bed can that be told from the head's own shadow.
    banks = np.minimum(np.maximum.accumulate(usual), np.maximum.accumulate(usual[::-1])[::-1])
    valleys = (usual < HOLLOW * banks) & (banks > least)
    hollow = min(greys[0], greys[-1]) < least and np.count_nonzero(valleys) > unit / 16
    usual = np.where(valleys, banks, usual)[lit[0] : lit[-1] + 1]
    shade = small[:, lit[0] : lit[-1] + 1] / usual
    dark = min(max(0.85 - 4 * appearance.detail, DARK_RANGE[0]), DARK_RANGE[1])
    crossed, ends, long_parts = [], set(), []
    unlike = cv2.bitwise_not(cv2.inRange(shade, (dark,), (BRIGHT,)))
    for first, top, last, bottom in _large_parts(unlike):
        part, width = shade[top:bottom, first:last], last - first
        if _may_cross(part, dark, across):
            crossed.append((2 * top, 2 * bottom))
        if (first == 0 or last == len(usual)) and 2 * width < EDGE_WANDER * unit < len(part):
            continue
        if 2 * len(part) >= min(LENGTHWISE * unit, 1.8 * len(shade)):
            # A hairline split is paled by the halving, but no wear is so dark for so long.
            depth = 0.2 if 2 * len(part) < 4 * unit else 0.08
            darkest = part.min(1)
            hollow = hollow or quantile(darkest, 0.6) < max(HOLLOW, dark - depth)
            hollow = hollow or np.count_nonzero(darkest < HOLLOW / 2) > unit / 2
            long_parts.append((shade[:, first:last], top, bottom))
        if width >= END_SPAN * len(usual) and len(part) < 3 * width:
            ends |= {top, bottom}
    # The head beyond a joint often differs too, but that goes on to the end of the frame.
    inside = [part for part in long_parts if not crossed or 0 < part[1] < part[2] < len(shade)]
    scarred = any(_ends_abruptly(*part) for part in inside)
    scarred = scarred or (not crossed and _shines(sample[core], appearance.level, unit))
    pixels, count = strip[:, left + 2 * lit[0] : left + 2 * lit[-1] + 2], round(END_LENGTH * unit)
    inner, least = slice(len(usual) // 8, -(len(usual) // 8) or None), END_SPAN * len(usual) / 2
    if 0 in ends or np.count_nonzero(unlike[0, inner]) >= least:
        appearance.first = _end(pixels[:count], usual, unit)
    if len(shade) in ends or np.count_nonzero(unlike[-1, inner]) >= least:
        appearance.last = _end(pixels[-count:], usual, unit)
    return Screening(appearance, blind, crossed, bool(hollow), scarred)


def _judge_light(
    small: Array, usual: Array, core: slice, unit: float, line_px: float
) -> tuple[Appearance, bool]:
    """How the strip looks, and whether any of it may be blind."""
    greys = usual.tolist()
    weights = np.zeros((3, len(greys)), np.float32)
    weights[0] = usual - sum(greys) / len(greys)  # how much of the usual profile a line has
    weights[1, core] = 1 / len(greys[core])
    weights[2] = 1 / len(greys)
    figures: Array = np.empty((4, len(small) - 1), np.float32)
    np.matmul(weights[:2], small[1:].T, out=figures[:2])
    np.matmul(weights[1:], cv2.absdiff(small[1:], small[:-1]).T, out=figures[2:])
    flattest = float(np.abs(figures[0]).min())
    figures = cv2.blur(figures, (max(1, round(unit / 8)), 1))
    figures.sort()
    count = figures.shape[1]
    ranks = figures.take([0, count // 2, count * 7 // 8, -1], axis=1).tolist()
    profile, (_, level, _, brightest), detail, view_detail = ranks

    light = level + 1
    grain = (max(greys[core]) - min(greys[core])) / light
    contrast = light - min(greys)
    looks = level, contrast, detail[1] / light, view_detail[1] / light, grain, unit * line_px
    blind = (
        flattest < 1e-3 * profile[1]
        or profile[0] < MIN_PROFILE * profile[1]
        or brightest > min(MAX_LIGHT * level, PLAIN_LEVEL)
        or (detail[0] < MIN_DETAIL * detail[2] and view_detail[0] < MIN_DETAIL * view_detail[2])
        or detail[1] < max(PLAIN_DETAIL[0], PLAIN_DETAIL[1] * level)
        or contrast < PLAIN_CONTRAST * level
    )
    return Appearance(*(round(figure, 4) for figure in looks)), blind  # type: ignore[arg-type]


def _large_parts(mask: Array) -> Iterator[tuple[int, int, int, int]]:
    """The boxes of the larger connected parts of a mask of the head."""
    outline = 2 * END_SPAN * mask.shape[1] + 4
    # Pixels with two set neighbours: it bridges small gaps, and drops the many lone specks.
    _, mask = cv2.threshold(cv2.blur(mask, (3, 3)), 1.5 * 255 / 9, 255, cv2.THRESH_BINARY)
    for contour in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        if len(contour) >= outline:
            left, top, width, height = cv2.boundingRect(contour)
            yield left, top, left + width, top + height


def _may_cross(part: Array, dark: float, width: int) -> bool:
    if part.shape[1] < BRIGHT_CROSSING * width:
        return False
    if np.count_nonzero(part.min(0) < dark) >= CROSSING * width:
        return True
    return bool(np.count_nonzero(part.max(0) > 1.15 * BRIGHT) >= BRIGHT_CROSSING * width)


def _shines(sample: Array, level: float, unit: float) -> bool:
    """Whether columns of a sorted sample are bright so often that `usual` would hide it."""
    dim, bright = sample[:, 1], sample[:, sample.shape[1] * 2 // 3]
    return bool(np.count_nonzero(bright > BRIGHT * np.maximum(dim, 0.9 * level)) > unit / 16)


def _ends_abruptly(shade: Array, top: int, bottom: int) -> bool:
    """Whether some columns change sharply at each end of these lines that is in the picture."""
    ends = [end for end in (top + 1, bottom - 1) if 6 <= end <= len(shade) - 6]
    for end in ends:
        steps = np.log((shade[end : end + 6].sum(0) + 0.1) / (shade[end - 6 : end].sum(0) + 0.1))
        if np.abs(steps).max() < ABRUPT:
            return False
    return bool(ends)


def _end(lines: Array, usual: Array, unit: float) -> bytes:
    """The lines at an end of the frame, as a map of shade of a fixed width."""
    shade = cv2.convertScaleAbs(lines / usual.repeat(2), alpha=SOUND)
    return cv2.resize(shade, (END_COLUMNS, max(1, round(len(lines) * END_UNIT / unit)))).tobytes()
