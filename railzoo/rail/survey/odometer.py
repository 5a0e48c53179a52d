"""Place each frame along the run, in pixels: by its picture if frames overlap, else by its name."""

from collections.abc import Container
from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from railzoo.rail.findings import FrameRecord, Span
from railzoo.rail.geometry import ground_share
from railzoo.rail.survey.numbering import (
    MAX_MISSING,
    MAX_TABLED,
    frames_apart,
    in_video,
    named_alike,
)

WARM_UP = 4  # frames that are held at the start, to learn whether they overlap
RESTING = 0.004  # of a frame
COPY = 0.98  # correlation of a picture with itself, saved again
LONE_LEAD = 3.0  # of a match that is believed without a second one
ABRUPT = 0.05  # of a frame: no train stops dead from such an advance
LOOSE_MATCHES = 4  # for each miss, before photos with loose names count as one film
REPEATED = "repeated", "repeated: the camera saved the picture before it again"


class Link(Enum):
    """How a frame lies to the one before."""

    FIRST = auto()
    TOUCHES = auto()
    OVERLAPS = auto()  # as measured
    SKIPS = auto()  # their numbers say that frames are missing
    UNKNOWN = auto()  # their names do not count
    LOST = auto()  # they should overlap but do not, so its place is a guess


class Place(Struct, frozen=True, gc=False):
    """Where a frame lies, in pixels from the start of the run."""

    name: str
    start_px: float
    length_px: int
    link: Link
    filmed: bool = False  # among overlapping frames, so the next may show the same rail
    flipped: bool = False  # its last line comes first
    taper: float = 0  # of the camera's perspective, as in `Rail`

    @property
    def span(self) -> Span:
        return self.start_px, self.start_px + self.length_px

    def lines(self, top: float, bottom: float) -> Span:
        """Lines of the frame as a span of the run."""
        if self.taper:
            shares = (ground_share(line / self.length_px, self.taper) for line in (top, bottom))
            top, bottom = (round(share * self.length_px, 2) for share in shares)
        if self.flipped:
            top, bottom = self.length_px - bottom, self.length_px - top
        return self.start_px + top, self.start_px + bottom


class Step(NamedTuple):
    place: Place
    record: FrameRecord


