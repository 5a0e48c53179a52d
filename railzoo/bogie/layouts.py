"""Bogie types: learn where each has its parts, and find them in a view."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from railzoo.core.assignment import greedy_pairs
from railzoo.core.boxes import areas, clip, clusters, iou
from railzoo.core.card import Layout
from railzoo.core.detections import Array, Detections
from railzoo.core.instances import ANCHORS

MIN_SHARE, ALWAYS = 0.25, 0.8  # of a type's bogies, for a part to be optional or required
MIN_TYPE_SHARE = 0.03  # of all bogies
MIN_SHOWN = 0.5  # of a slot's width, for its part to be expected in a view
MIN_FIT, MIN_PARTS = 0.3, 3


def learn_layouts(
    pictures: Sequence[Detections], width: int, classes: Sequence[str]
) -> list[Layout]:
    """From the bogies that lie wholly in a picture. A type is known by its widest part."""
    types = defaultdict(list)
    for bogie in (boxes[members] for boxes in pictures for members in clusters(boxes)):
        if (
            len(bogie) >= MIN_PARTS
            and bogie.xyxy[:, 0].min() > 1
            and bogie.xyxy[:, 2].max() < width - 1
        ):
            widest = bogie.sizes[:, 0].argmax()
            unit = (bogie.xyxy - np.tile(bogie.xyxy[widest, :2], 2)) / bogie.sizes[widest, 0]
            types[classes[bogie.labels[widest]]].append(bogie.with_boxes(unit))
    least = MIN_TYPE_SHARE * sum(map(len, types.values()))
    return [_layout(name, bogies) for name, bogies in types.items() if len(bogies) >= least]


def _layout(name: str, bogies: list[Detections]) -> Layout:
    fullest = max(bogies, key=len)
    facing = [min(b, _mirrored(b), key=lambda b: _apart(b, fullest)) for b in bogies]
    labels, boxes, optional = [], [], []
    for label in np.unique(Detections.join(bogies).labels).tolist():
        own = [b.xyxy[b.labels == label] for b in facing if label in b.labels]
        count = Counter(map(len, own)).most_common(1)[0][0]
        if len(own) >= MIN_SHARE * len(bogies):
            boxes += list(np.median([b[b[:, 0].argsort()] for b in own if len(b) == count], 0))
            labels += [label] * count
            optional += [len(own) < ALWAYS * len(bogies)] * count
    return Layout(name, labels, [tuple(round(float(v), 4) for v in box) for box in boxes], optional)  # type: ignore[misc]


def _apart(a: Detections, b: Detections) -> float:
    """By each class's mean place, so that one part on one side outweighs the viewpoint."""
    shared = np.intersect1d(a.labels, b.labels)
    return float(
        sum(
            (a.centres[a.labels == n, 0].mean() - b.centres[b.labels == n, 0].mean()) ** 2
            for n in shared
        )
    )


