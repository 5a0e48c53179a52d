"""Frames, and stretches of rail, in which a defect could not have been seen.

A stretch is blind if it is unlike any steel, or unlike the rest of its own frame. Both are judged
by ratios, so neither depends on the camera's gain or black level.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.core.errors import NotInspectable
from railzoo.io.images import BLACK, WHITE
from railzoo.rail.quality.head import HeadView, column_means, fine_detail, quantile, runs

DARK, GLARE, COVERED, NOISE = "too dark", "glare", "covered", "noise"
NO_DETAIL, LOW_CONTRAST, LOST = "no detail", "low contrast", "lost lines"
CUT_OFF = "head cut off"

# Detail in grey levels, of which rounding alone leaves about 0.3: of a block, and of a whole frame.
ROUNDING_DETAIL, LEAST_FRAME_DETAIL = 0.42, 0.7
MAX_VEIL = 0.6  # the darkest grey in view, as a share of the head's. On real track it is under 0.35
AMPLE_CONTRAST = 64  # a head that stands out by a quarter of the range is not in haze
MIN_GRAIN, MIN_PERSISTENCE = 0.035, 0.55  # steel has streaks: strong ones, or at least long ones
NOISE_RANGE = 2.5  # times its detail: how much the profile of a block of pure noise may vary
NEAR_WHITE = 170  # a head with no grain is taken for snow only in the top third of the range
# As shares of the frame's own: the least light, detail and contrast, and the most light.
MIN_LIGHT, MIN_DETAIL, MIN_CONTRAST, MAX_LIGHT = 0.25, 0.33, 0.4, 1.7
LEAST_SHARES = np.array([MIN_LIGHT, MIN_CONTRAST, MIN_DETAIL, MIN_DETAIL], np.float32)[:, None]
MIN_CLEAR = 0.08  # of a frame: with less, there is nothing to judge it against
SHORTEST, SOFT = 0.2, 0.5  # head widths: of a blind stretch, and of one that is only soft
VIDEO_WHITE = 232  # the least grey at which a camera clips
CLIPPED_SHARE, FLARED_SHARE = 0.9, 0.3  # of the head's width

Span = tuple[str, int, int]  # a cause, and the first and last of its blocks or lines
BlockTest = tuple[str, Array, int]  # a cause, which blocks fail, and how many on end must


class Stretch(NamedTuple):
    cause: str
    start: int
    stop: int


def require_exposed(grey: Array) -> None:
    """Raise `NotInspectable` for a frame that is all one grey, before a rail is looked for."""
    rows = grey[:: max(1, len(grey) // 64)]
    darkest, brightest = int(rows.min()), int(rows.max())
    if brightest <= BLACK:
        raise NotInspectable(DARK, "the frame is black")
    if darkest >= WHITE:
        raise NotInspectable(GLARE, "the frame is blown out")
    if brightest - darkest <= 1 and int(grey.max()) - int(grey.min()) <= 1:
        raise NotInspectable("no rail", "the frame is blank")


class Visibility:
    """Which of a view's blocks could have shown a defect.

    Attributes:
        clear: (blocks,), those that could.
        lit: (blocks,), those and the ones that are only soft, in which a hole still shows.
    """

    def __init__(self, view: HeadView, damaged: Array | None = None) -> None:
        """`damaged` blocks are no measure of the others, nor blind for being unlike them."""
        self.view, self.clear = view, np.ones(len(view.level), bool)
        self._spans = _marked(_unlike_steel(view), self.clear)
        if self.clear.any() and any(span[0] in (GLARE, COVERED) for span in self._spans):
            brighter = view.level > MAX_LIGHT * quantile(view.level[self.clear], 0.15)
            self._spans += _marked([(COVERED, brighter & self.clear, 1)], self.clear)  # more of it
        if np.count_nonzero(self.clear) < max(view.blocks(SOFT), MIN_CLEAR * len(self.clear)):
            cause: str | None = _longest(self._spans)[0]
        else:
            cause = _frame_unlike_steel(view, self.clear)
        if cause:
            self._spans, self.clear[:] = [(cause, 0, len(self.clear))], False
        self.lit = self.clear.copy()
        usual = self.clear if damaged is None else self.clear & ~damaged
        if usual.any() and (tests := _unlike_the_frame(view, usual)):
            tests = [(cause, fails & usual, least) for cause, fails, least in tests]
            _marked([test for test in tests if test[0] != NO_DETAIL], self.lit)
            self._spans += _marked(tests, self.clear)

    def stretches(self) -> list[Stretch]:
        """The blind stretches, in the view's lines."""
        view = self.view
        stretches = [
            Stretch(_named(view, cause, start, stop), *_exact_lines(view, start, stop))
            for cause, start, stop in _joined(self._spans, view.blocks(SOFT))
        ]
        return disjoint([*stretches, *_lost_lines(view)])


