"""What changed on one rail between two inspections."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from railzoo.core.assignment import greedy_pairs
from railzoo.core.detections import Array
from railzoo.rail.findings import Finding, Inspection
from railzoo.rail.survey.alignment import DRIFT, GATE, Alignment, Marks, align, likeness
from railzoo.rail.survey.spans import merged

CHANGES_FORMAT = 1
STATES = ("new", "grown", "unchanged", "not seen again", "not inspected")
# More than an unchanged defect's length or width differed on repeat runs: docs/benchmarks.md.
REPEAT_SPREAD = 0.55
# Of a stated chainage: if findings confirm that it is off, and if there are too few to tell.
START_SDS_M = (3.0, 0.1)
TURNED_ODDS = -1.0  # of a run being reversed or mirrored, as a logarithm


class Change(Struct):
    state: str
    old: Finding | None
    new: Finding | None
    inspected_before: bool = True  # false for a new finding that the old run could not have made

    @property
    def latest(self) -> Finding:
        finding = self.new or self.old
        assert finding is not None
        return finding


class Changes(Struct, kw_only=True):
    format: int = CHANGES_FORMAT
    counts: dict[str, int]  # of defects, by state
    alignment: str  # `by findings`, or `unsure` if too few findings confirm it
    growth_beyond: float
    warnings: list[str] = []  # why the runs cannot be compared in full
    changes: list[Change]


@dataclass(frozen=True)
class _Run:
    """An inspection in head widths, turned to run the old one's way."""

    findings: list[Finding]
    marks: Marks


def compare_rail(old: Inspection, new: Inspection) -> tuple[list[Change], Alignment]:
    """For two inspections of one rail: each finding's state, and how the runs line up."""
    in_metres = old.coverage.inspected_m is not None
    head_m = (_head_m(old) or _head_m(new) or 1.0) if in_metres else None
    before = _lay_out(old, head_m)
    after, alignment = _line_up(before.marks, old, new, head_m)

    anchors = before.marks.along[alignment.pairs[:, 0]], after.marks.along[alignment.pairs[:, 1]]
    expected = _carry(before.marks.along, *anchors)
    partner = _pair(before.marks, after.marks, expected)
    inspected = after.marks.covers(expected, before.marks.sizes[:, 0])
    changes = []
    for index, finding in enumerate(before.findings):
        if index in partner:
            again = after.findings[partner[index]]
            changes.append(
                Change("grown" if _grown(finding, again) else "unchanged", finding, again)
            )
        else:
            changes.append(
                Change("not seen again" if inspected[index] else "not inspected", finding, None)
            )
    earlier = before.marks.covers(
        _carry(after.marks.along, *anchors[::-1]), after.marks.sizes[:, 0]
    )
    for index in sorted(set(range(len(after.findings))) - set(partner.values())):
        changes.append(Change("new", None, after.findings[index], bool(earlier[index])))
    return changes, alignment


def _head_m(run: Inspection) -> float | None:
    """The length of track that is as many pixels long as the head is wide."""
    lines = sum(stop - start for start, stop in run.coverage.inspected_px)
    return (
        lines and (run.coverage.inspected_m or 0) / lines * (run.coverage.head_width_px or 0)
    ) or None


def _lay_out(run: Inspection, head_m: float | None, way: int = 1, side: int = 1) -> _Run:
    head = run.coverage.head_width_px or 1.0
    spans = run.coverage.inspected_chainage_m if head_m else run.coverage.inspected_px
    unit = way * (head_m or head)
    along = np.array([f.chainage_m if head_m else f.along_px for f in run.findings], float) / unit
    order = np.argsort(along, kind="stable")
    findings = [run.findings[index] for index in order]
    marks = Marks(
        along[order],
        side * np.array([f.across_px for f in findings]) / head,
        np.reshape([(f.length_px, f.width_px) for f in findings], (-1, 2)).clip(1) / head,
        np.array([f.label for f in findings], object),
        np.reshape(merged([(a / unit, b / unit) for a, b in spans or []]), (-1, 2)),
    )
    return _Run(findings, marks)


def _line_up(
    before: Marks, old: Inspection, new: Inspection, head_m: float | None
) -> tuple[_Run, Alignment]:
    starts = [run.survey.get("start_chainage_m") for run in (old, new)]
    if not head_m or starts[0] is None or starts[1] is None:
        turns = [_lay_out(new, head_m, *turn) for turn in ((1, 1), (-1, -1), (-1, 1))]
        anywhere = sum(np.ptp(marks.seen) for marks in (before, turns[0].marks) if len(marks.seen))
        return _best_turn(before, turns, np.full(len(before.along), anywhere))
    # Chainage settles the direction, but not whether the cameras were turned round.
    turns = [_lay_out(new, head_m, 1, side) for side in (1, -1)]
    drift = DRIFT * np.hypot(before.along - starts[0] / head_m, before.along - starts[1] / head_m)
    for start_sd_m in START_SDS_M:
        after, found = _best_turn(before, turns, np.hypot(start_sd_m / head_m, drift))
        if found.sure:
            break
    return after, found


def _best_turn(before: Marks, turns: list[_Run], offset_sd: Array) -> tuple[_Run, Alignment]:
    """The way round that fits best. With no pairs that beat chance, the first as it lies."""
    fits = [align(before, turn.marks, offset_sd) for turn in turns]
    best = int(np.argmax([fit.score + TURNED_ODDS * bool(n) for n, fit in enumerate(fits)]))
    if fits[best].score <= 0:
        return turns[0], Alignment(np.empty((0, 2), int), 0.0)
    return turns[best], fits[best]


def _carry(places: Array, anchors: Array, images: Array) -> Array:
    """Places of one run in the other, by the offsets at the nearest sure pairs."""
    if not len(anchors):
        return places
    order = np.argsort(anchors)
    return np.asarray(places + np.interp(places, anchors[order], (images - anchors)[order]))


def _pair(old: Marks, new: Marks, expected: Array) -> dict[int, int]:
    """Old index to new index, one to one, the best fits first."""
    fits, old_variance, new_variance = [], old.variance, new.variance
    reach = GATE * np.sqrt(old_variance + new_variance.max(initial=0))
    for i, (low, high) in enumerate(
        np.searchsorted(new.along, [expected - reach, expected + reach]).T
    ):
        j = np.arange(low, high)
        fit = likeness(old, i, new, j) - 0.5 * (new.along[j] - expected[i]) ** 2 / (
            old_variance[i] + new_variance[j]
        )
        fits += [
            (-value, i, partner)
            for value, partner in zip(fit.tolist(), j.tolist(), strict=True)
            if value > -(GATE**2) / 2
        ]
    return dict(greedy_pairs(np.array([pair for _, *pair in sorted(fits)])))


def _grown(old: Finding, new: Finding) -> bool:
    length = (
        new.length_mm / old.length_mm
        if new.length_mm and old.length_mm
        else new.length_px / old.length_px
    )
    width = (
        new.width_mm / old.width_mm
        if new.width_mm and old.width_mm
        else new.width_px / old.width_px
    )
    return max(length, width) > 1 + REPEAT_SPREAD
