"""Find splits and long spalls, with no network: dark or rough damage that runs along the head."""

from collections.abc import Iterator

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.rail.quality.appearance import HEAD_DAMAGE
from railzoo.rail.quality.head import Patch, quantile
from railzoo.rail.quality.shades import HeadProfile, less

Box = tuple[int, int, int, int]

SHORTEST = 1.0  # head widths. Shorter damage is the network's to find
SPLIT_WIDTH, HOLLOW_WIDTH = 0.14, 0.7  # head widths: the widest valley of each kind
LEAST_TRACKS, SPALL_WIDTH = 3, 0.13  # a suspect's least width; in head widths, a shallow spall's
SUSPECT = 0.55  # the most grey, as a share of its two sides or of the usual, that is looked into
# The most grey inside damage, on the same scale. Streaks of wear and reflections are dark too, but
# they are straight and as long as the frame: the more it is like one, the darker it must be.
HOLLOW, SHALLOW, STRAIGHT, DEEP = 0.42, 0.33, 0.25, 0.17
RAGGED_SPLIT, STEADY = 0.31, 0.43  # the latter along four fifths of a split
SHARP, BLUNT = (
    0.47,
    0.33,
)  # steps in grey at an edge: steel ends sharply, a stain or shadow does not
RAGGED = 0.012  # head widths by which an edge moves from one block to the next
PITTED, UNUSUAL = 0.095, 2.5  # the least bumps: as a share of the grey, and a multiple of the usual
NEIGHBOURS = np.ones((3, 3), np.uint8)


def find_hollows(profile: HeadProfile, clear: Array) -> list[Patch]:
    """Splits and long spalls among the `clear` blocks, in the view's pixels."""
    boxes = [*_splits(profile, clear), *_spalls(profile, clear)]
    return [Patch(HEAD_DAMAGE, *box) for box in boxes]


