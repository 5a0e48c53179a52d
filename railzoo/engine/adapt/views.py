"""A site's labelled views as training data, with fresh faults painted into every crop."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from torch.utils.data import DataLoader

from railzoo.bogie.site.faults import may_go_missing, paint_faults
from railzoo.core.detections import Array
from railzoo.core.masks import FOREIGN, MaskSample, window_of
from railzoo.data import SegmentationData
from railzoo.data.bogie_augment import BogieAugment

PAINTED = 0.7  # of a crop's size, on either side of its middle


@dataclass
class _Faults(BogieAugment):
    """Views are level and at one scale, so they are turned and zoomed less than frames."""

    rotation: float = 2
    zoom: float = 0.1
    stretch: float = 0.06
    edits: float = 0.12
    small: Sequence[int] = ()
    foreign: int = 0

    def crop(
        self, scene: MaskSample, middle: Array, size: tuple[int, int], rng: np.random.Generator
    ) -> tuple[Array, Array]:
        image, class_map, reach = scene.image.copy(), scene.class_map.copy(), np.dot(PAINTED, size)
        window = window_of(np.r_[middle - reach, middle + reach])
        paint_faults(image[window], class_map[window], self.small, self.foreign, rng)
        return super().crop(replace(scene, image=image, class_map=class_map), middle, size, rng)


class SiteViews(SegmentationData):
    """A few fixed faults would be learnt by heart."""

    def train_dataloader(self) -> DataLoader[Any]:
        self.match_task()
        classes = list(zip(self.spec.classes, self.spec.shapes, strict=True))
        small = [
            label
            for label, (name, usual) in enumerate(classes, 1)
            if usual.height and may_go_missing(name, usual.area / usual.height, usual.height)
        ]
        self.augment = _Faults(small=small, foreign=1 + self.spec.classes.index(FOREIGN))
        return super().train_dataloader()
