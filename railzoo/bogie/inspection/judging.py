"""Judge each part of one bogie, over the views that show it best."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from railzoo.bogie.findings import FrameBox
from railzoo.bogie.inspection.tracking import Observation, Track
from railzoo.bogie.inspection.views import View
from railzoo.bogie.layouts import Pattern, fit_pattern
from railzoo.bogie.predictor import PartModel, sigmoid
from railzoo.core.boxes import areas, clip
from railzoo.core.detections import Array
from railzoo.core.masks import CONDITIONS, FOREIGN, NOT_PARTS, Parts, window_of
from railzoo.io.images import BLACK, WHITE

JUDGED_VIEWS = 3
WHOLE = 0.9  # of a part's width, for a view to count; of the best view's, for a very long part
MAX_COVERED, MAX_BLIND = 0.15, 0.6  # of a slot: behind something, and black or blown out
MAX_BLIND_AROUND = 0.8
IN_PICTURE = 0.7  # of a slot
BELOW = 0.15  # of a bogie's height: what drags from it reaches lower than its wheels
SAME_OBJECT = 0.08  # of the bogie's length

Lodged = tuple[Observation, Array, float]  # a foreign object in one view: its box and score


@dataclass
class Slot:
    """What the views say of one place in a bogie's pattern."""

    boxes: list[FrameBox] = field(default_factory=list)  # where it was seen, or should have been
    logits: list[float] = field(default_factory=list)  # of being sound, from each view that saw it
    fills: list[float] = field(default_factory=list)  # likewise: its mask's share of the slot
    scores: list[float] = field(default_factory=list)  # likewise: the segmenter's confidence
    faults: Array = field(default_factory=lambda: np.zeros(len(CONDITIONS) - 1))
    absent: int = 0  # views in which its place was in plain sight, and empty

    @property
    def views(self) -> int:
        """How many views judged it. One empty view alone proves nothing."""
        return len(self.logits) + self.absent if self.logits or self.absent > 1 else 0

    @property
    def present(self) -> bool:
        return len(self.logits) >= max(1, self.absent)

    @property
    def bpas(self) -> float:
        if not self.present:
            return len(self.logits) / (self.views + 1)
        return float(sigmoid(fmean(self.logits)))

    @property
    def fault(self) -> str:
        return CONDITIONS[1 + int(self.faults.argmax())]


@dataclass
class Judged:
    pattern: Pattern
    observations: list[Observation]  # all with that pattern, the most central first
    slots: list[Slot]
    objects: list[tuple[float, list[FrameBox]]]  # foreign ones, each with its score
    confidence: float  # the segmenter's, of its parts


def frame_box(view: View, xyxy: Array) -> FrameBox:
    x0, y0, x1, y1 = (clip(xyxy, view.size).astype(float) * view.zoom).round(1).tolist()
    return FrameBox(view.name, (x0, y0, x1, y1))


def judge(model: PartModel, patterns: Sequence[Pattern], track: Track) -> Judged:
    """Choose the bogie's pattern, and weigh each of its slots in the views that show it best."""
    pattern, every = _one_pattern(patterns, track)
    observations = [each for each in every if not each.view.panned] or every
    slots = [Slot() for _ in range(len(pattern.slots))]
    width = observations[0].view.size[0]
    away = np.abs([s.fit.slots.centres[:, 0] - width / 2 for s in observations])  # (views, slots)
    lengths = observations[0].fit.slots.sizes[:, 0]
    usable = np.array([s.fit.shown for s in observations]) >= WHOLE * np.minimum(
        1, 0.9 * width / lengths
    )
    clear = usable & [[_in_sight(model, s, n) for n in range(len(slots))] for s in observations]
    # A post hides a part in one view. What hides it in most travels with it, seen or not.
    usable = clear & (2 * clear.sum(0) >= usable.sum(0))
    ranks = np.where(usable, away, np.inf).argsort(0).argsort(0)
    chosen = usable & (ranks < JUDGED_VIEWS)

    objects = []
    for n, observation in enumerate([] if observations[0].view.panned else observations):
        others = [
            observations[m].view.parts if 0 <= m < len(observations) else None
            for m in (n - 1, n + 1)
        ]
        objects += _weigh(model, observation, others, chosen[n], slots)
    for number, slot in enumerate(slots):
        for n in np.argsort(ranks[:, number])[: chosen[:, number].sum()].tolist():
            view, fit = observations[n].view, observations[n].fit
            if not slot.present:
                slot.boxes.append(frame_box(view, fit.slots.xyxy[number]))
            elif fit.members[number] >= 0:
                slot.boxes.append(frame_box(view, view.parts.boxes.xyxy[fit.members[number]]))
    central = sorted(observations, key=lambda observation: observation.off_centre)
    confidence = fmean(
        s.view.parts.boxes.scores[n]
        for s in central[:JUDGED_VIEWS]
        for n in s.fit.members
        if n >= 0
    )
    return Judged(pattern, central, slots, _objects(objects, observations), confidence)


