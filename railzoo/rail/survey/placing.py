"""Fit a run's frames to their stated positions, and check each against the other."""

from collections.abc import Mapping
from statistics import median
from typing import Any

import numpy as np
from msgspec.structs import replace

from railzoo.core.detections import Array
from railzoo.core.errors import InputError
from railzoo.rail.survey.agreement import (
    GPS_ERROR_M,
    Agreement,
    agreement,
    rounding_m,
    without_excursions,
)
from railzoo.rail.survey.description import Survey
from railzoo.rail.survey.numbering import not_one_run
from railzoo.rail.survey.odometer import Link, Step
from railzoo.rail.survey.positions import Positions
from railzoo.rail.survey.route import Route, path_m

HEAD_M = 0.07
PIXEL_ASPECTS = (0.1, 60)  # a pixel's length over its width, from any camera
WRONG_UNITS = {"feet": 3.2808, "yards": 1.0936, "centimetres": 100, "millimetres": 1000}


class Placer:
    """Gives `steps`, with room made for every jump in the positions, and their `route`.

    Args:
        start_wins: The survey's start chainage was given outright, so it moves the table's.
    """

    def __init__(
        self, steps: list[Step], positions: Positions, survey: Survey, start_wins: bool = False
    ) -> None:
        self.steps, self.positions, self.survey = list(steps), positions, survey
        self.start_wins, self.warnings = start_wins, list(positions.warnings)
        self._scale = survey.mm_per_px_along / 1000 if survey.mm_per_px_along else None
        self._close_tabled_breaks()
        if positions.chainage_m:
            route = self._by_chainage()
            self.route = Route(route.m_per_px, route.chainages, self._fixes(route), by_table=True)
        else:
            survey.require_scale_for_start()
            self.route = Route.by_scale(survey, self._fixes(None))
        self.warnings = [f"{positions.source.name}: {warning}" for warning in self.warnings]

    def _close_tabled_breaks(self) -> None:
        """Where a table gives both frames' chainage, it overrules the numbers in their names."""
        tabled = {} if self.positions.by_gps else self.positions.chainage_m
        known = self.positions.chainage_m or self.positions.coordinates
        moves = np.zeros(len(self.steps))
        for at in range(1, len(self.steps)):
            before, (place, record) = self.steps[at - 1].place, self.steps[at]
            overruled = place.link is Link.UNKNOWN or (place.link is Link.SKIPS and self._scale)
            if overruled and before.name in tabled and place.name in tabled:
                moves[at] = before.span[1] - place.start_px
                self.steps[at] = Step(replace(place, link=Link.TOUCHES), record)
            elif place.link is Link.UNKNOWN and not (before.name in known and place.name in known):
                raise InputError(not_one_run(before.name, place.name))
        self._move(moves)

    def _by_chainage(self) -> Route:
        source, survey = self.positions.source, self.survey
        rows, metres = self._anchors(self.positions.chainage_m)
        if self.positions.by_gps:
            metres = survey.sign * metres
        moves = set(np.sign(np.diff(metres)).tolist()) - {0}
        if len(moves) > 1:
            raise InputError(
                f"{source}: chainage both rises and falls. Inspect each direction as its own run."
            )
        if moves and survey.direction and moves != {survey.sign}:
            raise InputError(f"{source}: chainage is not {survey.direction}.")
        if not (moves or self._scale):
            raise InputError(f"{source}: one chainage needs --mm-per-px-along too.")
        sign, m_per_px = moves.pop() if moves else survey.sign, self._scale or 0.0
        if len(rows) > 1:
            error_m = GPS_ERROR_M if self.positions.by_gps else rounding_m(metres)
            fit = agreement(self._pixels(rows), sign * metres, self._scale, error_m)
            self._check_unit(fit, rows)
            self._make_room(rows, fit)
            m_per_px = self._scale or fit.m_per_px
        stated = Route(sign * m_per_px, np.array([self._pixels(rows), metres]))
        metres = metres + self._start_correction(stated.chainage(0) or 0.0)
        return Route(sign * m_per_px, np.array([self._pixels(rows), metres]))

    def _start_correction(self, tabled_m: float) -> float:
        given_m = self.survey.start_chainage_m
        if self.positions.by_gps:
            return (given_m or 0.0) - tabled_m
        if given_m is None or abs(given_m - tabled_m) < 0.01:
            return 0.0
        used = (
            "All chainages were moved to the survey's" if self.start_wins else "The table's holds"
        )
        self.warnings.append(f"it starts at {tabled_m} m, and the survey at {given_m} m. {used}.")
        return given_m - tabled_m if self.start_wins else 0.0

    def _check_unit(self, fit: Agreement, rows: list[int]) -> None:
        frame_px = self.steps[rows[0]].place.length_px
        said = f"{self.positions.source}: by it a frame is {fit.m_per_px * frame_px:.3g} m long"
        fix = "Check the unit in its heading, such as chainage_km or chainage_ft"
        if self.positions.by_gps:
            fix = "Check that the camera's clock agrees with it (--clock-offset-s)"
        if self._scale:
            ratio = fit.m_per_px / self._scale
            by_unit = any(abs(ratio / factor - 1) < 0.02 for factor in WRONG_UNITS.values())
            if not fit.fits_scale or (by_unit and rows[-1] - rows[0] > 2):
                by_scale = f"but by the scale {self._scale * frame_px:.3g} m"
                raise InputError(f"{said}, {by_scale}. {fix}, and --mm-per-px-along.")
            return
        heads = [rail.head[1] - rail.head[0] for _, record in self.steps for rail in record.rails]
        aspect = fit.m_per_px * median(heads) / HEAD_M if heads else 1
        if not PIXEL_ASPECTS[0] <= aspect <= PIXEL_ASPECTS[1]:
            raise InputError(f"{said}, which the rail's width belies. {fix}, or give the scale.")
        if not self.positions.unit_stated:
            self.warnings.append("`chainage` was read as metres. Call it chainage_m if it is.")

    def _fixes(self, route: Route | None) -> Array | None:
        """The route's coordinates. Without a `route` by chainage, they also tell the jumps."""
        if not self.positions.coordinates:
            return None
        rows, points = self._anchors(self.positions.coordinates)
        keep = without_excursions(self._pixels(rows), points)
        if not keep.all():
            self.warnings.append(f"{(~keep).sum()} fixes leap off the track, and were left out.")
        rows, points = np.compress(keep, rows).tolist(), points[keep]
        if len(rows) > 1 and not self.positions.by_gps:
            scale = abs(route.m_per_px or 0) if route else self._scale
            fit = agreement(self._pixels(rows), path_m(points), scale, GPS_ERROR_M)
            if not route:
                self._make_room(rows, fit)
            if not fit.fits_scale:
                self._doubt_coordinates(fit.m_per_px / (scale or 1))
            elif route and fit.unseen_px.any():
                where = self._between(rows, int(np.flatnonzero(fit.unseen_px)[0]))
                self.warnings.append(f"its coordinates jump {where}, but its chainage does not.")
        if unplaced := self._count_beyond(rows):
            self.warnings.append(
                f"{unplaced} frames lie before its first fix or after its last, so their findings "
                "have no coordinates."
            )
        points[:, 1] = np.unwrap(points[:, 1], period=360)
        fixes = np.column_stack([self._pixels(rows), points])
        # A row places a frame's first line, and the last row holds for all of its frame.
        last_leg = fixes[-1] - fixes[-2] if len(rows) > 1 else np.array([1.0, 0, 0])
        end = fixes[-1] + last_leg * self.steps[rows[-1]].place.length_px / last_leg[0]
        return np.vstack([fixes, end]).T.copy()

    def _count_beyond(self, rows: list[int]) -> int:
        """How many frames start outside these rows' frames."""
        first, last = self.steps[rows[0]].place.span[0], self.steps[rows[-1]].place.span[1]
        return sum(not first <= place.start_px < last for place, _ in self.steps)

    def _doubt_coordinates(self, ratio: float) -> None:
        said = f"its coordinates move {ratio:.2f} times as far as the frames do"
        if not self.positions.unit_stated and not self._scale and 0 < ratio < 0.5:
            raise InputError(f"{self.positions.source}: {said}. Put the unit in `chainage`.")
        self.warnings.append(f"{said}. Check them, the chainage and the scale.")

    def _anchors(self, values: Mapping[str, Any]) -> tuple[list[int], Array]:
        """The frames that reach new ground and have a new value, and those values.

        A logger repeats its last value until it has another, so a repeat says nothing.
        """
        rows, furthest = [], -np.inf
        for at, (place, _) in enumerate(self.steps):
            if place.name in values and place.start_px > furthest + place.length_px / 100:
                rows.append(at)
                furthest = place.start_px
        stated = np.array([values[self.steps[at].place.name] for at in rows], float)
        changes = np.diff(stated.reshape(len(rows), -1), axis=0, prepend=np.inf)
        fresh = np.abs(changes).sum(1) > 0
        fresh[-1] = True
        return np.compress(fresh, rows).tolist(), stated[fresh]

    def _pixels(self, rows: list[int]) -> Array:
        return np.array([self.steps[at].place.start_px for at in rows], float)

    def _make_room(self, rows: list[int], fit: Agreement) -> None:
        """Put each jump at a break between its two rows if there is one, or else at the second."""
        moves = np.zeros(len(self.steps))
        for leg in np.flatnonzero(fit.unseen_px).tolist():
            between = range(rows[leg] + 1, rows[leg + 1] + 1)
            at = next(filter(self._may_hide_a_jump, between), between[-1])
            if len(between) > 1 and not self._may_hide_a_jump(at):
                self.warnings.append(
                    f"track is missing somewhere {self._between(rows, leg)}, so places there are "
                    "unsure. Add rows between them."
                )
            moves[at] = round(fit.unseen_px[leg], 2)
            place, record = self.steps[at]
            self.steps[at] = Step(replace(place, link=Link.SKIPS), record)
        self._move(moves)
        if len(short := np.flatnonzero(fit.short)) and self.positions.chainage_m:
            first = self._between(rows, int(short[0]))
            self.warnings.append(
                f"in {len(short)} places it moves less than the frames, as {first}."
            )

    def _may_hide_a_jump(self, at: int) -> bool:
        place = self.steps[at].place
        return (
            place.link not in (Link.TOUCHES, Link.OVERLAPS) or place.name in self.positions.absent
        )

    def _between(self, rows: list[int], leg: int) -> str:
        first, second = (self.steps[at].place.name for at in rows[leg : leg + 2])
        return f"between {first} and {second}"

    def _move(self, moves: Array) -> None:
        """Move each frame along by its own entry and all before it."""
        self.steps = [
            Step(replace(place, start_px=round(place.start_px + by, 2)), record)
            for (place, record), by in zip(self.steps, np.cumsum(moves).tolist(), strict=True)
        ]
