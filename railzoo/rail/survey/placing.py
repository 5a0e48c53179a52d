"""Place each frame of a run along the track."""

import re
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from railzoo.core.errors import InputError
from railzoo.rail.findings import Span
from railzoo.rail.survey.description import Survey
from railzoo.rail.survey.positions import read_positions

MAX_MISSING = 5000  # frames; a longer jump in the numbers is another run
ODOMETER_SLACK = 0.05  # of a frame: positions that disagree with the scale by more show a gap
_NUMBERED = re.compile(r"(.*?)(\d+)([^\d/]*)\.\w+")


@dataclass(frozen=True)
class Place:
    """Where a frame lies. Its first line was scanned first."""

    slot: int  # counts frames, the missing ones too
    start_px: float
    length_px: int
    start_m: float | None
    m_per_px: float | None  # negative if chainage falls
    follows: bool  # it starts where the frame before ends

    def chainage(self, row: float) -> float | None:
        if self.start_m is None or self.m_per_px is None:
            return None
        return round(self.start_m + row * self.m_per_px, 4)

    def chainages(self, start: float, stop: float) -> Span | None:
        a, b = self.chainage(start), self.chainage(stop)
        return None if a is None or b is None else (a, b)


def frames_apart(before: str, after: str) -> int | None:
    """By the last number in the names. None if they are not of one numbered series."""
    a, b = _NUMBERED.fullmatch(before), _NUMBERED.fullmatch(after)
    if not (a and b and a.group(1, 3) == b.group(1, 3)):
        return None
    step = int(b[2]) - int(a[2])
    return step if 0 < step <= MAX_MISSING else None


class _Line:
    """Straight lines through known points, continued past both ends."""

    def __init__(self, points: dict[int, float]) -> None:
        self.slots, self.values = np.array(sorted(points.items())).T.copy()

    def slope(self, slot: float) -> float | None:
        if len(self.slots) < 2:
            return None
        at = min(max(int(self.slots.searchsorted(slot, "right")), 1), len(self.slots) - 1)
        return float(
            (self.values[at] - self.values[at - 1]) / (self.slots[at] - self.slots[at - 1])
        )

    def at(self, slot: float, slope_outside: float | None = None) -> float:
        inside = min(max(slot, self.slots[0]), self.slots[-1])
        slope = (self.slope(slot) or 0.0) if slope_outside is None else slope_outside
        return float(np.interp(inside, self.slots, self.values) + (slot - inside) * slope)


class Placer:
    """Call `place` for each of `names` in turn."""

    def __init__(self, names: list[str], survey: Survey) -> None:
        self.survey = survey
        self.steps = [
            1 if survey.frames_in_order else frames_apart(*pair) for pair in pairwise(names)
        ]
        self.slots = list(accumulate((step or 2 for step in self.steps), initial=0))
        table = read_positions(Path(survey.positions), names) if survey.positions else {}
        self.lines = {
            name: _Line({self.slots[index]: value for index, value in values.items()})
            for name, values in table.items()
        }
        self.sign = -1 if survey.direction == "decreasing" else 1
        if "chainage" in self.lines:
            self._check_chainages(self.lines["chainage"])
        elif survey.start_chainage_m is not None and not survey.mm_per_px_along:
            raise InputError("A start chainage needs a scale. Add --mm-per-px-along.")
        by_counting = any(len(values) < len(names) for values in table.values()) or (
            survey.mm_per_px_along and "chainage" not in table
        )
        if by_counting and None in self.steps:
            at = self.steps.index(None)
            raise InputError(
                f"{names[at]} and {names[at + 1]} are not numbered as one run, so their distance "
                "is unknown. Inspect one run at a time, give every frame's chainage in "
                "--positions, or add --frames-in-order if each file follows the one before."
            )
        self._last: Place | None = None
        self._count = 0

    def _check_chainages(self, line: _Line) -> None:
        moves = set(np.sign(np.diff(line.values)).tolist()) - {0}
        if len(moves) > 1:
            raise InputError(
                f"{self.survey.positions}: chainage both rises and falls. Inspect each direction "
                "as its own run."
            )
        if moves and self.survey.direction and moves != {self.sign}:
            raise InputError(f"{self.survey.positions}: chainage is not {self.survey.direction}.")
        if not moves and not self.survey.mm_per_px_along:
            raise InputError(f"{self.survey.positions}: one chainage needs --mm-per-px-along too.")
        self.sign = int(moves.pop()) if moves else self.sign

    def described(self) -> dict[str, Any]:
        """The survey for `findings.json`, with what its table of positions showed."""
        fields: dict[str, Any] = msgspec.to_builtins(self.survey)
        fields["positions"] = self.survey.positions and Path(self.survey.positions).name
        fields["coordinates"] = "latitude" in self.lines
        if line := self.lines.get("chainage"):
            fields["start_chainage_m"] = line.at(0)
            fields["direction"] = "decreasing" if self.sign < 0 else "increasing"
        return fields

    def place(self, length_px: int) -> Place:
        slot, last = self.slots[self._count], self._last
        step = self.steps[self._count - 1] if last else None
        start_px = last.start_px + (slot - last.slot) * last.length_px if last else 0.0
        scale = self.survey.mm_per_px_along
        m_per_px = self.sign * scale / 1000 if scale else None
        start_m, follows = None, step == 1
        if line := self.lines.get("chainage"):
            frame_m, spacing = m_per_px and m_per_px * length_px, line.slope(slot)
            start_m = line.at(slot, frame_m)
            if (
                spacing
                and length_px
                and (not frame_m or abs(spacing / frame_m - 1) <= ODOMETER_SLACK)
            ):
                m_per_px = spacing / length_px
            if frame_m and last and (end_m := last.chainage(last.length_px)) is not None:
                follows = abs(start_m - end_m) <= ODOMETER_SLACK * abs(frame_m)
        elif m_per_px:
            start_m = (self.survey.start_chainage_m or 0.0) + start_px * m_per_px
        self._last, self._count = (
            Place(slot, start_px, length_px, start_m, m_per_px, follows),
            self._count + 1,
        )
        return self._last

    def coordinates(self, place: Place, row: float) -> tuple[float | None, float | None]:
        """Latitude and longitude, if the table has them and reaches this frame."""
        line = self.lines.get("latitude")
        if not line or not line.slots[0] <= place.slot <= line.slots[-1]:
            return None, None
        slot = place.slot + row / place.length_px
        return round(line.at(slot), 7), round(self.lines["longitude"].at(slot), 7)