def _mirrored(bogie: Detections) -> Detections:
    return bogie.with_boxes(bogie.xyxy[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (1, 0, 1, 0))


def _overlaps(a: Detections, b: Detections) -> Array:
    return np.asarray(iou(a.xyxy, b.xyxy) * (a.labels[:, None] == b.labels))


@dataclass(frozen=True)
class Pattern:
    """A layout facing one way. Its slots are by class, then from left to right."""

    name: str
    slots: Detections
    optional: Array

    @classmethod
    def both_ways(cls, layouts: Sequence[Layout]) -> Iterator[Self]:
        for layout in layouts:
            slots = Detections.of(layout.boxes, layout.labels)
            for facing in (slots, _mirrored(slots)):
                order = np.lexsort((facing.centres[:, 0], facing.labels))
                yield cls(layout.name, facing[order], np.array(layout.optional)[order])


@dataclass(frozen=True)
class Fit:
    """A pattern laid over a view."""

    pattern: Pattern
    slots: Detections  # in the view's pixels
    members: Array  # for each slot the index of its part, or -1
    shown: Array  # the share of each slot's width that lies in the view
    quality: float  # mean overlap of the slots in view with their parts
    support: float  # the same, summed, and one for each part that has a slot

    @property
    def span(self) -> tuple[float, float]:
        return float(self.slots.xyxy[:, 0].min()), float(self.slots.xyxy[:, 2].max())

    @property
    def middle(self) -> float:
        return sum(self.span) / 2

    @property
    def length(self) -> float:
        return self.span[1] - self.span[0]


def fit_pattern(pattern: Pattern, parts: Detections, size: tuple[int, int]) -> Fit | None:
    """The place and scale at which `pattern` best covers `parts`, guessed from the largest."""
    slots = pattern.slots
    known = (parts.labels[:, None] == slots.labels).any(1)
    if np.count_nonzero(known) < MIN_PARTS:
        return None
    left, right = parts.xyxy[:, 0] > 1, parts.xyxy[:, 2] < size[0] - 1
    largest = np.argsort(-areas(parts.xyxy) * known)[:ANCHORS]
    part, slot = np.nonzero(parts.labels[largest, None] == slots.labels)
    part = largest[part]
    zooms = parts.sizes[part] / slots.sizes[slot]
    zooms = np.where((left & right)[part], zooms[:, 0], zooms[:, 1])[:, None]
    offsets = parts.xyxy[part] - zooms * slots.xyxy[slot]
    shift = np.column_stack(
        [np.where(left[part], offsets[:, 0], offsets[:, 2]), offsets[:, 1::2].mean(1)]
    )
    guesses = slots.xyxy * zooms[:, None] + np.tile(shift, 2)[:, None]
    every = Detections.of(clip(guesses, size), np.tile(slots.labels, len(guesses)))
    placed = guesses[_overlaps(every, parts).max(1).reshape(len(guesses), -1).sum(1).argmax()]

    for _ in range(2):
        members = _assign(slots.with_boxes(clip(placed, size)), parts)
        held, own = members >= 0, members[members >= 0]
        for axis, real in enumerate(
            (np.column_stack([left, right])[own], np.ones((len(own), 2), bool))
        ):
            wanted, given = parts.xyxy[own, axis::2][real], slots.xyxy[held, axis::2][real]
            if len(given) > 3 and np.ptp(given) > 0.3 * np.ptp(slots.xyxy[:, axis::2]):
                apart = given - given.mean()  # least squares, which `polyfit` is slow to start on
                if (slope := apart @ wanted / (apart @ apart)) > 0:
                    placed[:, axis::2] = (
                        slope * (slots.xyxy[:, axis::2] - given.mean()) + wanted.mean()
                    )
    seen = slots.with_boxes(clip(placed, size))
    members, shown = _assign(seen, parts), seen.sizes[:, 0] / (placed[:, 2] - placed[:, 0])
    overlap = np.where(members >= 0, _overlaps(seen, parts)[np.arange(len(seen)), members], 0)
    due = (members >= 0) | ((shown >= MIN_SHOWN) & ~pattern.optional)
    quality = float(overlap.sum() / max(due.sum(), 1))
    if quality < MIN_FIT or np.count_nonzero(members >= 0) < MIN_PARTS:
        return None
    return Fit(
        pattern,
        slots.with_boxes(placed),
        members,
        shown,
        quality,
        float(overlap.sum() + (members >= 0).sum()),
    )


def _assign(slots: Detections, parts: Detections) -> Array:
    """The nearest pairs first. A part may hang some way from its slot."""
    reach = np.maximum(slots.sizes.max(1)[:, None], parts.sizes.max(1))
    away = np.linalg.norm(slots.centres[:, None] - parts.centres, axis=2) / reach
    away += 0.3 * (1 - _overlaps(slots, parts))
    away[(slots.labels[:, None] != parts.labels) | (slots.sizes[:, :1] <= 0)] = np.inf
    members, pairs = np.full(len(slots), -1), np.argwhere(away < 1.3)
    for slot, part in greedy_pairs(pairs, away[*pairs.T]):
        members[slot] = part
    return members
