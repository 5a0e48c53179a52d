"""Find damage that crosses the head on the seam between two frames."""

import numpy as np

from railzoo.rail.quality.appearance import BREAK, END_COLUMNS, END_UNIT, HEAD_DAMAGE, SOUND
from railzoo.rail.quality.breaks import FAINT
from railzoo.rail.quality.crossings import DIPPED_GAP, EVEN, JOINT_GAP, Crossing, find_crossings
from railzoo.rail.quality.shades import BRIGHT, DARK_RANGE

SHOULDER = END_COLUMNS // 3  # fresh metal stands out only beside the polished running band
WHOLE_END = bytes([SOUND]) * END_COLUMNS * (END_UNIT // 8)


def damage_on_seam(before: bytes, after: bytes, blind: bool) -> tuple[str, float, float] | None:
    """Its label, and how far it reaches back from the seam and on from it, in head widths.

    Args:
        before: `Appearance.last` of one frame.
        after: `Appearance.first` of the next. It is empty if the head is whole there.
        blind: Whether a blind stretch touches the seam, which would explain a square gap.
    """
    shade = np.frombuffer(before + (after or WHOLE_END), np.uint8).reshape(-1, END_COLUMNS)
    seam, columns = len(before) // END_COLUMNS, slice(0, END_COLUMNS)
    dark, faint = shade < DARK_RANGE[0] * SOUND, shade < FAINT * SOUND
    for mask in (dark, faint):
        for band in find_crossings(shade, mask, columns, END_UNIT):
            if not band.top <= seam <= band.bottom or (mask is faint and band.gap > JOINT_GAP):
                continue
            if band.is_joint or (band.square and blind) or len(band.steps) < 2:
                return None
            if band.severs and (mask is dark or band.evenness >= EVEN):
                return BREAK, *_reach(band, seam)
            if band.is_damage and band.gap <= DIPPED_GAP:
                return HEAD_DAMAGE, *_reach(band, seam)
    for side in (shade[:, :SHOULDER], shade[:, -SHOULDER:]):
        for band in find_crossings(side, side > BRIGHT * SOUND, slice(0, SHOULDER), END_UNIT):
            if band.is_fresh_metal:
                return BREAK, *_reach(band, seam)
    return None


def _reach(band: Crossing, seam: int) -> tuple[float, float]:
    return (seam - band.top) / END_UNIT, (band.bottom - seam) / END_UNIT
