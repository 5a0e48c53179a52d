"""Find the bands that cross the whole head, and measure what tells a break from a joint."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.rail.quality.appearance import SOUND

MIN_SPAN = 0.88  # of the columns that are surely on the head
MAX_CLIMB = 7  # lines, from one traced column to the next but one
JOINT_GAP, DIPPED_GAP = 0.16, 0.32  # head widths: the most, and with the shade on dipped rail ends
JOINT_STRAY = (0.55, 0.95), (0.014, 0.002)  # the most, by how alike its edges' steps are
CROOKED = 0.0112  # head widths: a blunt band that strays less is a worn joint or a weld
BRIGHT_GAP = 0.4  # head widths: a longer bright band is glare or snow, not fresh metal
JOINT_SKEW = 0.04  # lines for each column
EVEN = 0.78  # a crack is about as wide all along
PLAIN_HEAD = 0.04  # the spread of a head's profile, as a share of its grey, that is only noise
GREY = 0.3  # the least shade of a band that may be only a shadow
NEIGHBOURS = np.ones((3, 3), np.uint8)


class Crossing(NamedTuple):
    """A band that is not steel, from one side of the head to the other."""

    top: int
    bottom: int
    gap: float  # its usual length along the rail, in head widths
    evenness: float  # its length where it is short, as a share of `gap`
    reach: float  # the share of all lit columns that it crosses
    shade: float  # inside it, where steel is 1
    roughness: float  # how much that shade varies, as a share of it
    steps: list[float]  # in shade, at each of its edges that is in the picture
    stray: float  # of its straighter edge from a line at right angles to the rail, in head widths
    streaks: float = 1.0  # how much of the head's profile shows in it: all, in a shadow

    @property
    def square(self) -> bool:
        """Whether it could have been sawn. A battered rail end is softer, and less straight."""
        return bool(self.stray <= np.interp(min(self.steps) / max(*self.steps, 0.1), *JOINT_STRAY))

    @property
    def is_joint(self) -> bool:
        """Only a narrow, straight, square gap is."""
        dipped = self.gap <= DIPPED_GAP and min(self.steps) < 0.7 * abs(1 - self.shade)
        return self.square and (self.gap <= JOINT_GAP or dipped)

    @property
    def severs(self) -> bool:
        """Whether the steel ends sharply at it, right across. A squat or a weld tapers off."""
        sharpness = min(self.steps) / min(max(abs(1 - self.shade), 0.4), 0.8)
        if self.reach >= 0.99 and sharpness >= 0.95:
            return True
        if self.gap > DIPPED_GAP:
            return sharpness >= 0.5
        regular = self.evenness >= EVEN
        return regular and sharpness >= (0.7 if self.reach >= 0.9 else 0.9)

    @property
    def is_cut(self) -> bool:
        """Whether a band that is only grey has two edges as sharp as a cut, and an even length."""
        sharp = len(self.steps) == 2 and min(self.steps) >= 0.7 * abs(1 - self.shade)
        return sharp and self.evenness >= 0.6

    @property
    def is_damage(self) -> bool:
        """Whether, if it does not sever the head, it is still too sharp and wide to be a stain."""
        crooked = self.stray > CROOKED or self.gap > DIPPED_GAP
        return self.shade < 1 and crooked and self.reach >= 0.7 and min(self.steps) >= 0.25

    @property
    def is_fresh_metal(self) -> bool:
        """Whether a bright band is a fracture's face, and not the shine on a weld or a joint."""
        regular = self.evenness >= (0.6 if min(self.steps) > 0.8 else EVEN)
        clean = self.severs and regular and len(self.steps) == 2
        torn = self.stray > CROOKED or (self.gap > JOINT_GAP and self.roughness > 0.12)
        return clean and torn and self.gap <= BRIGHT_GAP


def may_be_crossed(unlike: Array) -> bool:
    """Whether a path of set pixels joins the sides of (tracks, lines). Far cheaper than labels."""
    margin = len(unlike) // 10
    middle = unlike[margin : len(unlike) - margin].view(np.uint8)
    bridged = cv2.dilate(middle, np.ones((2, 7), np.uint8))
    bridged[0] = 1
    _, _, _, (_, _, _, reached) = cv2.floodFill(bridged, None, (0, 0), (2,), flags=8)
    return bool(reached == len(bridged))


