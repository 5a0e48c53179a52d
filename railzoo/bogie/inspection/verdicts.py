"""From what the views say of each part to its state, and to one finding for each fault."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from railzoo.bogie.findings import (
    MISSING,
    NOT_VISIBLE,
    ODD,
    SOUND,
    SUSPECT,
    BogieRecord,
    Fault,
    FrameBox,
    PartState,
)
from railzoo.bogie.inspection.anomaly import Anomaly
from railzoo.bogie.inspection.judging import Slot
from railzoo.bogie.layouts import Pattern
from railzoo.core.boxes import areas, intersections
from railzoo.core.masks import FOREIGN

USUALLY = 0.6  # of like bogies must show a part, for its absence on one to mean it is missing
MIN_PEERS = 2
ODD_BESIDE = 0.75  # a fault or a cover makes its neighbours look a little odd too
SAME_FAULT = 0.25  # of the smaller box lies in the larger


@dataclass
class Bogie:
    """What is kept of a bogie once it has passed."""

    record: BogieRecord
    length: float  # in picture widths
    confidence: float
    pattern: Pattern
    slots: list[Slot]
    objects: list[tuple[float, list[FrameBox]]]
    anomalies: list[Anomaly] | None = None


def conclude(
    bogies: Sequence[Bogie], classes: Sequence[str], rightwards: bool, min_score: float
) -> list[Fault]:
    """Fill in each record's parts, and return the faults."""
    seen, looked = Counter[tuple[str, int]](), Counter[tuple[str, int]]()
    for bogie in bogies:
        for key in {(bogie.pattern.name, label) for label, slot in _labelled(bogie) if slot.views}:
            looked[key] += 1
            seen[key] += any(slot.present for label, slot in _labelled(bogie) if label == key[1])
    faults = []
    for bogie in bogies:
        expected = [
            _expected(seen[key], looked[key], optional)
            for label, optional in zip(
                bogie.pattern.slots.labels.tolist(), bogie.pattern.optional, strict=True
            )
            for key in [(bogie.pattern.name, label)]
        ]
        faults += _conclude_one(bogie, classes, expected, rightwards, min_score)
    return faults


def _labelled(bogie: Bogie) -> list[tuple[int, Slot]]:
    return list(zip(bogie.pattern.slots.labels.tolist(), bogie.slots, strict=True))


def _expected(seen: int, looked: int, optional: bool) -> bool:
    """A part that hardly any bogie of the train shows is one that this camera cannot make out."""
    if looked <= MIN_PEERS and not optional:
        return True
    return seen > 0 and seen >= USUALLY * (looked - 1)


def _conclude_one(
    bogie: Bogie, classes: Sequence[str], expected: list[bool], rightwards: bool, min_score: float
) -> list[Fault]:
    labels, states = bogie.pattern.slots.labels, {}
    faults = [
        Fault(label=FOREIGN, score=s, part=FOREIGN, boxes=b)
        for s, b in bogie.objects
        if s >= min_score
    ]
    for n, slot in enumerate(bogie.slots):
        if not (slot.present or expected[n]) and bogie.pattern.optional[n]:
            continue  # this train's bogies were built without it
        visible = slot.views and (slot.present or expected[n])
        number = 1 + np.count_nonzero((labels[n + 1 :] if rightwards else labels[:n]) == labels[n])
        part = states[n] = PartState(
            name=classes[labels[n]],
            number=int(number),
            state=SOUND if visible else NOT_VISIBLE,
            bpas=round(slot.bpas, 4) if visible else None,
            views=slot.views,
            box=slot.boxes[0] if slot.boxes else None,
        )
        if visible and (1 - slot.bpas >= min_score or not slot.present):
            part.state = SUSPECT
            faults.append(
                _fault(slot.fault if slot.present else MISSING, 1 - slot.bpas, part, slot.boxes)
            )
    for odd in sorted(bogie.anomalies or [], key=lambda odd: -odd.score):
        troubled = bool(faults) or any(part.state != SOUND for part in states.values())
        if odd.score < max(min_score, ODD_BESIDE * troubled) or odd.slot not in states:
            continue
        part = states[odd.slot]
        if part.state == SOUND and not any(_overlap(odd.boxes, fault.boxes) for fault in faults):
            part.state, part.bpas = SUSPECT, round(min(part.bpas or 0, 1 - odd.score), 4)
            faults.append(_fault(ODD, odd.score, part, odd.boxes))
    bogie.record.parts = sorted(states.values(), key=lambda part: (part.name, part.number))

    # A part that hangs across its neighbour can make that one look broken too.
    kept: list[Fault] = []
    for fault in sorted(faults, key=lambda f: (f.label in ("broken", ODD), -f.score)):
        fault.score, fault.bogie, fault.vehicle = (
            round(fault.score, 4),
            bogie.record.number,
            bogie.record.vehicle,
        )
        if fault.label != "broken" or not any(
            _overlap(fault.boxes, other.boxes)
            for other in kept
            if other.label in ("hanging", "dragging")
        ):
            kept.append(fault)
    return kept


def _fault(label: str, score: float, part: PartState, boxes: list[FrameBox]) -> Fault:
    return Fault(label=label, score=score, part=part.name, part_number=part.number, boxes=boxes)


def _overlap(ours: Sequence[FrameBox], theirs: Sequence[FrameBox]) -> bool:
    for a, b in (np.array([a.xyxy, b.xyxy]) for a in ours for b in theirs if a.frame == b.frame):
        if intersections(a[None], b[None])[0, 0] > SAME_FAULT * min(areas(a), areas(b)):
            return True
    return False
