"""Find long damage by its outline, whatever its shade: grey, or bright with fresh metal.

Wear leaves streaks of any grey too, but they fade in and out.
Where steel has come away, the outline is sharp, and ends abruptly.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.rail.quality.appearance import HEAD_DAMAGE
from railzoo.rail.quality.head import Patch, quantile
from railzoo.rail.quality.hollows import NEIGHBOURS, SHORTEST, SPALL_WIDTH, is_ruled
from railzoo.rail.quality.shades import HeadProfile

# Greys are natural logarithms here, so that a step is a ratio.
UNLIKE, FRESH = 0.4, 0.45  # from its own column's steel; and, if bright, above most of the head
FLOOR = 0.1  # of the head's grey, added so that noise in the dark makes no steps
SHARP = 0.42  # the least step over half of an outline
ABRUPT = 0.4  # the least share of its contrast that is lost at once at each end
EVEN = 0.6  # the least share of its usual width that it has all along
REACH, END_REACH = 2, 6  # pixels on each side of an edge, and of an end


def find_scars(profile: HeadProfile, clear: Array) -> Iterator[Patch]:
    """Scars among the `clear` blocks, in the view's pixels."""
    view, columns = profile.view, profile.view.columns(profile.whole)
    greys = cv2.blur(profile.greys[:, columns], (3, 3)).astype(np.float32)
    logs = cv2.log(greys / profile.typical + FLOOR)
    ranked = np.sort(logs[:: view.block], axis=0)
    dimmer, brighter = ranked[len(ranked) // 10], ranked[-1 - len(ranked) // 10]
    fresh = np.maximum(dimmer + UNLIKE, quantile(dimmer, 0.6) + FRESH)
    kinds = (
        (-1, -brighter, logs < brighter - UNLIKE, 0),
        (1, dimmer, logs > fresh, SPALL_WIDTH * view.unit),  # a thin shine is wear
    )
    for sign, steel, unlike, least_width in kinds:
        for part, top, bottom in _even_parts(unlike, SHORTEST * view.unit, least_width):
            heights = sign * logs  # in which either kind is a ridge
            seen = clear[top // view.block : bottom // view.block].mean() > 0.9
            if seen and _ends_abruptly(heights, steel, part, top, bottom):
                left, _, width, _ = cv2.boundingRect(part.view(np.uint8))
                if _edge_step(heights, part) >= SHARP and not is_ruled(part):
                    left += columns.start
                    yield Patch(HEAD_DAMAGE, left, top, left + width, bottom)


def _even_parts(mask: Array, shortest: float, narrowest: float) -> Iterator[tuple[Array, int, int]]:
    """The long parts of a mask that end within it, cut free of the streaks that they run into."""
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, NEIGHBOURS)
    for outline in cv2.findContours(opened, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        _, _, breadth, length = cv2.boundingRect(outline)
        if length < shortest or breadth < narrowest or length == len(mask):
            continue
        part = cv2.drawContours(np.zeros_like(opened), [outline], 0, (1,), cv2.FILLED).view(bool)
        widths = cv2.reduce(part.view(np.uint8), 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[:, 0]
        width = quantile(widths[widths > 0], 0.7)
        wide = widths >= max(EVEN * width, 1)
        (lines,) = wide.nonzero()
        top, bottom = int(lines[0]), int(lines[-1]) + 1
        inside = top >= END_REACH and bottom + END_REACH <= len(mask)
        if inside and width >= narrowest and len(lines) >= max(shortest, 0.8 * (bottom - top)):
            part[:top] = part[bottom:] = False
            yield part, top, bottom


def _ends_abruptly(heights: Array, steel: Array, part: Array, top: int, bottom: int) -> bool:
    """Whether it does so alone. At a joint, the head beside it changes too."""
    least = ABRUPT * quantile((heights - steel)[part], 0.5)
    for line, inwards in ((top, END_REACH), (bottom - 1, -END_REACH)):
        beyond = np.clip(line - 2 * inwards, 0, len(heights) - 1)  # its very tip was cut off
        steps, inside = heights[line + inwards] - heights[beyond], part[line + inwards]
        if inside.all() or steps[inside].mean() - quantile(np.abs(steps[~inside]), 0.5) < least:
            return False
    return True


def _edge_step(heights: Array, part: Array) -> float:
    """The median step across the rail at its two sides."""
    lines = np.flatnonzero(part.any(1))
    sides = np.array([part[lines].argmax(1), part.shape[1] - 1 - part[lines, ::-1].argmax(1)])
    left, right = (np.clip(sides + reach, 0, part.shape[1] - 1) for reach in (-REACH, REACH))
    return quantile(np.abs(heights[lines, right] - heights[lines, left]).ravel(), 0.5)
