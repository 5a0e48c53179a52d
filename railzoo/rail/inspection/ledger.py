"""Turn placed frames into findings, gaps and coverage, for each rail apart."""

from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from railzoo.core.errors import InputError
from railzoo.rail.findings import (
    MISSING_FRAME,
    Finding,
    PlacedFrame,
    RailRecord,
)
from railzoo.rail.inspection.stages import Stage, StageChain
from railzoo.rail.survey.coverage import CoverageLog, GapLog
from railzoo.rail.survey.description import Survey
from railzoo.rail.survey.joining import Joiner
from railzoo.rail.survey.numbering import not_one_run
from railzoo.rail.survey.odometer import Link, Place, Step
from railzoo.rail.survey.pieces import Thing, measure, pieces_of
from railzoo.rail.survey.rails import RailTracker
from railzoo.rail.survey.route import Route
from railzoo.rail.survey.spans import History

UNSEEN_RAIL = "rail not seen", "rail not seen: the frame shows another rail, but not this one"
NO_PICTURE = f"{MISSING_FRAME}: there is no picture of the track just before this frame"
NOT_FOLLOWED = (
    "not followed",
    "not followed: it has no rail in common with the frame before, so track between them may be "
    "unseen, and places after it are guesses. If frames only touch, add --frames-in-order",
)


@dataclass(frozen=True)
class ModelFacts:
    """What a run needs to know of its model, once the frames are examined."""

    described: dict[str, Any]  # the `model` entry of `findings.json`
    not_defects: Collection[str]
    make_stages: Callable[[], list[Stage]] = list
    weakness: str | None = None  # why nothing counts as inspected

    def __deepcopy__(self, memo: dict[int, Any]) -> "ModelFacts":
        return self


@dataclass
class RailLog:
    """The work on one rail."""

    stages: StageChain
    joiner: Joiner
    held: deque[tuple[Place, bool]] = field(default_factory=deque)  # and if the frame had rails
    coverage: CoverageLog = field(default_factory=CoverageLog)


class Ledger:
    """Call `add` for each frame in turn, then `finish`. Both give the findings that are final."""

    def __init__(self, survey: Survey, model: ModelFacts, route: Route) -> None:
        self.survey, self.model, self.route = survey, model, route
        self.gaps = GapLog()  # of every rail
        self.warnings: dict[str, None] = {}
        self.strips = self.unfamiliar_strips = 0
        self.tracker = RailTracker()
        self.rails: dict[int, RailLog] = {}
        self.findings: list[Finding] = History()
        self.frames: list[PlacedFrame] = History()
        self.last: Place | None = None
        self.breaks = self.bridged = 0

    def add(self, step: Step) -> list[Finding]:
        place, record = step
        self._note_link(place, bool(record.rails))
        if record.problem:
            self.gaps.add(record.name, *record.problem, place.span, place.link is not Link.OVERLAPS)
            self.bridged += place.link is Link.OVERLAPS
        shown = self.tracker.assign(record.rails, place) if record.rails else {}
        for number in sorted(shown.keys() - self.rails.keys()):
            self._open_rail(number)
        things = []
        for number, rail in self.rails.items():
            own = shown.get(number) or RailRecord(
                frame=record.name, problem=record.problem or UNSEEN_RAIL, length_px=place.length_px
            )
            rail.held.append((place, bool(shown)))
            judged = rail.stages.add(replace(own, follows=place.link is Link.TOUCHES))
            things += [(number, thing) for thing in self._take(rail, judged)]
        self._note_frame(step, shown)
        return self._report(things)

    def finish(self) -> list[Finding]:
        things = []
        for number, rail in self.rails.items():
            last_things = self._take(rail, rail.stages.finish()) + rail.joiner.finish()
            things += [(number, thing) for thing in last_things]
        return self._report(things)

    def _note_link(self, place: Place, shows_rail: bool) -> None:
        last, self.last = self.last, place
        if not last or place.link in (Link.TOUCHES, Link.OVERLAPS):
            return
        self.breaks += 1
        between = min(last.span[1], place.start_px), place.start_px
        if place.link is Link.LOST:
            if shows_rail:
                self.gaps.add(place.name, *NOT_FOLLOWED, between, certain=True)
        elif place.link is Link.UNKNOWN and self.survey.mm_per_px_along:
            raise InputError(not_one_run(last.name, place.name))
        elif self.survey.one_run:
            self.gaps.add(place.name, MISSING_FRAME, NO_PICTURE, between, certain=True)

    def _open_rail(self, number: int) -> None:
        joiner = Joiner(self.model.described["min_score"])
        rail = self.rails[number] = RailLog(StageChain(self.model.make_stages()), joiner)
        for frame in self.frames:
            if any(frame.heads):
                span = frame.start_px, frame.start_px + frame.length_px
                rail.coverage.gaps.add(frame.name, *UNSEEN_RAIL, span)

    def _take(self, rail: RailLog, records: list[RailRecord]) -> list[Thing]:
        things = []
        for record in records:
            place, had_rails = rail.held.popleft()
            self.warnings |= dict.fromkeys(record.warnings)
            self.strips += not record.problem
            self.unfamiliar_strips += record.unfamiliar
            seen = rail.coverage.add(record, place) if had_rails else []
            pieces = pieces_of(record, place, self.model.not_defects)
            things += rail.joiner.add(pieces, place, seen)
        return things

    def _note_frame(self, step: Step, shown: dict[int, RailRecord]) -> None:
        place, record = step
        start_m, m_per_px = None, None
        if (span := self.route.span(place.span)) and place.length_px:
            start_m, m_per_px = span[0], round((span[1] - span[0]) / place.length_px, 9)
        sideways = any(rail.sideways for rail in record.rails)
        heads = [shown[number].head if number in shown else None for number in self.rails]
        where = place.start_px, place.length_px, start_m, m_per_px, sideways
        look = heads, place.flipped, max((rail.highlight for rail in record.rails), default=0)
        self.frames.append(PlacedFrame(record.name, record.digest, *where, *look))

    def _report(self, things: list[tuple[int, Thing]]) -> list[Finding]:
        findings = [
            replace(measure(thing, self.survey, self.route), rail_number=number)
            for number, thing in things
        ]
        findings.sort(key=lambda finding: finding.along_px)
        for finding in findings:
            finding.id = len(self.findings) + 1
            self.findings.append(finding)
        return findings