def find_crossings(
    shade: Array,
    mask: Array,
    core: slice,
    unit: float,
    skew: float = 0.0,
    usual: Array | None = None,
) -> Iterator[Crossing]:
    """The bands of `mask` that cross the head.

    Args:
        shade: (lines, lit columns), each pixel against its column's usual grey, which is `SOUND`.
        mask: Which of those pixels are not steel.
        core: The columns that are surely on the head.
        unit: The head's width in pixels.
        skew: The slope that straightening a slanted rail gave to a square joint.
        usual: Each column's usual grey, if it is known.
    """
    bridged = cv2.dilate(mask.view(np.uint8), NEIGHBOURS)
    least = MIN_SPAN * (core.stop - core.start)
    for contour in cv2.findContours(bridged, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        _, top, width, height = cv2.boundingRect(contour)
        if width < least:
            continue
        part = np.zeros((height, mask.shape[1]), np.uint8)
        cv2.drawContours(part, [contour], 0, (1,), cv2.FILLED, offset=(0, -top))
        pixels = part.view(bool) & mask[top : top + height]
        crossed = pixels.any(0)
        if np.count_nonzero(crossed[core]) < least:
            continue
        columns, starts, stops = _band(pixels[:, core][:, ::2], unit)
        if 2 * len(columns) >= least:
            edges = 2 * columns + core.start, top + starts, top + stops
            if crossing := _measure(shade, *edges, float(crossed.mean()), unit, skew):
                if usual is not None and crossing.shade >= GREY:
                    crossing = crossing._replace(streaks=_streaks(shade, usual, *edges))
                yield crossing


def _band(pixels: Array, unit: float) -> tuple[Array, Array, Array]:
    """The columns in which a band is found, its first line in each, and the line after its last.

    It is traced from side to side, so that a streak or a spall that touches it is no part of it.
    """
    bridge = int(min(max(3, _median(pixels.sum(0)) / 3), unit / 3)) | 1  # over stones in a wide gap
    padded = cv2.copyMakeBorder(pixels.astype(np.uint8), bridge, bridge, 0, 0, cv2.BORDER_CONSTANT)
    closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((bridge, 1), np.uint8))
    path = _straightest_path(closed)
    columns = np.flatnonzero(closed[path, np.arange(len(path))])
    steel, lines = closed[:, columns] == 0, np.arange(len(closed))[:, None]
    starts = len(closed) - (steel & (lines < path[columns]))[::-1].argmax(0)
    stops = (steel & (lines > path[columns])).argmax(0)
    return columns, starts - bridge, stops - bridge


def _straightest_path(mask: Array) -> Array:
    """The line, in each column, of a path across `mask` that leaves it as seldom as it can."""
    counts = mask.sum(1)
    if counts.max() >= 0.95 * mask.shape[1]:
        return np.full(mask.shape[1], counts.argmax())
    costs = 1 - cv2.blur(mask.T.astype(np.float32), (3, 1)) / 10 - mask.T
    reach = np.ones((1, 2 * MAX_CLIMB + 1), np.uint8)
    for column in range(1, len(costs)):
        costs[column] += cv2.erode(costs[column - 1 : column], reach)[0]
    path = [int(costs[-1].argmin())]
    for cost in costs[-2::-1]:
        low = max(0, path[-1] - MAX_CLIMB)
        path.append(low + int(cost[low : path[-1] + MAX_CLIMB + 1].argmin()))
    return np.array(path[::-1])


def _measure(
    shade: Array,
    columns: Array,
    starts: Array,
    stops: Array,
    reach: float,
    unit: float,
    skew: float,
) -> Crossing | None:
    """None if the band has no edge in the picture."""
    gaps = stops - starts
    gap = _median(gaps)
    inside = shade[starts + gaps * np.arange(1, 8)[:, None] // 8, columns] / SOUND
    level = _median(inside.ravel())
    strays, steps = [], []
    for edge, outwards in ((starts, -1), (stops - 1, 1)):
        beyond = edge + 2 * outwards
        seen = (beyond >= 0) & (beyond < len(shade))
        if seen.mean() < 0.5:
            continue  # the frame's end, not the band's
        outer = shade[beyond[seen], columns[seen]] / SOUND
        inner = shade[edge - outwards * np.minimum(1, gaps // 3), columns][seen] / SOUND
        steps.append(_median(np.minimum(outer, 1.1) - inner if level < 1 else inner - outer))
        strays.append(_stray(columns[seen], edge[seen], skew))
    if not steps:
        return None
    ranked = np.sort(gaps)
    if (
        len(strays) == 2 and ranked[-1 - len(gaps) // 16] - ranked[len(gaps) // 16] <= 2
    ):  # parallel edges: no chip excuses a kink
        strays = [_stray(columns, (starts + stops) / 2, skew, 0.95)]
    elif len(strays) == 2:
        strays.append(_stray(columns, (starts + stops) / 2, skew))
    return Crossing(
        top=int(max(starts.min(), stops.min() - 2 * gap)),
        bottom=int(min(stops.max(), starts.max() + 2 * gap)),
        gap=gap / unit,
        evenness=float(ranked[len(gaps) // 10] + 2) / (gap + 2),
        reach=reach,
        shade=level,
        roughness=_median(np.abs(inside - level).ravel()) / max(level, 0.05),
        steps=steps,
        stray=max(min(strays) - 0.5, 0) / unit,  # half a pixel is rounding
    )


def _streaks(shade: Array, usual: Array, columns: Array, starts: Array, stops: Array) -> float:
    """The slope of a band's greys on the usual ones, each as a share of its mean."""
    inside = shade[starts + (stops - starts) * np.arange(1, 8)[:, None] // 8, columns]
    greys = (inside.mean(0) + 1) * usual[columns]
    here, elsewhere = (values / values.mean() - 1 for values in (greys, usual[columns]))
    # A head with no streaks gives no evidence against a shadow.
    prior = PLAIN_HEAD**2 * len(columns)
    return float((here @ elsewhere + prior) / (elsewhere @ elsewhere + prior))


def _stray(columns: Array, lines: Array, skew: float, share: float = 0.8) -> float:
    """How far this `share` of an edge lies from the nearest line that a joint could follow."""
    slopes = np.linspace(min(skew, 0) - JOINT_SKEW, max(skew, 0) + JOINT_SKEW, 9)
    offsets = np.sort(lines - slopes[:, None] * columns)
    most = int(share * (len(columns) - 1))
    return float((offsets[:, most:] - offsets[:, : len(columns) - most]).min() / 2)


def _median(values: Array) -> float:
    return float(np.sort(values)[len(values) // 2])
