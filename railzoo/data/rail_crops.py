"""Random crops of labelled strips, to train a detector on."""

from collections.abc import Sequence
from copy import deepcopy

import cv2
import numpy as np
from torch import Tensor
from torch.utils.data import Dataset

from railzoo.core.card import StripPlan
from railzoo.core.detections import Array, Detections
from railzoo.data.augment import RailAugment
from railzoo.data.base import item_rng
from railzoo.data.cameras import OtherCameras
from railzoo.data.pasting import lift_marks, paste_mark
from railzoo.data.rail_frames import Frame
from railzoo.data.scored_sets import as_images, as_targets
from railzoo.models.network import Targets

ON_A_BOX = 0.7  # share of crops that are placed on a labelled box
MAX_DONORS = 1000  # frames whose marks are pasted onto others


class RandomCrops(Dataset[tuple[Array, Detections]]):
    """`count` fresh crops an epoch. Rare classes are visited more often than their share."""

    def __init__(
        self,
        frames: Sequence[Frame],
        plan: StripPlan,
        augment: RailAugment,
        length: int,
        count: int,
        classes: Sequence[str] = (),
    ) -> None:
        self.strips = [
            (s.network_pixels, boxes) for f in frames for s, boxes in f.labelled_strips()
        ]
        self.scale, self.augment, self.count = plan.scale, augment, count
        self.size = plan.tile_width, min(length, plan.tile_length)
        self.boxes = Detections.join([target for _, target in self.strips])
        self.owners = np.repeat(np.arange(len(self.strips)), [len(t) for _, t in self.strips])
        self.odds = np.cumsum(np.bincount(self.boxes.labels)[self.boxes.labels] ** -0.3)
        pastes = augment.paste and plan.channels == 1
        donors = self.strips[:: 1 + len(self.strips) // MAX_DONORS] if pastes else []
        self.marks = [mark for strip in donors for mark in lift_marks(*strip)]
        self.cameras = OtherCameras(classes, plan.head_width) if augment.other_cameras else None

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[Array, Detections]:
        rng = item_rng(index)
        if rng.random() < ON_A_BOX:
            box = np.searchsorted(self.odds, rng.random() * self.odds[-1])
            strip, target = self.strips[self.owners[box]]
            row = self.boxes.xyxy[box, 1::2].mean()
        else:
            strip, target = self.strips[rng.integers(len(self.strips))]
            row = rng.uniform(0, len(strip))
        pixels, target = self.augment.crop(strip, target, self.size, row, rng)
        if self.marks and rng.random() < self.augment.paste:
            for mark in rng.integers(len(self.marks), size=2):
                pixels, target = paste_mark(pixels, target, self.marks[mark], rng)
        if pixels.ndim == 3:  # all channels get the same light
            planes = [self.augment.relight(p, self.scale, deepcopy(rng)) for p in cv2.split(pixels)]
            return cv2.merge(planes), target
        pixels = self.augment.relight(pixels, self.scale, rng)
        if self.cameras and rng.random() < self.augment.other_cameras:
            return self.cameras(pixels, target, rng)
        return pixels, target


def collate_crops(crops: Sequence[tuple[Array, Detections]]) -> tuple[Tensor, Targets]:
    pixels, boxes = zip(*crops, strict=True)
    return as_images(pixels), as_targets(boxes)
