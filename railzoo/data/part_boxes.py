"""Outlined bogie parts as boxes, so that detectors can be set beside the segmenters."""

from dataclasses import replace
from typing import Any

from railzoo.annotations.layouts import with_classes
from railzoo.core.card import StripPlan
from railzoo.core.masks import DEFECT, OBSTRUCTION, PICTURE_WIDTH, split_label
from railzoo.core.samples import LabelledSet, Sample, distinct_classes
from railzoo.data.augment import RailAugment
from railzoo.data.detection import DetectionData
from railzoo.rail.planning import whole_picture_plan


class PartBoxes(DetectionData):
    """A faulty part is of the class `defect`, as it is when a classifier is scored.

    Args:
        width: The usual picture is scaled to this many pixels across.
    """

    outlined = True

    def __init__(
        self,
        width: int = PICTURE_WIDTH,
        batch_size: int = 6,
        crop_length: int = 128,
        augment: RailAugment | None = None,
        **kwargs: Any,
    ) -> None:
        upright = RailAugment(flip_along=0, stretch=0.12, scale=0.2, bands=0, paste=0, noise=0.02)
        super().__init__(
            batch_size=batch_size, crop_length=crop_length, augment=augment or upright, **kwargs
        )
        self.width = width

    def renamed(self, labelled: LabelledSet) -> LabelledSet:
        names = [DEFECT if fault else name for name, fault in map(split_label, labelled.classes)]

        def parts(boxes: Any) -> Any:
            return boxes[[n for n, label in enumerate(boxes.labels) if names[label] != OBSTRUCTION]]

        samples = [
            replace(s, target=parts(s.target), crowds=parts(s.crowds)) for s in labelled.samples
        ]
        merged = replace(labelled, classes=names, samples=samples)
        return with_classes(merged, distinct_classes(n for n in names if n != OBSTRUCTION))

    def plan(self, samples: list[Sample]) -> StripPlan:
        return whole_picture_plan(samples, self.width)