def _splits(profile: HeadProfile, clear: Array) -> Iterator[Box]:
    """Thin, dark lines. They are judged against their two sides, so they may fill the frame."""
    view, columns = profile.view, profile.view.columns(profile.whole)
    step = max(1, view.block // 2)
    lines = less(cv2.transpose(view.pixels[::step, columns]), profile.black)
    sides = _filled(lines, SPLIT_WIDTH * view.unit)
    limit = cv2.addWeighted(sides, 0.6, sides, 0, -0.1 * profile.typical)
    mask = cv2.compare(lines, limit, cv2.CMP_LT)
    shortest = SHORTEST * view.unit / step
    # Specks are everywhere on a worn head, but seldom several in a row.
    strands = cv2.erode(cv2.dilate(mask, np.ones((5, 1), np.uint8)), np.ones((1, 7), np.uint8))
    if np.count_nonzero(strands.max(0)) < min(shortest, len(view.level)) / 3:
        return
    for part, (left, top, right, bottom) in _long_parts(mask, shortest, 0.85):
        blocks = clear[
            min(top * step // view.block, len(clear) - 1) : -(-bottom * step // view.block)
        ]
        shades = np.where(part, lines / np.maximum(sides, 1), 1).min(0)[part.any(0)]
        depth, ragged = quantile(shades, 0.5), _raggedness(part) > RAGGED * view.unit
        # Wear is as grey as this only in spots, or out on the dim shoulders.
        lit = quantile(sides[part], 0.5) > 0.85 * profile.typical
        steady = lit and quantile(shades, 0.8) < STEADY and not is_ruled(part.T)
        if blocks.mean() > 0.5 and (steady or depth < (RAGGED_SPLIT if ragged else STRAIGHT)):
            yield columns.start + left, top * step, columns.start + right, bottom * step


def _spalls(profile: HeadProfile, clear: Array) -> Iterator[Box]:
    """Patches that are darker than their track usually is or than their two sides, or rougher."""
    view, tracks = profile.view, profile.whole
    greys = view.profiles[tracks] - profile.black
    usual = profile.brighter[tracks, None]
    sides = _filled(greys, HOLLOW_WIDTH * view.unit / view.step)
    expected = np.maximum(usual, sides)
    dark = (greys < SUSPECT * expected) & (expected > 0.35 * profile.typical) & clear
    shortest = view.blocks(SHORTEST)
    for part, box in _long_parts(_wide(dark), shortest, 0.85):
        if _is_hollow(profile, part, greys, expected):
            yield _in_pixels(profile, box)
    for _, box in _long_parts(_pitted(profile, greys, clear), shortest + 2, 0.95):
        yield _in_pixels(profile, box)


def _pitted(profile: HeadProfile, greys: Array, clear: Array) -> Array:
    """Where the grey of (tracks, blocks) jumps about far more than it does on most of the head."""
    changes = cv2.absdiff(greys, cv2.blur(greys, (3, 1))) * clear
    bumps = cv2.blur(changes, (5, 3)) / np.maximum(cv2.blur(greys, (5, 3)), 0.6 * profile.typical)
    if bumps.max() < PITTED:
        return np.zeros(greys.shape, np.uint8)
    core = slice(profile.core.start - profile.whole.start, profile.core.stop - profile.whole.start)
    pitted = np.zeros(greys.shape, bool)
    pitted[core] = bumps[core] > max(PITTED, UNUSUAL * quantile(bumps[core].ravel(), 0.3))
    return _wide(pitted)


def _is_hollow(profile: HeadProfile, part: Array, greys: Array, expected: Array) -> bool:
    """Whether a dark part of (tracks, blocks) has lost steel, and is not just worn or stained."""
    view, steel = profile.view, quantile(expected[part], 0.5)
    shade = quantile(greys[part], 0.5) / steel
    if shade > HOLLOW:
        return False
    blocks = np.flatnonzero(part.any(0))
    steps, moves = _edges(profile, part, blocks)
    sharpest, bluntest = max(steps) / steel, min(steps) / steel
    width = np.count_nonzero(part) / len(blocks) * view.step / view.unit
    if shade < DEEP and bluntest >= BLUNT and sharpest >= SHARP:
        return True
    ragged = [move > RAGGED * view.unit for move in moves]
    if all(ragged) and bluntest >= 1.2 * BLUNT and sharpest >= 1.3 * SHARP and shade < SHALLOW:
        return True
    if width < SPALL_WIDTH or steel < 0.5 * profile.typical:
        return False  # the head's own edge, wandering
    if bluntest >= 1.3 * SHARP and shade < STRAIGHT:
        return True
    least = SHARP if shade < SHALLOW else 1.4 * SHARP
    torn = ragged[int(np.argmax(steps))] and sharpest >= least
    if torn and (sharpest >= 2 * SHARP or (all(ragged) and bluntest >= BLUNT and shade < SHALLOW)):
        return True
    # A running band that wanders takes its light along with it, but a hollow loses the light.
    light = greys.sum(0)
    lost = quantile(light[profile.blocks], 0.86) - quantile(light[blocks], 0.5)
    if lost < 0.7 * (expected - greys)[part].sum() / len(blocks):
        return False
    return torn or (shade < 0.8 * DEEP and sharpest >= BLUNT)


def _edges(profile: HeadProfile, part: Array, blocks: Array) -> tuple[list[float], list[float]]:
    """For each side of a part: its usual step in grey, and how far it moves from block to block."""
    view = profile.view
    greys = cv2.blur(profile.greys, (3, 3))[blocks * view.block + view.block // 2].astype(np.int16)
    rises = np.pad(greys[:, 4:] - greys[:, :-4], ((0, 0), (2, 2)))
    first = profile.whole.start + part[:, blocks].argmax(0) - 1.5
    last = profile.whole.stop - part[::-1, blocks].argmax(0) + 0.5
    steps, moves = [], []
    for edge, rise in ((first, -rises), (last, rises)):
        near = np.abs(np.arange(rise.shape[1]) - view.step * edge[:, None]) <= 0.09 * view.unit
        steps.append(quantile((rise * near).max(1), 0.5))
        moves.append(float(np.abs(np.diff((rise * near).argmax(1))).clip(0, 2).mean()))
    return steps, moves


def _in_pixels(profile: HeadProfile, box: Box) -> Box:
    first, top, stop, bottom = box
    columns = profile.view.columns(slice(profile.whole.start + first, profile.whole.start + stop))
    top, bottom = profile.view.lines(top, bottom)
    return columns.start, top, columns.stop, bottom


def _wide(mask: Array) -> Array:
    """The middle of what is at least `LEAST_TRACKS` wide."""
    return cv2.erode(mask.view(np.uint8), np.ones((LEAST_TRACKS, 1), np.uint8), borderValue=(0,))


def _filled(tracks: Array, width: float) -> Array:
    """With each valley across (tracks, lines) that is narrower than `width` filled."""
    half = max(1, int(width) // 2)
    padded = cv2.copyMakeBorder(tracks, half, half, 0, 0, cv2.BORDER_CONSTANT)
    kernel = np.ones((2 * half + 1, 1), np.uint8)
    return cv2.morphologyEx(padded, cv2.MORPH_CLOSE, kernel)[half:-half]


def is_ruled(part: Array) -> bool:
    """Whether a part of (lines, columns) keeps its place, as a speck on a stalled line does."""
    firsts = part.argmax(1)[part.any(1)]
    return bool(np.bincount(firsts).max() > 0.7 * len(firsts))


def _raggedness(part: Array) -> float:
    """How far the middle of a part of (columns, lines) moves in a few lines."""
    counts = part.sum(0)
    middles = (np.arange(len(part)) @ part)[counts > 0] / counts[counts > 0]
    return float(np.abs(middles[3:] - middles[:-3]).mean())


def _long_parts(mask: Array, shortest: float, least_share: float) -> Iterator[tuple[Array, Box]]:
    """The parts of (tracks, lines) that are this long and set in this share of their lines.

    Each comes as a mask, and a box of its first track and line and those after its last.
    """
    shortest = max(5, min(shortest, 0.9 * mask.shape[1]))
    if cv2.countNonZero(mask) < shortest:
        return
    bridged = cv2.dilate(mask, NEIGHBOURS)
    for contour in cv2.findContours(bridged, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        top, left, length, width = cv2.boundingRect(contour)
        if length < shortest:
            continue
        part = (cv2.drawContours(np.zeros_like(mask), [contour], 0, (1,), cv2.FILLED) & mask) > 0
        if np.count_nonzero(part.any(0)) >= max(least_share * (length - 2), shortest):
            yield part, (left, top, left + width, top + length)