def _unlike_steel(view: HeadView) -> list[BlockTest]:
    shortest, soft = view.blocks(SHORTEST), view.blocks(SOFT)
    veiled = view.level - view.darkest <= np.minimum((1 - MAX_VEIL) * view.level, AMPLE_CONTRAST)
    tests = [
        (LOW_CONTRAST, veiled, shortest),
        (NO_DETAIL, np.maximum(view.detail, view.view_detail) < ROUNDING_DETAIL, soft),
    ]
    core = view.profiles[view.core]
    if core.max() <= NEAR_WHITE:
        return tests
    bright, white = view.level > NEAR_WHITE, core >= core.max() * WHITE / 255
    clipped = column_means(white) >= CLIPPED_SHARE
    # A running band may clip all along. Glare whitens tracks that are grey elsewhere.
    flared = white & (core > MAX_LIGHT * np.sort(core)[:, [core.shape[1] // 10]])
    if core.max() >= VIDEO_WHITE:
        tests.append((GLARE, column_means(flared) >= FLARED_SHARE, soft))
    snowy = bright & (view.grain < MIN_GRAIN)
    if np.count_nonzero(snowy) >= soft:
        snowy &= _persistence(core, view.blocks(SHORTEST)) < MIN_PERSISTENCE
    return [(GLARE, bright & clipped, shortest), (COVERED, snowy, soft), *tests]


def _persistence(profiles: Array, lag: int) -> Array:
    """For each block, about how well its profile correlates with those `lag` blocks away."""
    shapes = profiles - column_means(profiles)
    shapes /= np.sqrt(column_means(shapes**2)) + 0.1
    if shapes.shape[1] <= lag:
        return np.ones(shapes.shape[1])
    alike = column_means(shapes[:, lag:] * shapes[:, :-lag])
    centred = np.pad(alike, (lag // 2, lag - lag // 2), "edge")
    return np.asarray(cv2.medianBlur(centred[None], 5)[0])


def _unlike_the_frame(view: HeadView, usual: Array) -> list[BlockTest]:
    light = view.level + 1
    figures = np.array([light, view.grain, view.detail / light, view.view_detail / light])
    ranked = np.sort(figures[:, usual])
    dark, flat, dull, _ = figures < ranked[:, -1 - ranked.shape[1] // 8, None] * LEAST_SHARES
    noise = np.ptp(view.profiles, axis=0) < NOISE_RANGE * view.view_detail
    if not (dark | flat | dull | noise).any():
        return []
    noise &= flat | (view.view_detail > 1.5 * quantile(view.view_detail[usual], 0.25))
    covered = flat & (view.grain < MIN_GRAIN) & (light > MAX_LIGHT * quantile(light[usual], 0.15))
    veil = view.darkest / light
    hazy = flat & (veil > max(quantile(veil[usual], 0.15) + 0.3, 0.75 * MAX_VEIL))
    hazy &= light - view.darkest < AMPLE_CONTRAST
    steel = usual & ~(noise | covered | hazy)
    # The ends of defects are sharper than any steel, and must not be a short frame's measure.
    lasting = [cv2.medianBlur(figure[None], 5)[0] for figure in figures]
    best = [quantile(figure[steel if steel.any() else usual], 0.85) for figure in lasting]
    dark, _, dull, dull_view = figures < np.array(best)[:, None] * LEAST_SHARES
    shortest = view.blocks(SHORTEST)
    return [
        (NOISE, noise, shortest),
        (COVERED, covered, shortest),
        (LOW_CONTRAST, hazy, shortest),
        (DARK, dark, shortest),
        (NO_DETAIL, dull & dull_view, view.blocks(SOFT)),
    ]


def _marked(tests: list[BlockTest], clear: Array) -> list[Span]:
    """The long enough runs of blocks that fail each test. They are taken out of `clear`."""
    spans = [(cause, *run) for cause, fails, least in tests for run in runs(fails, least)]
    for _, start, stop in spans:
        clear[start:stop] = False
    return spans


def without(stretches: list[Stretch], top: int, bottom: int, least: float) -> list[Stretch]:
    """The stretches less these lines, and less any scrap under `least` that this leaves."""
    kept = []
    for cause, start, stop in stretches:
        if stop <= top or start >= bottom:
            kept.append(Stretch(cause, start, stop))
        else:
            scraps = (start, top), (bottom, stop)
            kept += [Stretch(cause, a, b) for a, b in scraps if b - a >= least]
    return kept


def disjoint(stretches: Iterable[Stretch]) -> list[Stretch]:
    """The same lines in order, with stretches that touch joined under the longer one's cause."""
    return [Stretch(*span) for span in _joined(stretches, 0)]


def _joined(spans: Iterable[Span], gap: int) -> list[Span]:
    groups: list[list[Span]] = []
    for span in sorted(spans, key=lambda span: span[1]):
        if groups and span[1] <= max(stop for *_, stop in groups[-1]) + gap:
            groups[-1].append(span)
        else:
            groups.append([span])
    return [(_longest(group)[0], group[0][1], max(span[2] for span in group)) for group in groups]


def _longest(spans: list[Span]) -> Span:
    return max(spans, key=lambda span: span[2] - span[1])


def _frame_unlike_steel(view: HeadView, clear: Array) -> str | None:
    """Why even the best of the frame cannot be a sharp picture of a moving rail, if it cannot."""
    detail = quantile(np.maximum(view.detail, view.view_detail)[clear], 0.75)
    if detail < LEAST_FRAME_DETAIL:
        return NO_DETAIL
    profile = column_means(view.profiles.T)
    if profile.max() - profile.min() < 2 * detail:
        return NOISE
    if detail > 0.02 * profile[view.core].max():
        return None
    # Smear, or a stalled line, under the sensor's own noise: sharp across the rail, but not along.
    head, lag = view.pixels[:, view.columns(view.core)], view.block * 3 // 2
    if len(head) < 4 * lag or _in_most_columns(fine_detail(head)) < 3 * detail:
        return None
    near, far = (_in_most_columns(cv2.absdiff(head[step:], head[:-step])) for step in (2, lag))
    return None if 0.45 * far < near < 0.92 * far else NO_DETAIL


def _in_most_columns(image: Array) -> float:
    """The median of the columns' means, which a split down a few of them does not raise."""
    return quantile(cv2.reduce(image, 0, cv2.REDUCE_AVG, dtype=cv2.CV_32F)[0], 0.4)


def _named(view: HeadView, cause: str, start: int, stop: int) -> str:
    """The plainest cause of a stretch of blocks that several tests may have caught."""
    level, detail = (quantile(values[start:stop], 0.5) for values in (view.level, view.detail))
    if level < MIN_LIGHT * max(view.level.max(), NEAR_WHITE / 2):
        return DARK
    if cause in (LOW_CONTRAST, COVERED) and quantile(view.grain[start:stop], 0.5) < MIN_GRAIN / 2:
        if level > NEAR_WHITE:
            return COVERED if detail > 0.1 else GLARE
        return NOISE if detail > 0.1 else LOST
    return cause


def _exact_lines(view: HeadView, start: int, stop: int) -> tuple[int, int]:
    """The lines of these blocks: out to a step in brightness nearby, or else a block further."""
    ends = []
    for line, outwards in zip(view.lines(start, stop), (-1, 1), strict=True):
        top = max(0, line - view.block - 1)
        near = view.tracks[view.core, top : line + view.block + 1].mean(0) + 1
        steps = np.abs(np.diff(np.log(near)))
        if line in (0, len(view.pixels)) or steps.max() < 0.15:
            ends.append(min(max(line + outwards * view.block, 0), len(view.pixels)))
        else:
            ends.append(top + 1 + int(np.flatnonzero(steps >= steps.max() / 2)[min(0, -outwards)]))
    return min(ends), max(ends)


def _lost_lines(view: HeadView) -> Iterator[Stretch]:
    """Even a few lines that are one grey from edge to edge. No joint is as even as that."""
    even = view.tracks.min(0) == view.tracks.max(0)
    for start, stop in runs(even, 2):
        cause = GLARE if view.pixels[start, 0] >= WHITE else LOST
        # In a shrunk strip, the line at each end is often lost in part.
        grey = view.pixels[start, 0]
        start, stop = (
            start - _is_paled(view, start - 1, -1, grey),
            stop + _is_paled(view, stop, 1, grey),
        )
        yield Stretch(cause, start, stop)


def _is_paled(view: HeadView, line: int, outwards: int, grey: int) -> bool:
    if not 0 <= line + outwards < len(view.pixels):
        return False
    near, far = np.abs(view.tracks[:, [line, line + outwards]].mean(0) - grey)
    return bool(near < 0.85 * far)
