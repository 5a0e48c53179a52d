"""Judge each frame of one rail against the frames around it.

A frame is checked against itself first (`railzoo.rail.quality`). That cannot show what fills all
of it or lies across its end, which is judged here.
"""

from collections import deque

from msgspec.structs import replace

from railzoo.rail.findings import RailRecord, Span
from railzoo.rail.quality import BREAK, HEAD_DAMAGE, Appearance
from railzoo.rail.quality.appearance import SCORES
from railzoo.rail.quality.seams import damage_on_seam
from railzoo.rail.quality.visibility import COVERED, DARK, LOW_CONTRAST, NO_DETAIL

MEMORY, LEAST_KNOWN = 8, 2  # frames: that are remembered or held, and that make a usual look
# As shares of the least among the remembered frames.
MIN_DETAIL, MIN_LIGHT, MIN_CONTRAST, MIN_GRAIN, MIN_WIDTH = 0.35, 0.25, 0.55, 0.3, 0.62
# A frame with more detail than this, or contrast, as shares of its grey, shows defects in any run.
AMPLE_DETAIL, AMPLE_CONTRAST = 0.025, 0.6
AMPLE_GREYS, AMPLE_GRAIN = 24, 0.2  # nor is it doubtful, with this contrast and this grain
STEADY = 0.8  # the least width of the remembered heads, as a share of the most


class RunJudge:
    """Lists frames that show far less than the run's others, and finds a head that is cut down.

    Call `add` for each record of one rail in turn, then `finish`; both give judged records. At a
    run's start a doubtful frame is held until there are others to compare it with.
    """

    def __init__(self) -> None:
        self._known: deque[Appearance] = deque(maxlen=MEMORY)
        self._heads: deque[Span] = deque(maxlen=MEMORY // 2)
        self._held: list[RailRecord] = []

    def add(self, record: RailRecord) -> list[RailRecord]:
        if len(self._known) >= LEAST_KNOWN or not (self._held or _is_doubtful(record.appearance)):
            return [self._judged(record)]
        self._held.append(record)
        waited = len(self._held) >= MEMORY or len(self._clear_looks()) >= LEAST_KNOWN
        return self.finish() if waited else []

    def finish(self) -> list[RailRecord]:
        self._known.extend(self._clear_looks())
        held, self._held = self._held, []
        return [self._judged(record) for record in held]

    def _clear_looks(self) -> list[Appearance]:
        looks = (record.appearance for record in self._held if not record.blind)
        return [look for look in looks if look and not _is_doubtful(look)]

    def _judged(self, record: RailRecord) -> RailRecord:
        if not record.follows:
            self._heads.clear()
        if record.problem or record.blind or not (look := record.appearance):
            return record
        if cause := self._blindness(look):
            return replace(record, blind=[(cause, 0, record.length_px)])
        self._known.append(look)
        lost = self._lost_side(record.head)
        self._heads.append(record.head)
        if lost and not any(label in (BREAK, HEAD_DAMAGE) for label, *_ in record.boxes):
            box = HEAD_DAMAGE, SCORES[HEAD_DAMAGE], _box(record, lost, (0, record.length_px))
            return replace(record, boxes=[box, *record.boxes])
        return record

    def _blindness(self, look: Appearance) -> str | None:
        """Why a frame shows much less than any of the remembered ones, if it does."""
        if len(self._known) < LEAST_KNOWN:
            return None

        def under(share: float, figure: str) -> bool:
            value = getattr(look, figure)
            return all(value < share * getattr(known, figure) for known in self._known)

        if under(MIN_LIGHT, "contrast") and under(MIN_CONTRAST, "level"):
            return DARK
        if look.contrast < AMPLE_CONTRAST * look.level and under(MIN_CONTRAST, "contrast"):
            return LOW_CONTRAST
        dull = under(MIN_DETAIL, "detail") and under(MIN_DETAIL, "view_detail")
        if dull and look.detail < AMPLE_DETAIL:
            return NO_DETAIL
        if under(MIN_GRAIN, "grain") and all(look.level > 1.5 * k.level for k in self._known):
            return COVERED
        return None

    def _lost_side(self, head: Span) -> Span | None:
        """The columns that a steady head had in the frames just before, and has lost in this."""
        widths = [stop - start for start, stop in self._heads]
        if len(widths) < LEAST_KNOWN or min(widths) < STEADY * max(widths):
            return None
        if head[1] - head[0] >= MIN_WIDTH * min(widths):
            return None
        start, stop = self._heads[-1]
        sides = (start, min(head[0], stop)), (max(head[1], start), stop)
        return max(sides, key=lambda side: side[1] - side[0])


class SeamJudge:
    """Finds breaks across the seams of one rail's frames. It is called as `RunJudge` is.

    A frame is held until the next only if damage reaches its last line.
    """

    def __init__(self) -> None:
        self._held: list[RailRecord] = []

    def add(self, record: RailRecord) -> list[RailRecord]:
        records = self.finish()
        if records and record.follows and not record.problem:
            records[0], record = _across_seam(records[0], record)
        if record.appearance and record.appearance.last and not record.problem:
            self._held = [record]
            return records
        return [*records, record]

    def finish(self) -> list[RailRecord]:
        held, self._held = self._held, []
        return held


def _is_doubtful(look: Appearance | None) -> bool:
    if not look:
        return False
    faint = look.contrast < max(AMPLE_CONTRAST * look.level, AMPLE_GREYS)
    return faint or look.detail < AMPLE_DETAIL or look.grain < AMPLE_GRAIN


def _across_seam(before: RailRecord, after: RailRecord) -> tuple[RailRecord, RailRecord]:
    """The two records, with a piece in each of any damage between them."""
    assert before.appearance is not None
    end, unit = before.length_px, before.appearance.unit_px
    first = after.appearance.first if after.appearance else b""
    blind = any(stop == end for *_, stop in before.blind) or any(not b[1] for b in after.blind)
    if not (damage := damage_on_seam(before.appearance.last, first, blind)):
        return before, after
    label, back, on = damage
    return (
        _with_damage(before, label, (max(0, end - max(1, back * unit)), end)),
        _with_damage(after, label, (0, min(max(1, on * unit), after.length_px))),
    )


def _with_damage(record: RailRecord, label: str, lines: Span) -> RailRecord:
    """With damage across the head on these lines, in place of whatever else was seen there."""
    kept, (top, bottom) = [], lines
    reach = (record.head[1] - record.head[0]) / 4
    for box in record.boxes:
        x0, y0, x1, y1 = box[2]
        start, stop, width = (x0, x1, y1 - y0) if record.sideways else (y0, y1, x1 - x0)
        apart = not lines[0] <= (start + stop) / 2 <= lines[1]
        if box[0] == BREAK and start <= bottom and stop >= top:
            label, top, bottom = BREAK, min(top, start), max(bottom, stop)
        elif start < lines[0] - reach or stop > lines[1] + reach or (width < reach and apart):
            kept.append(box)
    box = label, SCORES[label], _box(record, record.head, (top, bottom))
    return replace(record, boxes=[box, *kept])


def _box(record: RailRecord, columns: Span, lines: Span) -> tuple[float, float, float, float]:
    xs, ys = (lines, columns) if record.sideways else (columns, lines)
    return round(xs[0], 1), round(ys[0], 1), round(xs[1], 1), round(ys[1], 1)
