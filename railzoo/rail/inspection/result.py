"""A finished ledger as the content of `findings.json`."""

from collections import Counter
from functools import reduce
from typing import Any

from msgspec.structs import replace

from railzoo.core.card import WEAK_MODEL
from railzoo.core.findings import FINDINGS_FORMAT, RAILS_FORMAT, status_of
from railzoo.rail.familiarity import UNFAMILIAR, is_other_camera
from railzoo.rail.findings import Coverage, Inspection, NotInspected, RailCoverage, Span
from railzoo.rail.inspection.ledger import UNSEEN_RAIL, Ledger
from railzoo.rail.quality import BREAK
from railzoo.rail.survey.coverage import summarise
from railzoo.rail.survey.spans import merged, within, without


def inspection_of(
    ledger: Ledger, survey: dict[str, Any], frames: int, seconds: float
) -> Inspection:
    sides, void = ledger.tracker.sides(), _void(ledger)
    logs = {number: rail.coverage for number, rail in ledger.rails.items()}
    on_any_rail = merged(span for log in logs.values() for span in log.seen)
    shared = ledger.gaps.outside(on_any_rail)
    own = {number: _own_gaps(ledger, number, number in sides) for number in logs}
    of_single_rails = [gap for gaps in own.values() for gap in gaps]
    gaps = sorted(shared + of_single_rails, key=lambda gap: gap.along_px[0])
    unspoilt = without(on_any_rail, merged(gap.along_px for gap in of_single_rails))
    on_every_rail = reduce(within, (logs[number].seen for number in sides), unspoilt)

    def coverage(seen: list[Span], unseen: list[NotInspected], widths: Counter[int]) -> Coverage:
        return summarise([] if void else seen, void + unseen, widths, ledger.route, ledger.breaks)

    rails = [
        RailCoverage(
            number=number,
            side=side,
            coverage=coverage(logs[number].seen, shared + own[number], logs[number].head_widths),
        )
        for number, side in sides.items()
    ]
    head_widths: Counter[int] = sum((log.head_widths for log in logs.values()), Counter())
    unfamiliar = is_other_camera(ledger.unfamiliar_strips, ledger.strips)
    warnings = [UNFAMILIAR] * unfamiliar + list(ledger.warnings)
    if ledger.bridged:
        warnings.append(f"Frames of no use whose track others show: {ledger.bridged}.")
    return Inspection(
        format=RAILS_FORMAT if rails else FINDINGS_FORMAT,
        status=status_of(void + gaps),
        frames=frames,
        seconds=seconds,
        model=ledger.model.described | {"not_defects": list(ledger.model.not_defects)},
        survey=survey,
        coverage=coverage(on_every_rail, gaps, head_widths),
        rails=rails,
        warnings=warnings,
        unfamiliar_camera=unfamiliar,
        findings=sorted(ledger.findings, key=lambda f: (f.label != BREAK, f.along_px)),
        not_inspected=[replace(g, chainage_m=ledger.route.span(g.along_px)) for g in void + gaps],
        placed_frames=list(ledger.frames),
    )


def _own_gaps(ledger: Ledger, number: int, lasting: bool) -> list[NotInspected]:
    """One rail's gaps. Only a rail that lasts through the run is missed where it is not seen."""
    log = ledger.rails[number].coverage
    return [
        replace(gap, rail_number=number if len(ledger.rails) > 1 else None)
        for gap in log.gaps.outside(log.seen)
        if lasting or gap.cause != UNSEEN_RAIL[0]
    ]


def _void(ledger: Ledger) -> list[NotInspected]:
    """A gap over the whole run, if the model is too weak for finding nothing to mean anything."""
    frames, reason = ledger.frames, ledger.model.weakness
    if not (reason and frames):
        return []
    span = min(f.start_px for f in frames), max(f.start_px + f.length_px for f in frames)
    return [NotInspected(frame=frames[0].name, cause=WEAK_MODEL, reason=reason, along_px=span)]
