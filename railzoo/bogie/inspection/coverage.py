"""What a pass did not show."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from railzoo.bogie.findings import NOT_VISIBLE, TrainRecord, Unseen
from railzoo.bogie.inspection.verdicts import Bogie
from railzoo.bogie.inspection.views import KeyframeSelector

EDGE_S = 0.1  # a train that moves this near the video's start or end was already, or still, there
ENTRY = 0.6  # picture widths over which a train is measured before and after it is in the middle
MIN_SURENESS = 0.8  # the segmenter gives 0.86 or more where it was trained
MAX_GAP = 7  # bogie lengths, which is more than the longest vehicle has between its bogies
MAX_OVERHANG = 2.5  # bogie lengths, before the first bogie and after the last

NOT_CHECKED = [
    "the other side of the train",
    "flat wheels",
    "leaks from axle boxes",
    "whether the brakes work",
    "suspension movement",
    "anything between the bogies",
]


def describe_train(
    chooser: KeyframeSelector, bogies: Sequence[Bogie], px_per_m: float | None
) -> TrainRecord:
    motion, first, last = chooser.motion, chooser.first, chooser.last
    width, moving = first.size[0] if first else 0, motion.moving_s
    starts = bool(moving and first and moving[0] - first.seconds < EDGE_S)
    ends = bool(moving and last and last.seconds - moving[1] < EDGE_S)
    if bogies:  # a train that stands at either end of the video
        starts |= bogies[0].record.along < 0.3
        ends |= abs(motion.travel) - bogies[-1].record.along < 0.3
    direction = ("right" if motion.travel > 0 else "left") if moving else None
    speed = motion.typical_speed * width if moving and chooser.reader.timed else None
    length = max(abs(motion.travel) - ENTRY / 2 * (2 - starts - ends), 0) * width
    right, down = (motion.camera * width).round(1).tolist()
    return TrainRecord(
        direction=direction,
        side_seen=direction,  # a train that moves to the right shows its right side
        speed_mps=round(speed / px_per_m, 2) if speed and px_per_m else None,
        length_m=round(length / px_per_m, 1) if moving and px_per_m else None,
        speed_px_per_s=speed and round(speed, 1),
        starts_mid_train=bool(starts),
        ends_mid_train=bool(ends),
        camera_drift_px=(right, down),
    )


def not_inspected(
    chooser: KeyframeSelector, train: TrainRecord, bogies: Sequence[Bogie]
) -> Iterator[Unseen]:
    for problem in chooser.reader.problems:
        yield Unseen(frame=problem.frame, cause=problem.cause, reason=problem.reason)
    if not (chooser.first and chooser.last):
        return
    first, last = chooser.first.name, chooser.last.name
    if not train.direction:
        yield Unseen(frame=first, cause="no train", reason="no moving train was seen")
        return
    if not bogies:
        reason = "a train passed, but no bogie that the model knows was in view"
        yield Unseen(frame=first, cause="no bogie", reason=reason)
        return
    for mid_train, frame, reason in (
        (
            train.starts_mid_train,
            first,
            "the video starts mid-train: vehicles before it were not seen",
        ),
        (train.ends_mid_train, last, "the video ends mid-train: vehicles after it were not seen"),
    ):
        if mid_train:
            yield Unseen(frame=frame, cause="mid-train", reason=reason)
    if doubted := [bogie.record for bogie in bogies if bogie.confidence < MIN_SURENESS]:
        reason = (
            f"the model is unsure of the parts of {len(doubted)} bogies, so their states cannot be "
            "relied on: fine-tune it for this site"
        )
        yield Unseen(frame=doubted[0].frame, cause="unfamiliar", reason=reason)
    yield from _missed_bogies(bogies, train, abs(chooser.motion.travel))
    for record in (bogie.record for bogie in bogies):
        if hidden := [f"{p.name} {p.number}" for p in record.parts if p.state == NOT_VISIBLE]:
            reason = f"bogie {record.number}: not visible: {', '.join(hidden)}"
            yield Unseen(frame=record.frame, cause=NOT_VISIBLE, reason=reason, bogie=record.number)


def _missed_bogies(bogies: Sequence[Bogie], train: TrainRecord, travel: float) -> Iterator[Unseen]:
    first, last = bogies[0], bogies[-1]
    doubts = {
        a.record.number: "after"
        for a, b in pairwise(bogies)
        if b.record.along - a.record.along > MAX_GAP * a.length
    }
    sizes = Counter(bogie.record.vehicle for bogie in bogies)
    for bogie in bogies:
        cut_off = (bogie is first and train.starts_mid_train) or (
            bogie is last and train.ends_mid_train
        )
        if sizes[bogie.record.vehicle] == 1 and not cut_off:
            doubts.setdefault(bogie.record.number, "beside")
    for bogie, room, mid_train, side in (
        (first, first.record.along, train.starts_mid_train, "before"),
        (last, travel - last.record.along, train.ends_mid_train, "after"),
    ):
        if room > ENTRY + bogie.length * (MAX_GAP if mid_train else MAX_OVERHANG):
            doubts[bogie.record.number] = side
    for number, side in sorted(doubts.items()):
        reason = f"a bogie may have been missed {side} bogie {number}, going by the gaps"
        yield Unseen(
            frame=bogies[number - 1].record.frame, cause="no bogie", reason=reason, bogie=number
        )
