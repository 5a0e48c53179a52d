"""From what the views say of each part to its state, and to one finding for each fault."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from railzoo.bogie.findings import (
    DOUBTFUL,
    MISSING,
    NOT_VISIBLE,
    ODD,
    SOUND,
    SUSPECT,
    BogieRecord,
    Fault,
    FrameBox,
    FrameName,
    PartState,
)
from railzoo.bogie.inspection.anomaly import Anomaly
from railzoo.bogie.inspection.judging import Slot
from railzoo.bogie.inspection.presence import Census
from railzoo.bogie.layouts import Pattern
from railzoo.core.boxes import areas, intersections
from railzoo.core.masks import FOREIGN

SOUND_FROM = 0.95  # a part with a lower assert score and no finding is doubtful
ODD_DOUBT_FROM = 0.5  # oddness only ranks, and half is its limit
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
    seconds: dict[FrameName, float]  # of each of its views
    spoiled: bool  # by damage to the video
    anomalies: list[Anomaly] | None = None


class Arbiter:
    """Weighs each bogie against the train's like bogies.

    Args:
        bogies: All of the train's, numbered.
        rightwards: Whether its front is on the right, from where like parts are numbered.
        min_score: The least chance of a fault that is reported.
    """

    def __init__(
        self, bogies: Sequence[Bogie], classes: Sequence[str], rightwards: bool, min_score: float
    ) -> None:
        self.classes, self.rightwards, self.min_score = classes, rightwards, min_score
        self.censuses = defaultdict[tuple[str, int], Census](Census)  # by type and label
        for bogie in bogies:
            labels, record = bogie.pattern.slots.labels, bogie.record
            for label in np.unique(labels).tolist():
                own = [bogie.slots[n] for n in np.flatnonzero(labels == label)]
                self.censuses[record.type, label].add(record.number, record.vehicle, own)
        self._remnants = {
            slot: chance
            for census in self.censuses.values()
            for slot, chance in census.remnant_chances().items()
        }

    def conclude(self, bogie: Bogie) -> list[Fault]:
        """Fill in its record's parts, and return its faults."""
        faults = [
            Fault(label=FOREIGN, score=score, part=FOREIGN, boxes=boxes)
            for score, boxes in bogie.objects
            if score >= self.min_score
        ]
        parts = {}
        for n, slot in enumerate(bogie.slots):
            part, fault = self._judge(bogie, n)
            if part:
                parts[n] = part
            if part and fault:
                faults.append(_fault(fault, 1.0 - (part.bpas or 0), part, slot.boxes))
        self._add_anomalies(bogie, parts, faults)
        bogie.record.parts = sorted(parts.values(), key=lambda part: (part.name, part.number))
        for fault_found in faults:
            fault_found.bogie, fault_found.vehicle = bogie.record.number, bogie.record.vehicle
            fault_found.seconds = round(bogie.seconds[fault_found.boxes[0].frame], 3)
        return _without_echoes(faults)

    def _judge(self, bogie: Bogie, n: int) -> tuple[PartState | None, str | None]:
        """One slot's part, unless the train was built without it, and its fault if it has one."""
        slot, labels, optional = (
            bogie.slots[n],
            bogie.pattern.slots.labels,
            bogie.pattern.optional[n],
        )
        census = self.censuses[bogie.record.type, labels[n]]
        is_due = slot.present or census.expects(bogie.record.vehicle, optional)
        if optional and not (is_due or census.is_fitted):
            return None, None
        ahead = labels[n + 1 :] if self.rightwards else labels[:n]
        part = PartState(
            name=self.classes[labels[n]],
            number=1 + int(np.count_nonzero(ahead == labels[n])),
            slot=n,
            state=NOT_VISIBLE,
            bpas=None,
            views=slot.views,
            box=slot.boxes[0] if slot.boxes else None,
        )
        if not (slot.views and (is_due or census.is_fitted)):
            return part, None
        whole = 1 - self._remnants.get(id(slot), 0)
        part.bpas = round(min(slot.bpas, whole), 4)
        if not (is_due and 1 - part.bpas >= self.min_score):
            part.state = SOUND if part.bpas >= SOUND_FROM else DOUBTFUL
            return part, None
        part.state = SUSPECT
        is_damaged = slot.present and slot.bpas <= max(whole, 0.5)
        return part, slot.fault if is_damaged else MISSING

    def _add_anomalies(
        self, bogie: Bogie, parts: dict[int, PartState], faults: list[Fault]
    ) -> None:
        for odd in sorted(bogie.anomalies or [], key=lambda odd: -odd.score):
            part = parts.get(odd.slot)
            if not part or part.state in (SUSPECT, NOT_VISIBLE):
                continue
            if any(_overlap(odd.boxes, fault.boxes) for fault in faults):
                continue
            troubled = faults or any(other.state == NOT_VISIBLE for other in parts.values())
            is_fault = odd.score >= max(self.min_score, ODD_BESIDE * bool(troubled))
            if is_fault or odd.score >= ODD_DOUBT_FROM:
                part.state = SUSPECT if is_fault else DOUBTFUL
                part.bpas = round(min(part.bpas or 0, 1 - odd.score), 4)
            if is_fault:
                faults.append(_fault(ODD, odd.score, part, odd.boxes))


def _without_echoes(faults: list[Fault]) -> list[Fault]:
    """The surest first. A part that hangs across its neighbour can make that one look broken."""
    kept: list[Fault] = []
    for fault in sorted(faults, key=lambda f: (f.label in ("broken", ODD), -f.score)):
        fault.score = round(fault.score, 4)
        loose = (other for other in kept if other.label in ("hanging", "dragging"))
        if fault.label != "broken" or not any(_overlap(fault.boxes, o.boxes) for o in loose):
            kept.append(fault)
    return kept


def _fault(label: str, score: float, part: PartState, boxes: list[FrameBox]) -> Fault:
    return Fault(label=label, score=score, part=part.name, part_number=part.number, boxes=boxes)


def _overlap(ours: Sequence[FrameBox], theirs: Sequence[FrameBox]) -> bool:
    for a, b in (np.array([a.xyxy, b.xyxy]) for a in ours for b in theirs if a.frame == b.frame):
        if intersections(a[None], b[None])[0, 0] > SAME_FAULT * min(areas(a), areas(b)):
            return True
    return False