class Odometer:
    """Call `add` for each frame in turn, then `finish`. Both give the frames that they can place.

    One picture saved again and again is a stop among overlapping frames. Elsewhere it is a stalled
    camera, and the track that passed meanwhile was not seen.

    Args:
        in_order: Each file follows the one before, whatever its name.
        one_run: The frames are known to be of one run, and not a selection of pictures.
        absent: Frames that only a table of positions names. They may lie far from the others.
    """

    def __init__(self, in_order: bool, one_run: bool, absent: Container[str] = ()) -> None:
        self.in_order, self.one_run, self.absent = in_order, one_run, absent
        self.frozen_from: str | None = None  # the first frame of a standstill that no train makes
        self.unsure_before: str | None = None  # a frame at which overlap was noticed only late
        self._held: list[FrameRecord] = []
        self._last: Place | None = None
        self._shown = 0  # frames with a rail
        self._earlier: FrameRecord | None = None  # the latest of those
        self._filmed = False
        self._way = 0  # of the rail through the picture, once it is plain
        self._travel = 0.0  # until then
        self._speed: float | None = None  # pixels a frame
        self._matches = self._misses = self._misses_in_a_row = 0

    def add(self, record: FrameRecord) -> list[Step]:
        self._held.append(record)
        if not record.rails:
            waits = self._filmed or len(self._held) > 1 or not self._last
            return [] if waits else self._release(1)
        earlier, self._earlier = self._earlier, record
        self._shown += 1
        if not self._filmed and self._starts_film(earlier, record):
            self._filmed, self._way, self._speed = True, 0, None
            if self._last and self._last.link is Link.TOUCHES and not in_video(record.name):
                self.unsure_before = self.unsure_before or self._held[0].name
            self._matches = self._misses = self._misses_in_a_row = 0
            self._travel = sum(_shift(held) or 0 for held in self._held[:-1])
        shift = _shift(record)
        if not self._filmed:
            waits = shift is not None or self._shown < WARM_UP
            return [] if waits else self._release(len(self._held))
        self._travel += shift or 0
        if not self._way and abs(self._travel) >= record.rails[0].length_px / 2:
            self._way = 1 if self._travel > 0 else -1
        if self._way:
            return self._release(len(self._held))
        return self._release(len(self._held) - 1) if shift is None else []

    def finish(self) -> list[Step]:
        return self._release(len(self._held))

    def _starts_film(self, earlier: FrameRecord | None, record: FrameRecord) -> bool:
        if in_video(record.name) and not self.in_order:
            return True
        if not (earlier and record.match and _moves(record)):
            return False
        lone = record.match.lead >= LONE_LEAD and self._apart(earlier.name, record) == 1
        return lone or _shift(earlier) is not None

    def _release(self, count: int) -> list[Step]:
        records, self._held = self._held[:count], self._held[count:]
        lengths = (record.rails[0].length_px for record in records + self._held if record.rails)
        length = self._last.length_px if self._last else next(lengths, 0)
        steps, unseen = [], []
        for record in records:
            if not record.rails:
                unseen.append(record)
                continue
            steps += self._place([*unseen, record], length)
            unseen, length = [], record.rails[0].length_px
        return steps + (self._place(unseen, length) if unseen else [])

    def _place(self, records: list[FrameRecord], length: int) -> list[Step]:
        """Frames that show no rail, and the one after them that does, if there is one."""
        shift, last = _shift(records[-1]), self._last
        if not self._filmed or (shift is None and last and not self._is_lost(last, records[-1])):
            return [self._by_name(record, length) for record in records]
        way = self._way or (-1 if self._travel < 0 else 1)
        if shift is None or not last:
            advance, link = abs(self._speed or 0), Link.LOST
            advance = advance if advance > RESTING * length else length
        else:
            advance, link = way * shift / len(records), Link.OVERLAPS
            self._note_advance(records[0].name, advance, length)
        steps, latest = [], self._earlier and self._earlier.match
        view = True, way < 0, latest.taper if latest else 0
        for record in records:
            own = record.rails[0].length_px if record.rails else length
            start = round(self._last.start_px + advance, 2) if self._last else 0.0
            self._last = Place(record.name, start, own, link if self._last else Link.FIRST, *view)
            steps.append(Step(self._last, record))
        return steps

    def _is_lost(self, last: Place, record: FrameRecord) -> bool:
        """Whether a frame that matches nothing still belongs to the film. If not, the film ends."""
        self._misses, self._misses_in_a_row = self._misses + 1, self._misses_in_a_row + 1
        self.frozen_from = None
        if in_video(record.name):
            return True
        counted = self.one_run or self._apart(last.name, record) == 1
        belongs = named_alike(last.name, record.name) and (
            counted or self._matches >= LOOSE_MATCHES * self._misses
        )
        if self._matches and (not belongs or self._misses_in_a_row > self._matches + 1):
            self._filmed = False
        return belongs and self._filmed

    def _note_advance(self, name: str, advance: float, length: int) -> None:
        if abs(advance) > RESTING * length:
            self.frozen_from = None
        elif not self._matches or abs(self._speed or 0) > ABRUPT * length:
            self.frozen_from = name
        self._speed, self._matches, self._misses_in_a_row = advance, self._matches + 1, 0

    def _by_name(self, record: FrameRecord, length: int) -> Step:
        last, start, link = self._last, 0.0, Link.FIRST
        length = record.rails[0].length_px if record.rails else length
        if last:
            apart = self._apart(last.name, record)
            start = last.start_px + (apart or 2) * last.length_px
            link = Link.TOUCHES if apart == 1 else Link.SKIPS if apart else Link.UNKNOWN
        at_rest = _shift(record) is not None and not _moves(record)
        if record.match and at_rest and (link is Link.TOUCHES or record.match.correlation >= COPY):
            record = replace(record, rails=[], problem=REPEATED)
        self._last = Place(record.name, start, length, link)
        return Step(self._last, record)

    def _apart(self, before: str, record: FrameRecord) -> int | None:
        tabled = before in self.absent or record.name in self.absent
        limit = MAX_TABLED if tabled else MAX_MISSING
        return 1 if self.in_order else frames_apart(before, record.name, limit)


def _shift(record: FrameRecord) -> float | None:
    return record.match.shift_px if record.match else None


def _moves(record: FrameRecord) -> bool:
    return abs(_shift(record) or 0) > RESTING * record.rails[0].length_px
