"""The page of a rail inspection."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from railzoo.core.card import WEAK_MODEL
from railzoo.rail.findings import Inspection, NotInspected, Span
from railzoo.rail.report.evidence import Evidence
from railzoo.report.page import write_page

TOUCHING_PX = 1


@dataclass
class Stretch:
    """One outage: entries of `not_inspected` that touch, on one rail. Its spans rise."""

    rail_number: int | None
    gaps: list[NotInspected] = field(default_factory=list)

    @property
    def along_px(self) -> Span:
        return _extent([gap.along_px for gap in self.gaps])

    @property
    def chainage_m(self) -> Span | None:
        spans = [gap.chainage_m for gap in self.gaps if gap.chainage_m]
        return _extent(spans) if spans else None

    @property
    def frames(self) -> list[str]:
        return list(dict.fromkeys(gap.frame for gap in self.gaps))

    @property
    def why(self) -> str:
        if len({gap.reason for gap in self.gaps}) == 1:
            return self.gaps[0].reason
        causes = Counter(gap.cause for gap in self.gaps)
        return ", ".join(f"{cause} ({count})" for cause, count in causes.items())


def stretches(not_inspected: list[NotInspected]) -> list[Stretch]:
    """Join the entries that touch. A weak model spoils the whole run, and is no stretch of it."""
    joined: list[Stretch] = []
    latest: dict[int | None, Stretch] = {}
    for gap in not_inspected:
        if gap.cause == WEAK_MODEL:
            continue
        stretch = latest.get(gap.rail_number)
        if not (stretch and _touch(stretch.gaps[-1].along_px, gap.along_px)):
            joined.append(stretch := Stretch(gap.rail_number))
            latest[gap.rail_number] = stretch
        stretch.gaps.append(gap)
    return joined


def write_report(inspection: Inspection, frames: Path | Evidence, path: Path) -> None:
    """Write the page. `frames` is the inspected folder or video, or `Evidence` of it to reuse."""
    evidence = frames if isinstance(frames, Evidence) else Evidence(frames)
    unseen_m = [gap.chainage_m for gap in inspection.not_inspected if gap.chainage_m]
    spans_m = [*(inspection.coverage.inspected_chainage_m or ()), *unseen_m]
    write_page(
        "rail.html",
        path,
        run=msgspec.to_builtins(inspection),
        source=evidence.root.name,
        span_m=spans_m and _extent(spans_m),
        stretches=stretches(inspection.not_inspected),
        weak_model=WEAK_MODEL,
        pieces=evidence.pieces(inspection),
    )


def _extent(spans: list[Span]) -> Span:
    return min(map(min, spans)), max(map(max, spans))


def _touch(a: Span, b: Span) -> bool:
    return max(min(a), min(b)) <= min(max(a), max(b)) + TOUCHING_PX
