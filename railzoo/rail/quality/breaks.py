"""Find breaks and missing lengths of head, with no network."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from railzoo.rail.quality.appearance import BREAK, HEAD_DAMAGE, SOUND
from railzoo.rail.quality.crossings import (
    DIPPED_GAP,
    JOINT_GAP,
    Crossing,
    find_crossings,
    may_be_crossed,
)
from railzoo.rail.quality.head import HeadView, Patch
from railzoo.rail.quality.shades import BRIGHT, HeadProfile

FAINT = 0.75  # the shade of a hairline crack, looked for only where something has been seen
MIN_LIT_WIDTH = 0.2  # head widths. What crosses a narrower band is an ordinary defect
STREAKS = 0.5  # the least share of the head's streaks that still show in a shadow
ALIKE = 0.6  # the least correlation of the head's profiles on the two sides of a gap
# In head widths, by which a joint's two sides are never out of line: just at the gap, and beyond
# the network's looser box, where the running band has room to wander.
DISPLACED, FAR_DISPLACED = 0.13, 0.16
SHADOW = 0.33  # the least shade of steel that only has less light on it

Lines = tuple[int, int]
BedTest = Callable[[int, int], bool]


def find_breaks(
    profile: HeadProfile, suspects: list[Lines], skew: float, bed_shows: BedTest
) -> list[Patch]:
    """Breaks, and other damage that crosses the head, in the view's pixels.

    Args:
        profile: Of the view to search.
        suspects: The first and last lines of each stretch to search.
        skew: The slope that straightening a slanted rail gave to a square joint.
        bed_shows: Whether the camera still saw the track bed between two lines.
    """
    columns = profile.view.columns(profile.whole)
    patches: list[Patch] = []
    joints: list[Crossing] = []
    for band in _crossings(profile, suspects, skew):
        beside = any(band.top <= j.bottom + 4 and j.top <= band.bottom + 4 for j in joints)
        if beside and (band.shade > 1 or not band.severs):
            continue  # the shine and shade on a joint's rail ends
        displaced = band.gap <= JOINT_GAP and _is_displaced(
            profile.view, band.top, band.bottom, DISPLACED
        )
        if band.is_joint and not displaced:
            joints.append(band)
        elif label := BREAK if displaced else _label(band, profile, bed_shows):
            patches.append(Patch(label, columns.start, band.top, columns.stop, band.bottom))
    return patches


def find_displaced(view: HeadView, marks: list[Lines]) -> list[Patch]:
    """Breaks at those of these marks across the head beyond which it is out of line."""
    columns = view.columns(view.core)
    return [
        Patch(BREAK, columns.start, top, columns.stop, bottom)
        for top, bottom in marks
        if _is_displaced(view, top, bottom, FAR_DISPLACED)
    ]


def _is_displaced(view: HeadView, top: int, bottom: int, least: float) -> bool:
    """Whether the head before these lines is out of line with the head after them."""
    lines, reach = round(view.unit / 4), round(view.unit / 2)
    if top < lines or bottom + lines > len(view.pixels) or bottom - top > view.unit:
        return False
    sides = view.pixels[top - lines : top], view.pixels[bottom : bottom + lines]
    greys = np.vstack([cv2.reduce(side, 0, cv2.REDUCE_AVG, dtype=cv2.CV_32F) for side in sides])
    before, after = np.diff(cv2.GaussianBlur(np.sqrt(greys), (11, 1), 0))
    alike = np.correlate(np.pad(before, reach), after)
    alike /= np.linalg.norm(before) * np.linalg.norm(after) + 1e-6
    far = np.abs(np.arange(-reach, reach + 1)) >= least * view.unit
    return bool(alike[far].max() > max(ALIKE, alike[~far].max() + 0.1))


def _crossings(profile: HeadProfile, suspects: list[Lines], skew: float) -> Iterator[Crossing]:
    """The dark bands, then the bright ones. Those show only beside the polished running band."""
    margin = 2 * profile.view.block
    top = max(0, min(start for start, _ in suspects) - margin)
    lines = slice(top, max(stop for _, stop in suspects) + margin)
    dark = list(_bands(profile, lines, profile.core, profile.dark, skew))
    yield from dark
    for start, stop in suspects:
        if not any(band.top < stop and band.bottom > start for band in dark):
            near = slice(max(0, start - margin), stop + margin)
            faint = _bands(profile, near, profile.core, FAINT, skew)
            yield from (band for band in faint if band.gap <= JOINT_GAP and band.evenness >= 0.65)
            yield from _bands(profile, near, profile.dim, BRIGHT, skew)
            if profile.may_be_filled(start, stop):
                grey = _bands(profile, near, profile.band, FAINT, skew)
                yield from (band for band in grey if band.streaks < STREAKS and band.is_cut)


def _bands(
    profile: HeadProfile, lines: slice, tracks: slice, limit: float, skew: float
) -> Iterator[Crossing]:
    """What crosses these tracks with a shade beyond `limit`."""
    view, beyond = profile.view, np.less if limit < 1 else np.greater
    if (tracks.stop - tracks.start) * view.step < MIN_LIT_WIDTH * view.unit:
        return
    if not may_be_crossed(beyond(view.tracks[tracks, lines], profile.grey_at(limit, tracks))):
        return
    around = profile.whole if limit < 1 else tracks
    shade = profile.shade(lines, around)
    core = view.columns(slice(tracks.start - around.start, tracks.stop - around.start))
    mask, usual = beyond(shade, int(limit * SOUND)), profile.usual_columns(around)
    for band in find_crossings(shade, mask, core, view.unit, skew, usual):
        yield band._replace(top=lines.start + band.top, bottom=lines.start + band.bottom)


def _label(band: Crossing, profile: HeadProfile, bed_shows: BedTest) -> str | None:
    """What a band that is no joint is. None for light, shade, and the camera's own faults."""
    if len(band.steps) < 2 and (band.gap <= DIPPED_GAP or not band.severs):
        return None  # on the seam, where it is judged with the next frame
    if band.shade > 1:
        return BREAK if band.is_fresh_metal else None
    smooth = band.roughness < 2 * profile.texture + 0.03
    filled = band.streaks < STREAKS and band.is_cut
    if band.gap > JOINT_GAP and band.shade >= SHADOW and smooth and not filled:
        return None
    # A wide gap with square ends is also what a lamp or a camera leaves when it fails.
    if (band.square or len(band.steps) < 2) and not bed_shows(band.top, band.bottom):
        return None
    if band.severs:
        return BREAK
    return HEAD_DAMAGE if band.is_damage else None
