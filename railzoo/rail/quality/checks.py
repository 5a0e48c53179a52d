"""Run the checks that need no network on a strip, and add what they find to its detections."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import cv2
import numpy as np

from railzoo.core.boxes import clip, transposed
from railzoo.core.detections import Array, Detections
from railzoo.io.images import ImageReader
from railzoo.rail.card import ModelCard
from railzoo.rail.quality.appearance import BREAK, END_UNIT, SCORES, Appearance
from railzoo.rail.quality.breaks import BedTest, Lines, find_breaks, find_displaced
from railzoo.rail.quality.head import HeadView, Patch, head_columns
from railzoo.rail.quality.hollows import find_hollows
from railzoo.rail.quality.scars import find_scars
from railzoo.rail.quality.screening import Screening, screen
from railzoo.rail.quality.shades import HeadProfile
from railzoo.rail.quality.visibility import CUT_OFF, Stretch, Visibility, disjoint, without
from railzoo.rail.strips import Strip

MAX_UNIT = 126  # pixels: a wider head is shrunk, to save time
# In head widths. Light and wear change along a long image, so it is judged in sections.
SECTION, SECTION_OVERLAP = 16, 1.5
ACROSS = 0.75  # head widths
LEAST_SIDE = 8  # pixels
SAME_THING = 0.35  # of a box's area
# The least, as shares of those on the BED_LINES nearby, if the camera still saw the track bed.
MIN_BED_SPREAD, MIN_BED_LIGHT, BED_LINES = 0.35, 0.6, 8


@dataclass(frozen=True)
class StripCheck:
    """What the checks found on one strip, in its frame's pixels."""

    blind: list[Stretch]
    damage: list[Patch]
    appearance: Appearance | None
    sideways: bool = False

    def amend(self, preds: Detections, classes: list[str], card: ModelCard) -> Detections:
        """The network's `preds` with the damage, breaks first. Labels are indices in `classes`.

        Damage replaces the dirt or joint that the network took it for, and a break replaces a
        plain defect too. Other damage is left out where the network is sure of a defect. No dirt
        or joint is reported where it touches a blind stretch, whose edge looks like a joint.
        """
        if self.blind and len(preds):
            preds = preds[~(_are_harmless(preds, classes, card) & self._unseen(preds))]
        added = []
        for patch in self.damage:
            shared, areas = _shared_areas(preds.xyxy, patch), preds.sizes.prod(1)
            harmless = _are_harmless(preds, classes, card)
            covers, within = shared >= SAME_THING * patch.area, shared >= SAME_THING * areas
            if patch.label == BREAK:
                preds = preds[~((harmless & (covers | within)) | (covers & within))]
            elif _is_explained(patch, shared[~harmless & (preds.scores >= card.threshold)]):
                continue
            else:
                preds = preds[~(harmless & covers)]
            score = SCORES[patch.label]
            added.append(Detections.of([patch[1:]], [classes.index(patch.label)], [score]))
        return Detections.join([*added, preds]) if added else preds

    def _unseen(self, preds: Detections) -> Array:
        lines = preds.centres[:, 0 if self.sideways else 1]
        halves = preds.sizes[:, 0 if self.sideways else 1] / 2
        touching = [(a <= lines + halves) & (lines - halves <= b) for _, a, b in self.blind]
        return np.any(touching, axis=0)


def _is_explained(patch: Patch, shared: Array) -> bool:
    """Whether defects that share these areas with it are all of it. A split is not its pieces."""
    sides = sorted((patch.right - patch.left, patch.bottom - patch.top))
    covered = shared.sum() if sides[1] < 2.5 * sides[0] else shared.max(initial=0)
    return bool(covered >= SAME_THING * patch.area)


def _are_harmless(preds: Detections, classes: list[str], card: ModelCard) -> Array:
    return np.array([classes[label] in card.not_defects for label in preds.labels], bool)