def _weigh(
    model: PartModel,
    observation: Observation,
    others: list[Parts | None],
    wanted: Array,
    slots: list[Slot],
) -> list[Lodged]:
    """Add one view's evidence to the `wanted` slots, and return the foreign objects in it."""
    view, fit, boxes = observation.view, observation.fit, observation.view.parts.boxes
    foreign = [n for n, name in enumerate(model.card.classes) if name == FOREIGN]
    seen = np.flatnonzero(wanted & (fit.members >= 0))
    lodged = np.flatnonzero(np.isin(boxes.labels, foreign) & _on(observation, boxes.centres))
    verdicts = model.judge(view.image, view.parts[np.r_[fit.members[seen], lodged]], others)
    slot_areas = areas(clip(fit.slots.xyxy, view.size))
    for at, slot in enumerate(seen):
        member = fit.members[slot]
        slots[slot].fills.append(np.count_nonzero(view.parts.masks[member]) / slot_areas[slot])
        slots[slot].scores.append(float(boxes.scores[member]))
        slots[slot].logits.append(float(verdicts.soundness[at].clip(-12, 12)))
        slots[slot].faults += verdicts.faults[at] * sigmoid(-verdicts.soundness[at])
    for slot in np.flatnonzero(wanted & (fit.members < 0)):
        slots[slot].absent += 1
    return [
        (
            observation,
            boxes.xyxy[part],
            float(max(boxes.scores[part], verdicts.names[at, 1 + foreign[0]])),
        )
        for at, part in enumerate(lodged, len(seen))
    ]


def _one_pattern(patterns: Sequence[Pattern], track: Track) -> tuple[Pattern, list[Observation]]:
    """The pattern that its views fit best, laid over each of them anew."""
    votes = [sum(s.fit.support for s in track.observations if s.fit.pattern is p) for p in patterns]
    pattern, observations = patterns[int(np.argmax(votes))], []
    for old in track.observations:
        boxes = old.view.parts.boxes
        near = np.flatnonzero(np.abs(boxes.centres[:, 0] - old.fit.middle) < 0.55 * old.fit.length)
        if fit := fit_pattern(pattern, boxes[near], old.view.size):
            fit.members[fit.members >= 0] = near[fit.members[fit.members >= 0]]
            observations.append(Observation(old.view, fit))
    return pattern, observations


def _in_sight(model: PartModel, observation: Observation, slot: int) -> bool:
    """A hidden part is not a missing one, and half of one cannot be called sound."""
    view, box = observation.view, observation.fit.slots.xyxy[slot]
    window = window_of(box)
    classes = view.class_map[window]
    if view.panned or classes.shape[0] < IN_PICTURE * (box[3] - box[1]) or not classes.size:
        return False
    if model.card.viewpoint and view.image[window][..., 1].astype(bool).mean() < IN_PICTURE:
        return False  # a site's view is 0 where no frame showed it
    fronts = [1 + n for n, name in enumerate(model.card.classes) if name in NOT_PARTS]
    covered = sum(np.count_nonzero(classes == front) for front in fronts)
    is_lit = _blind_share(view.image[window]) <= MAX_BLIND
    if model.card.viewpoint and observation.fit.members[slot] < 0:
        # At a site the light is known to reach this part, and one that is gone leaves a black hole.
        around = window_of(box + np.tile(box[2:] - box[:2], 2) * (-0.5, -0.5, 0.5, 0.5))
        is_lit |= _blind_share(view.image[around]) <= MAX_BLIND_AROUND
    return bool(covered <= MAX_COVERED * classes.size and is_lit)


def _blind_share(image: Array) -> float:
    green = image[::2, ::2, 1]
    return float(np.mean((green <= BLACK) | (green >= WHITE)))


def _on(observation: Observation, points: Array) -> Array:
    xyxy = observation.fit.slots.xyxy
    low, high = xyxy[:, :2].min(0), xyxy[:, 2:].max(0)
    high[1] += BELOW * (high[1] - low[1])
    return np.asarray(((points >= low) & (points <= high)).all(1))


def _objects(
    seen: list[Lodged], observations: list[Observation]
) -> list[tuple[float, list[FrameBox]]]:
    """A lodged object moves with its bogie. Its score is the mean over views that could see it."""
    groups: list[tuple[float, list[Lodged]]] = []
    for each in sorted(seen, key=lambda each: each[0].off_centre):
        fit = each[0].fit
        place = (each[1][::2].mean() - fit.middle) / fit.length
        group = next((g for at, g in groups if abs(at - place) < SAME_OBJECT), None)
        if group is None:
            groups.append((place, [each]))
        elif all(other[0] is not each[0] for other in group):
            group.append(each)
    objects = []
    for place, group in groups:
        could = int(
            sum(
                0.1 < (s.fit.middle + place * s.fit.length) / s.view.size[0] < 0.9
                for s in observations
            )
        )
        score = sum(score for *_, score in group) / max(
            could, len(group), min(2, len(observations))
        )
        objects.append((score, [frame_box(s.view, box) for s, box, _ in group[:JUDGED_VIEWS]]))
    return objects
