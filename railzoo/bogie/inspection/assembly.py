"""From the bogies that have passed to a train's `Examination`."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from railzoo.bogie.findings import SUSPECT, Consist, Examination, Fault, RulesRecord, Unseen
from railzoo.bogie.inspection.coverage import NOT_CHECKED, describe_train, not_inspected
from railzoo.bogie.inspection.doubts import cast_doubt, judge_site
from railzoo.bogie.inspection.numbering import vehicles
from railzoo.bogie.inspection.rules import Rules
from railzoo.bogie.inspection.verdicts import Arbiter, Bogie
from railzoo.bogie.inspection.views import KeyframeSelector
from railzoo.bogie.predictor import PartModel
from railzoo.core.card import WEAK_MODEL
from railzoo.core.errors import InputError
from railzoo.core.findings import check_min_score, status_of

STOPPED = "stopped"


@dataclass(frozen=True)
class Settings:
    """How one train is examined. `railzoo.inspect_bogie` describes each."""

    model: PartModel
    rules: Rules
    min_score: float = 0.5
    px_per_m: float | None = None
    consist: Consist | None = None
    video: str = "VIDEO"  # as the `adapt` command should name it

    def __post_init__(self) -> None:
        check_min_score(self.min_score)
        if self.px_per_m is not None and not 0 < self.px_per_m < 1e6:
            raise InputError(f"--px-per-m must be above 0, not {self.px_per_m}.")
        if not self.model.card.spec.layouts:
            raise InputError(
                "This model knows no type of bogie: no training picture showed a whole one with "
                "three parts or more. Label such a picture, and train again."
            )


def assemble(
    passed: Sequence[Bogie], selector: KeyframeSelector, settings: Settings, stopped: bool = False
) -> Examination:
    """The result, but for its `views` and `seconds`. `stopped` says that more may follow."""
    model, card, source = settings.model, settings.model.card, selector.source
    bogies = _numbered(passed, selector.motion.travel)
    train = describe_train(selector, bogies, settings.px_per_m)
    arbiter = Arbiter(bogies, card.classes, train.direction == "right", settings.min_score)
    findings = [fault for bogie in bogies for fault in arbiter.conclude(bogie)]
    for number, finding in enumerate(findings, 1):
        finding.id, finding.action = number, settings.rules.action(finding.part, finding.label)
    _number_axles(bogies)

    limit, weakness = card.min_confidence, card.weakness()
    unfamiliar = judge_site(bogies, limit, settings.video) if train.direction else None
    doubted = [b for b in bogies if unfamiliar or weakness or b.spoiled or b.confidence < limit]
    cast_doubt(doubted, findings)

    unseen = [Unseen(frame=0, cause=WEAK_MODEL, reason=weakness)] if weakness else []
    unseen += not_inspected(selector, train, bogies, limit, unfamiliar)
    absent, never_seen = _absences(arbiter, bogies)
    unseen += absent
    consist = settings.consist and copy(settings.consist)
    if stopped:
        reason = "the run was stopped, and bogies after this frame were not examined"
        unseen.append(Unseen(frame=passed[-1].record.frame, cause=STOPPED, reason=reason))
    elif consist:
        unseen += _name_vehicles(consist, bogies, findings)
    if source.started:
        _set_times(source.started[0], bogies, findings)
    unjudged = ["broken, hanging and dragging parts: the model has no classifier"]
    return Examination(
        status=status_of(unseen),
        source=source.title,
        started_at=source.started and _iso(source.started[0]),
        clock=source.started and source.started[1],
        frames=source.count,
        views=0,
        seconds=0,
        model=card.described(model.digest, model.engine_name, settings.min_score),
        rules=RulesRecord(source=settings.rules.source, rows=settings.rules.rows),
        unfamiliar=unfamiliar,
        consist=None if stopped else consist,
        train=train,
        bogies=[bogie.record for bogie in bogies],
        findings=findings,
        not_inspected=unseen,
        not_checked=NOT_CHECKED + never_seen + unjudged * (model.classifier is None),
    )


def _numbered(passed: Sequence[Bogie], travel: float) -> list[Bogie]:
    """Copies, in the train's order."""
    bogies = [replace(bogie, record=copy(bogie.record)) for bogie in passed]
    way = -1 if travel < 0 else 1
    for bogie in bogies:
        bogie.record.along = round(way * float(bogie.record.along), 3)
    bogies = sorted(bogies, key=lambda bogie: bogie.record.along)
    owners = vehicles([b.record.along for b in bogies], [b.length for b in bogies])
    for number, (bogie, vehicle) in enumerate(zip(bogies, owners, strict=True), 1):
        bogie.record.number, bogie.record.vehicle = number, vehicle
    return bogies


def _number_axles(bogies: Sequence[Bogie]) -> None:
    axles = 0
    for record in (bogie.record for bogie in bogies):
        count = sum(part.name.casefold() == "wheel" for part in record.parts) or 2
        record.axles, axles = list(range(axles + 1, axles + count + 1)), axles + count


def _absences(arbiter: Arbiter, bogies: Sequence[Bogie]) -> tuple[list[Unseen], list[str]]:
    """Parts that too few like bogies have to call them missing; and those that none has."""
    reported = {
        (bogie.record.number, part.name)
        for bogie in bogies
        for part in bogie.record.parts
        if part.state == SUSPECT
    }
    absent, never_seen = [], []
    for (_, label), census in arbiter.censuses.items():
        name = arbiter.classes[label]
        lacking = [number for number in census.lacking if (number, name) not in reported]
        if lacking and not census.is_fitted:
            never_seen.append(f"{name}: none was seen on this train, which may be built without")
        elif lacking:
            reason = (
                f"no {name} on bogie {', '.join(map(str, lacking))}, though {len(census.having)} "
                "like bogies have one: check whether it is missing, or was never fitted"
            )
            frame = bogies[lacking[0] - 1].record.frame
            absent.append(Unseen(frame=frame, cause="absent", reason=reason, bogie=lacking[0]))
    return absent, list(dict.fromkeys(never_seen))


def _name_vehicles(
    consist: Consist, bogies: Sequence[Bogie], findings: Sequence[Fault]
) -> list[Unseen]:
    """Only if the count agrees: one vehicle out, and every later fault goes to the wrong one."""
    counted = bogies[-1].record.vehicle if bogies else 0
    consist.matches = counted == len(consist.vehicles)
    if not consist.matches:
        reason = (
            f"{counted} {'vehicle was' if counted == 1 else 'vehicles were'} counted, but "
            f"{consist.source} lists {len(consist.vehicles)}, so they were not given its numbers"
        )
        return [
            Unseen(frame=bogies[0].record.frame if bogies else 0, cause="consist", reason=reason)
        ]
    for bogie in bogies:
        bogie.record.vehicle_id = consist.vehicles[bogie.record.vehicle - 1]
    for finding in findings:
        finding.vehicle_id = consist.vehicles[finding.vehicle - 1]
    return []


def _set_times(start: datetime, bogies: Sequence[Bogie], findings: Sequence[Fault]) -> None:
    for bogie in bogies:
        bogie.record.time = _iso(start + timedelta(seconds=bogie.record.seconds))
    for finding in findings:
        finding.time = _iso(start + timedelta(seconds=finding.seconds or 0))


def _iso(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds")
