"""Measure how far the rail moved from frame to frame.

The head decides, since sleepers repeat and lie further from the camera.
"""

import numpy as np

from railzoo.core.detections import Array
from railzoo.rail.findings import FrameRecord, Match
from railzoo.rail.inspection.grain import Band, Grain, Peak, find_peaks
from railzoo.rail.survey.numbering import in_video, named_alike
from railzoo.rail.survey.odometer import RESTING

ROWS_PER_HEAD, ROW_RANGE = 44, (32, 256)
HEAD_SHARE, BED_SHARE = 0.9, 2.0  # the width that is compared, in heads
SURE_HEIGHT, SURE_LEAD = 8.0, 1.7  # of a peak. Unrelated rail400 frames reach 7.4 and 1.5
EXPECTED_HEIGHT = 6.5  # of one that lies where the last speed puts it
SAME_PICTURE = 0.6  # correlation. A sensor's own pattern, which never moves, reaches 0.25
SLOW = 0.08  # of a frame: a slower train is measured against one frame, so errors do not add up
PROBE_EVERY = 8  # pairs are compared in full, once that many in a row have shared no rail
# The camera's tilt is sought in the first pairs, and now and then while nothing fits.
COARSE_TAPERS, FINE_TAPERS = np.linspace(-0.78, 0.78, 27), np.array([-0.04, -0.02, 0, 0.02, 0.04])
TAPER_PAIRS = 2
TAPER_EVERY = {True: 16, False: 2048}  # misses, in a video and in a folder
TAPER_GAIN = 1.15  # in a peak's height, for another tilt to be believed


class Matcher:
    """Give `add` each frame in turn. It fills in `match` and lets go of the frame's pixels."""

    def __init__(self) -> None:
        self._anchor: FrameRecord | None = None  # that the next frame is compared with
        self._grains: list[Grain] = []
        self._offset = 0.0  # of the latest frame from the anchor, in frames
        self._speed: float | None = None  # the latest shift, if it was measured
        self._last = Match(head_px=0)

    def resume(self, done: FrameRecord, grains: list[Grain]) -> None:
        """Go on after `done`, an anchor from the journal, given its pixels again."""
        if done.match and grains:
            self._anchor, self._grains, self._last = done, grains, done.match
            shift_px = done.match.shift_px
            self._speed = None if shift_px is None else shift_px / done.rails[0].length_px

    def add(self, record: FrameRecord) -> FrameRecord:
        grains, record.grains = record.grains, []
        if not grains:
            return record
        rail, last = record.rails[0], self._last
        head_px = rail.head[1] - rail.head[0]
        # The last width is kept while it is near, so that each frame's spectrum serves twice.
        match = Match(head_px=last.head_px if 0.75 < last.head_px / head_px < 1.33 else head_px)
        peak, match.moves = None, last.moves
        if self._anchor and _same_camera(self._anchor, record):
            match.taper = last.taper
            peak = self._follow(self._anchor, record, grains, match)
            match.misses = 0 if peak else last.misses + 1
            at_rest = peak is not None and abs(peak.shift) < SLOW
            match.moves = min(last.moves + (not at_rest), TAPER_PAIRS)
        self._speed = peak.shift - self._offset if peak else None
        if peak:
            match.shift_px = round((peak.shift - self._offset) * rail.length_px, 2)
            match.correlation, match.lead = round(peak.correlation, 3), round(peak.lead, 2)
        if peak and abs(peak.shift) < SLOW and peak.correlation >= SAME_PICTURE:
            self._offset, match.anchor = peak.shift, False
        else:
            self._anchor, self._grains, self._offset = record, grains, 0.0
        record.match = self._last = match
        return record

    def _follow(
        self, anchor: FrameRecord, record: FrameRecord, grains: list[Grain], match: Match
    ) -> Peak | None:
        """The fit with the anchor, if there is one. It may change `match.taper`."""
        middles = [sum(rail.head) for rail in anchor.rails]
        nearest = (
            min(range(len(middles)), key=lambda at: abs(middles[at] - sum(rail.head)))
            for rail in record.rails
        )
        pairs = [(self._grains[at], grain) for at, grain in zip(nearest, grains, strict=True)]
        misses, filmed = self._last.misses, in_video(record.name)
        line_scan = misses >= PROBE_EVERY and misses % PROBE_EVERY and not filmed
        if line_scan and not any(before.may_repeat(after) for before, after in pairs):
            return None
        rows = int(np.clip(ROWS_PER_HEAD * record.rails[0].length_px / match.head_px, *ROW_RANGE))
        head = Band(HEAD_SHARE * match.head_px, rows, match.taper)
        again = (misses and not misses % TAPER_EVERY[filmed]) or (filmed and misses == 1)
        resting = self._speed is not None and abs(self._offset + self._speed) < SLOW
        if (match.moves < TAPER_PAIRS and not resting) or again:
            head = _with_best_taper(*pairs[0], head)
            match.taper = head.taper
        # The track bed helps only to go on following a rail that is known to overlap.
        bed = [] if self._speed is None else [head._replace(width_px=BED_SHARE * match.head_px)]
        fits = (
            self._choose(find_peaks(before, after, band), band is head)
            for band in (head, *bed)
            for before, after in pairs
        )
        return next(filter(None, fits), None)

    def _choose(self, peaks: list[Peak], on_head: bool) -> Peak | None:
        if peaks[0].correlation < SAME_PICTURE:
            peaks = peaks[::-1]  # a weak fit at rest may be the sensor's pattern or a dirty lens
        for peak in peaks:
            resting = abs(peak.shift) < RESTING
            sure = peak.correlation >= SAME_PICTURE if resting else _is_sure(peak)
            if (sure and on_head) or self._expects(peak):
                return peak
        return None

    def _expects(self, peak: Peak) -> bool:
        if self._speed is None or peak.height < EXPECTED_HEIGHT:
            return False
        return abs(peak.shift - self._offset - self._speed) <= 0.02 + 0.1 * abs(self._speed)


def _is_sure(peak: Peak) -> bool:
    return peak.height >= SURE_HEIGHT and peak.lead >= SURE_LEAD


def _with_best_taper(before: Grain, after: Grain, band: Band) -> Band:
    """`band`, with another perspective if two frames fit clearly better in that."""
    now = find_peaks(before, after, band)[0]
    if abs(now.shift) < RESTING and now.correlation >= SAME_PICTURE:
        return band

    def best_of(tapers: Array, rows: int) -> tuple[Peak, float]:
        bands = [Band(band.width_px, rows, taper) for taper in tapers.round(3).tolist()]
        fits = [(find_peaks(before, after, other)[-1], other.taper) for other in bands]
        return max(fits, key=lambda fit: fit[0].height)

    _, near = best_of(COARSE_TAPERS, max(band.rows // 2, ROW_RANGE[0]))
    peak, taper = best_of(near + FINE_TAPERS, band.rows)
    better = _is_sure(peak) and peak.height >= TAPER_GAIN * now.height
    return band._replace(taper=taper) if better and abs(peak.shift) >= RESTING else band


def _same_camera(a: FrameRecord, b: FrameRecord) -> bool:
    shapes = {(record.rails[0].length_px, record.rails[0].sideways) for record in (a, b)}
    return len(shapes) == 1 and named_alike(a.name, b.name)