def check_strip(strip: Strip, unit: float, image: ImageReader, seen: Array) -> StripCheck:
    """Check a strip of `image` whose head is usually `unit` pixels wide.

    `seen` are the network's boxes in the frame. Any that lies across the head may be a break.
    """
    if strip.rail.is_cut_off:
        return StripCheck([Stretch(CUT_OFF, 0, strip.extent[1])], [], None, strip.rail.sideways)
    pixels, head, shrink = strip.pixels, strip.head, 1
    if unit > MAX_UNIT and len(pixels) > unit:
        shrink = round(unit / END_UNIT)
        pixels = cv2.resize(
            pixels, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA
        )
        head, unit = (head[0] // shrink, head[1] // shrink), unit / shrink
    line_px = shrink / strip.zoom[1]
    blind, patches, looks = [], [], []
    columns = head_columns(pixels, head, unit)
    if min(len(pixels), columns.stop - columns.start) < LEAST_SIDE:
        return StripCheck([Stretch("too small", 0, strip.extent[1])], [], None)
    across = _lines_across(strip, seen, unit * line_px, line_px)
    for top, bottom in _sections(len(pixels), unit):
        screening = screen(pixels[top:bottom], columns, unit, line_px)
        marks = [(a - top, b - top) for a, b in across if top <= a < bottom]
        for start, stop in marks:
            if not any(a < stop and start < b for a, b in screening.crossed):
                screening.crossed.append((start, stop))
        looks.append(screening.appearance)
        if screening.blind or screening.may_be_damaged:
            view = HeadView(pixels[top:bottom], columns, unit)
            bed_shows = partial(_bed_shows, image, strip, top, line_px)
            stretches, damage = _check_view(view, screening, _skew(strip), bed_shows)
            if marks and not damage:
                damage += find_displaced(view, marks)
            blind += [Stretch(cause, top + start, top + stop) for cause, start, stop in stretches]
            patches += [patch.moved(columns.left, top) for patch in damage]
    looks[0].last = looks[-1].last
    if not (blind or patches):
        return StripCheck([], [], looks[0])
    length = strip.extent[1]
    blind = [
        Stretch(cause, round(a * line_px), length if b == len(pixels) else round(b * line_px))
        for cause, a, b in disjoint(blind)
    ]
    damage = []
    for patch in _merged(patches):
        xyxy = clip(strip.to_frame(shrink * np.array([patch[1:]], float)), strip.frame_size)
        damage.append(Patch(patch.label, *xyxy[0].round().astype(int).tolist()))
    return StripCheck(blind, damage, looks[0], strip.rail.sideways)


def _check_view(
    view: HeadView, screening: Screening, skew: float, bed_shows: BedTest
) -> tuple[list[Stretch], list[Patch]]:
    """The careful checks that `screening` calls for."""
    visibility = Visibility(view) if screening.blind else None
    lit = visibility.lit if visibility else np.ones(len(view.level), bool)
    crossings, patches = [], []
    if screening.may_be_damaged and lit.any():
        profile = HeadProfile(view, lit)
        crossings = patches = (
            find_breaks(profile, screening.crossed, skew, bed_shows) if screening.crossed else []
        )
        if screening.hollow:
            patches = crossings + find_hollows(profile, lit & ~view.under(crossings))
        if screening.scarred and not patches:
            patches = list(find_scars(profile, lit))
    if not visibility:
        return [], patches
    if patches:
        visibility = Visibility(view, damaged=view.under(patches))
    blind = visibility.stretches()
    for patch in crossings:
        if patch.label == BREAK:  # a hole shows nothing either, but it was seen
            blind = without(blind, patch.top, patch.bottom, least=2 * view.block)
    return blind, patches


def _lines_across(strip: Strip, xyxy: Array, unit_px: float, line_px: float) -> list[Lines]:
    """The strip's lines under those of the frame's boxes that lie across the head."""
    upright = transposed(xyxy) if strip.rail.sideways else xyxy
    return [
        (int(top / line_px), int(bottom / line_px) + 1)
        for left, top, right, bottom in upright.tolist()
        if right - left >= max(ACROSS * unit_px, bottom - top)
    ]


def _sections(length: int, unit: float) -> list[tuple[int, int]]:
    count, overlap = max(1, round(length / (SECTION * unit))), round(SECTION_OVERLAP * unit / 2)
    ends = [length * number // count for number in range(count + 1)]
    return [(max(0, a - overlap), min(b + overlap, length)) for a, b in pairwise(ends)]


def _skew(strip: Strip) -> float:
    """The slope, in the strip, of a line that is square to a slanted rail."""
    if strip.rail.straight:
        return 0.0
    ends = strip.to_frame(
        np.array([[0, 0, 1, 1], [0, len(strip.pixels), 1, len(strip.pixels) + 1]])
    )
    across, along = (ends[1] - ends[0])[[1, 0] if strip.rail.sideways else [0, 1]]
    return float(-across / along)


def _bed_shows(
    image: ImageReader, strip: Strip, offset: int, line_px: float, top: int, bottom: int
) -> bool:
    """Whether the frame beside the rail looks on these lines as it does on the others."""
    if strip.rail.stop - strip.rail.start > 0.5:
        return False
    shrink = 8 if min(image.size) >= 1024 else 2
    grey = image.grey(shrink).T if strip.rail.sideways else image.grey(shrink)
    across = (np.arange(grey.shape[1]) + 0.5) / grey.shape[1]
    bed = grey[:, np.abs(across - strip.rail.centre) > 0.9 * (strip.rail.stop - strip.rail.start)]
    first, last = (round((offset + line) * line_px / shrink) for line in (top, bottom))
    before, after = bed[max(0, first - BED_LINES) : first], bed[last : last + BED_LINES]
    parts = bed[first + 1 : last - 1], np.concatenate([before, after])
    if not all(part.size for part in parts):
        return False
    # Means of many lines, in which the sensor's noise no longer passes for a track bed.
    here, nearby = (cv2.blur(part.mean(0, keepdims=True), (5, 1)) for part in parts)
    light = (here.mean() + 1) / (nearby.mean() + 1)
    return bool(
        here.std() > MIN_BED_SPREAD * nearby.std() and MIN_BED_LIGHT < light < 1 / MIN_BED_LIGHT
    )


def _merged(patches: list[Patch]) -> list[Patch]:
    """One patch for those that overlap, and breaks first."""
    merged: list[Patch] = []
    for patch in sorted(patches, key=lambda patch: (patch.label != BREAK, patch.top)):
        for index, known in enumerate(merged):
            if known.label == patch.label and _shared_areas(np.array([known[1:]]), patch)[0]:
                corners = np.array([known[1:], patch[1:]])
                merged[index] = Patch(patch.label, *corners[:, :2].min(0), *corners[:, 2:].max(0))
                break
        else:
            merged.append(patch)
    return merged


def _shared_areas(xyxy: Array, patch: Patch) -> Array:
    sides = np.minimum(xyxy[:, 2:], patch[3:]) - np.maximum(xyxy[:, :2], patch[1:3])
    return np.asarray(sides.clip(0).prod(1))
