"""Account for every stretch of a run: inspected, or not and why."""

from collections import Counter
from statistics import median

from msgspec.structs import replace

from railzoo.rail.findings import Coverage, NotInspected, RailRecord, Span
from railzoo.rail.survey.odometer import Place
from railzoo.rail.survey.route import Route
from railzoo.rail.survey.spans import History, include, merged, total, without

SLIVER_PX = 2  # of rounding, between the parts that two frames show


class GapLog:
    """What single frames did not show. Frames that overlap them may yet have shown it."""

    def __init__(self) -> None:
        self._gaps: list[tuple[NotInspected, bool]] = History()

    def add(self, frame: str, cause: str, reason: str, span: Span, certain: bool = False) -> None:
        """`certain`: it stands whatever other frames show, since its place is a guess."""
        gap = NotInspected(frame=frame, cause=cause, reason=reason, along_px=span)
        if self._gaps:
            last, last_certain = self._gaps[-1]
            overlaps = span[0] < last.along_px[1] and last.along_px[0] < span[1]
            if overlaps and (last.cause, last_certain) == (cause, certain):
                self._gaps.pop()
                first_reason = last.reason.partition("; and so on to ")[0]
                both = merged([last.along_px, span])[0]
                gap = replace(last, along_px=both, reason=f"{first_reason}; and so on to {frame}")
        self._gaps.append((gap, certain))

    def outside(self, seen: list[Span]) -> list[NotInspected]:
        """The gaps, less the track in `seen`."""
        gaps = []
        for gap, certain in self._gaps:
            parts = without([gap.along_px], seen)
            if certain or parts == [gap.along_px]:
                gaps.append(gap)
            else:
                gaps += [replace(gap, along_px=p) for p in parts if p[1] - p[0] > SLIVER_PX]
        return gaps


class CoverageLog:
    """What was seen of one rail. Call `add` for each frame in turn."""

    def __init__(self) -> None:
        self.gaps = GapLog()
        self.seen: list[Span] = History()
        self.head_widths: Counter[int] = Counter()

    def add(self, record: RailRecord, place: Place) -> list[Span]:
        """Returns the parts of the frame that were inspected."""
        if record.problem:
            self.gaps.add(record.frame, *record.problem, place.span)
            return []
        self.head_widths[round(record.head[1] - record.head[0])] += 1
        blind = []
        for cause, start, stop in record.blind:
            blind.append(place.lines(start, stop))
            reason = f"{cause}: lines {start} to {stop} show nothing of the rail"
            self.gaps.add(record.frame, cause, reason, blind[-1])
        seen = without([place.span], merged(blind))
        for span in seen:
            include(self.seen, span)
        return seen


def summarise(
    seen: list[Span], gaps: list[NotInspected], head_widths: Counter[int], route: Route, breaks: int
) -> Coverage:
    """The totals for the track in `seen` and `gaps`."""
    coverage = Coverage(
        list(seen),
        numbering_breaks=breaks,
        head_width_px=median(head_widths.elements()) if head_widths else None,
    )
    if route.m_per_px is not None:
        unseen = without(merged(gap.along_px for gap in gaps), seen)
        seen_m, unseen_m = (merged(filter(None, map(route.span, s))) for s in (seen, unseen))
        coverage.inspected_chainage_m = seen_m
        coverage.inspected_m = round(total(seen_m), 3)
        coverage.not_inspected_m = round(total(unseen_m), 3)
    return coverage
