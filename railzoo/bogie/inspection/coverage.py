"""What a pass did not show."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from railzoo.bogie.findings import NOT_VISIBLE, TrainRecord, Unfamiliar, Unseen
from railzoo.bogie.inspection.verdicts import Bogie
from railzoo.bogie.inspection.views import KeyframeSelector
from railzoo.io.video import Problem

EDGE_S = 0.1  # a train that moves this near the video's start or end was already, or still, there
ENTRY = 0.6  # picture widths over which a train is measured before and after it is in the middle
MAX_GAP = 7  # bogie lengths, which is more than the longest vehicle has between its bogies
MAX_OVERHANG = 2.5  # bogie lengths, before the first bogie and after the last
SAME_GAP = 0.06
UNFAMILIAR = "unfamiliar"

NOT_CHECKED = [
    "the other side of the train",
    "flat wheels",
    "leaks from axle boxes",
    "whether the brakes work",
    "suspension movement",
    "anything between the bogies",
]


def describe_train(
    selector: KeyframeSelector, bogies: Sequence[Bogie], px_per_m: float | None
) -> TrainRecord:
    """The train's direction, speed and length, and whether the video holds both of its ends."""
    motion, first, last = selector.motion, selector.first, selector.last
    width, moving = first.size[0] if first else 0, motion.moving_s
    starts = bool(moving and first and moving[0] - first.seconds < EDGE_S)
    ends = bool(moving and last and last.seconds - moving[1] < EDGE_S)
    if bogies:  # a train that stands at either end of the video
        starts |= selector.dropouts.starts_in_view or bogies[0].record.along < 0.3
        ends |= selector.dropouts.is_standing or abs(motion.travel) - bogies[-1].record.along < 0.3
    direction = ("right" if motion.travel > 0 else "left") if moving else None
    speed = motion.typical_speed * width if moving and selector.source.timed else None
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
    selector: KeyframeSelector,
    train: TrainRecord,
    bogies: Sequence[Bogie],
    min_confidence: float,
    unfamiliar: Unfamiliar | None,
) -> Iterator[Unseen]:
    """Everything that the pass leaves open. An unfamiliar site comes first."""
    if unfamiliar and bogies:
        reason = f"{unfamiliar.reason}. Run: {unfamiliar.command}"
        yield Unseen(frame=bogies[0].record.frame, cause=UNFAMILIAR, reason=reason)
    yield from _lost_footage(selector.source.problems, selector.dropouts.problems)
    if not (selector.first and selector.last):
        return
    first, last = selector.first.name, selector.last.name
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
    for record in (b.record for b in bogies if b.confidence < min_confidence and not unfamiliar):
        reason = f"bogie {record.number}: the model is unsure of its parts"
        yield Unseen(frame=record.frame, cause=UNFAMILIAR, reason=reason, bogie=record.number)
    yield from _missed_bogies(bogies, train, abs(selector.motion.travel))
    for record in (bogie.record for bogie in bogies):
        if hidden := [f"{p.name} {p.number}" for p in record.parts if p.state == NOT_VISIBLE]:
            reason = f"bogie {record.number}: not visible: {', '.join(hidden)}"
            yield Unseen(frame=record.frame, cause=NOT_VISIBLE, reason=reason, bogie=record.number)


def _lost_footage(unread: Sequence[Problem], dropouts: Sequence[Problem]) -> Iterator[Unseen]:
    """What the reader could not read, and the dropouts that it does not account for."""
    spans = [problem.seconds for problem in unread if problem.seconds]
    own = [
        dropout
        for dropout in dropouts
        if dropout.seconds
        and not any(
            a - EDGE_S <= dropout.seconds[0] and dropout.seconds[1] <= b + EDGE_S for a, b in spans
        )
    ]
    for problem in [*unread, *own]:
        span = problem.seconds and (round(problem.seconds[0], 3), round(problem.seconds[1], 3))
        yield Unseen(frame=problem.frame, cause=problem.cause, reason=problem.reason, seconds=span)


def _hides_two(gaps: Sequence[float], n: int) -> bool:
    """Whether gap `n` is as long as it would be with two of its neighbours' kind missed in it."""
    before, after = gaps[max(n - 2, 0) : n][::-1], gaps[n + 1 : n + 3]
    is_expected = any(abs(gaps[n] / side[1] - 1) < SAME_GAP for side in (before, after) if side[1:])
    sums = [side[0] + 2 * side[1] for side in (before, after) if side[1:]]
    return not is_expected and any(abs(gaps[n] / total - 1) < SAME_GAP for total in sums)


def _missed_bogies(bogies: Sequence[Bogie], train: TrainRecord, travel: float) -> Iterator[Unseen]:
    first, last = bogies[0], bogies[-1]
    gaps = [b.record.along - a.record.along for a, b in pairwise(bogies)]
    doubts = {
        bogie.record.number: "after"
        for n, (bogie, gap) in enumerate(zip(bogies, gaps, strict=False))
        if gap > MAX_GAP * bogie.length or _hides_two(gaps, n)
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
