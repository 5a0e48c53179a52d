"""Account for every stretch of a run: inspected, or not and why."""

from collections import Counter
from statistics import median

from railzoo.rail.findings import Coverage, NotInspected, RailRecord, Span
from railzoo.rail.survey.placing import Place


class CoverageLog:
    """Call `add` for each frame in turn, then `finish`.

    With `one_run`, frames that are absent count as not inspected. Without it the folder may be
    any selection of pictures, and breaks in their numbers are only counted.
    """

    def __init__(self, one_run: bool) -> None:
        self.one_run = one_run
        self.not_inspected: list[NotInspected] = []
        self._seen_px: list[Span] = []
        self._seen_m: list[Span] = []
        self._head_widths: Counter[int] = Counter()
        self._breaks = 0
        self._last: Place | None = None

    def add(self, record: RailRecord, place: Place) -> None:
        if self._last and not place.follows:
            self._breaks += 1
            if self.one_run:
                self._missing_between(self._last, place, record.frame)
        self._last = place
        if record.problem:
            self._unseen(record.frame, *record.problem, place, 0, place.length_px)
            return
        self._head_widths[round(record.head[1] - record.head[0])] += 1
        row = 0
        for cause, start, stop in record.blind:
            reason = f"{cause}: lines {start} to {stop} show nothing of the rail"
            self._unseen(record.frame, cause, reason, place, start, stop)
            self._seen(place, row, start)
            row = stop
        self._seen(place, row, place.length_px)

    def finish(self) -> Coverage:
        widths = self._head_widths
        coverage = Coverage(
            self._seen_px,
            numbering_breaks=self._breaks,
            head_width_px=median(widths.elements()) if widths else None,
        )
        if self._last and self._last.start_m is not None:
            coverage.inspected_chainage_m = merged(self._seen_m)
            coverage.inspected_m = _total(coverage.inspected_chainage_m)
            unseen = [entry.chainage_m for entry in self.not_inspected if entry.chainage_m]
            coverage.not_inspected_m = _total(merged(unseen))
        return coverage

    def _seen(self, place: Place, start: int, stop: int) -> None:
        if stop <= start:
            return
        along = place.start_px + start, place.start_px + stop
        runs_on = place.follows and bool(self._seen_px) and self._seen_px[-1][1] == along[0]
        for spans, span in ((self._seen_px, along), (self._seen_m, place.chainages(start, stop))):
            if span:
                spans.append((spans.pop()[0], span[1]) if runs_on else span)

    def _unseen(
        self, frame: str, cause: str, reason: str, place: Place, start: int, stop: int
    ) -> None:
        self.not_inspected.append(
            NotInspected(
                frame=frame,
                reason=reason,
                cause=cause,
                along_px=(place.start_px + start, place.start_px + stop),
                chainage_m=place.chainages(start, stop),
            )
        )

    def _missing_between(self, last: Place, place: Place, frame: str) -> None:
        end_m, start_m = last.chainage(last.length_px), place.chainage(0)
        span = None if end_m is None or start_m is None else (end_m, start_m)
        if span and (span[1] - span[0]) * (place.m_per_px or 0) <= 0:
            return  # the frames overlap
        self.not_inspected.append(
            NotInspected(
                frame=frame,
                reason="missing frame: there is no picture of the track just before this frame",
                cause="missing frame",
                along_px=(last.start_px + last.length_px, place.start_px),
                chainage_m=span,
            )
        )


def merged(spans: list[Span]) -> list[Span]:
    """The same ground as rising spans that do not touch."""
    result: list[Span] = []
    for start, stop in sorted((min(span), max(span)) for span in spans):
        if result and start <= result[-1][1]:
            result[-1] = result[-1][0], max(stop, result[-1][1])
        else:
            result.append((start, stop))
    return result


def _total(spans: list[Span]) -> float:
    return round(sum(stop - start for start, stop in spans), 3)
