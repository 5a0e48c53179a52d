"""Put a run of rail frames together, one record at a time."""

import time
from collections.abc import Iterable
from copy import deepcopy
from pathlib import Path
from typing import Any

import msgspec

from railzoo.core.errors import InputError
from railzoo.io.files import is_video
from railzoo.rail.findings import MISSING_FRAME, Finding, FrameRecord, Inspection
from railzoo.rail.inspection.ledger import Ledger, ModelFacts
from railzoo.rail.inspection.result import inspection_of
from railzoo.rail.survey.description import Survey
from railzoo.rail.survey.gpx import is_gpx, match_track, read_gpx
from railzoo.rail.survey.numbering import find_odd_wrap, in_run_order
from railzoo.rail.survey.odometer import Odometer, Step
from railzoo.rail.survey.placing import Placer
from railzoo.rail.survey.positions import Positions, read_positions
from railzoo.rail.survey.route import Route
from railzoo.rail.survey.spans import History

ABSENT = MISSING_FRAME, f"{MISSING_FRAME}: the positions name it, but there is no such frame"
NOTICED_LATE = (
    "not followed",
    "not followed: frames overlap from here on. Those before were taken to touch, so rail there "
    "may have been missed or counted twice",
)
FROZEN = (
    "frozen",
    "frozen: the picture stands still from here to the end, with no sign of the train slowing. If "
    "the camera hung, the rest of the run was not seen",
)


class Run:
    """Call `add` for each frame's record in turn, then `finish`. Both give the final findings.

    With positions all come from `finish`, since a table is checked against the whole run.

    Args:
        root: The folder of the frames.
        start_wins: The survey's start chainage was given outright, so it moves a table's.
    """

    def __init__(
        self, survey: Survey, model: ModelFacts, root: Path = Path(), start_wins: bool = False
    ) -> None:
        self.survey, self.model, self.root, self.start_wins = survey, model, root, start_wins
        self.frames, self._started = 0, time.perf_counter()
        self._odometer = Odometer(survey.frames_in_order, survey.one_run)
        self._ledger = Ledger(survey, model, Route.by_scale(survey))
        self._unplaced: list[FrameRecord] = History()
        if not survey.positions:
            survey.require_scale_for_start()

    def check(self, files: list[str]) -> None:
        """Refuse now what would otherwise fail only when all of `files` had been examined."""
        if not files:
            return
        if self.survey.frames_in_order and (ends := find_odd_wrap(files)):
            raise InputError(
                f"The numbers leap from {ends[0]} to {ends[1]}, as if their counter wrapped round, "
                "so the order of the frames is unknown. Rename them in the order of capture."
            )
        if (table := self.survey.positions) and is_gpx(table):
            read_gpx(Path(table))
        elif table and not any(map(is_video, files)):
            read_positions(Path(table), files)

    def add(self, record: FrameRecord) -> list[Finding]:
        self.frames += 1
        if self.survey.positions:
            self._unplaced.append(record)
            return []
        return self._enter(self._odometer.add(record))

    def finish(self) -> list[Finding]:
        steps = self._place_by_positions() if self._unplaced else self._odometer.finish()
        findings = self._enter(steps) + self._ledger.finish()
        if (frame := self._odometer.frozen_from) and (last := self._ledger.last):
            self._ledger.gaps.add(frame, *FROZEN, (last.span[1], last.span[1]), certain=True)
        if frame := self._odometer.unsure_before:
            start = next(placed.start_px for placed in self._ledger.frames if placed.name == frame)
            self._ledger.gaps.add(frame, *NOTICED_LATE, (start, start), certain=True)
        if not self.frames:
            self._ledger.gaps.add("", "no frames", "no frames: none has arrived", (0, 0), True)
        return findings

    def inspection(self) -> Inspection:
        """The result, after `finish`."""
        seconds = round(time.perf_counter() - self._started, 4)
        return inspection_of(self._ledger, self._described(), self.frames, seconds)

    def preview(self) -> Inspection:
        """The result if the run ended here. It can still go on."""
        copy = deepcopy(self)
        copy.finish()
        return copy.inspection()

    def _enter(self, steps: Iterable[Step]) -> list[Finding]:
        return [finding for step in steps for finding in self._ledger.add(step)]

    def _place_by_positions(self) -> list[Step]:
        positions, survey = self._read_positions(), self.survey
        records = self._unplaced + [FrameRecord(name=n, problem=ABSENT) for n in positions.absent]
        if positions.absent:
            ranks = {name: at for at, name in enumerate(in_run_order([r.name for r in records]))}
            records.sort(key=lambda record: ranks[record.name])
        self._odometer = Odometer(survey.frames_in_order, survey.one_run, positions.absent)
        steps = [step for record in records for step in self._odometer.add(record)]
        steps += self._odometer.finish()
        if not any(record.rails for record in records):
            return steps  # nothing tells their length
        placer = Placer(steps, positions, survey, self.start_wins)
        self._ledger = Ledger(survey, self.model, placer.route)
        self._ledger.warnings = dict.fromkeys(placer.warnings)
        return placer.steps

    def _read_positions(self) -> Positions:
        path = Path(self.survey.positions or "")
        if is_gpx(path):
            return match_track(path, self.root, self._unplaced, self.survey.clock_offset_s)
        return read_positions(path, [record.name for record in self._unplaced])

    def _described(self) -> dict[str, Any]:
        """The survey for `findings.json`, with what its positions showed."""
        fields: dict[str, Any] = msgspec.to_builtins(self.survey)
        route, table = self._ledger.route, self.survey.positions
        fields["positions"] = table and Path(table).name
        fields["coordinates"] = route.fixes is not None
        # Distance along a GPS track starts anywhere, unless the survey says where.
        if table and route.by_table and not is_gpx(table):
            fields["start_chainage_m"] = route.chainage(0)
            fields["direction"] = "decreasing" if (route.m_per_px or 0) < 0 else "increasing"
        return fields
