"""The validation and test sets. Each item is one labelled image, as a whole batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from railzoo.bogie.triplets import SIDE, neighbour_masks, triplet
from railzoo.core.boxes import areas, clip
from railzoo.core.detections import Array, Detections
from railzoo.models.network import Targets
from railzoo.rail.tiles import tile_starts


def as_images(pixels: Sequence[Array] | Array) -> Tensor:
    """uint8 images, grey (h, w) or (h, w, channels), as floats (n, channels, h, w) from 0 to 1."""
    stacked = torch.from_numpy(np.stack(list(pixels)))
    return (stacked[:, None] if stacked.ndim == 3 else stacked.permute(0, 3, 1, 2)).float() / 255


def as_targets(boxes: Sequence[Detections]) -> Targets:
    return [
        {"boxes": torch.from_numpy(each.xyxy), "labels": torch.from_numpy(each.labels)}
        for each in boxes
    ]


class ScoredSet(Dataset[Any]):
    """Its batches are in the network's pixels, and suit any LightningModule.

    railzoo's tasks also look up `frames`, to score in each image's own pixels.

    Attributes:
        frames: The labelled images, one for each batch.
        spec: The classes and scale that they were prepared for.
    """

    def __init__(self, frames: Any, spec: Any) -> None:
        self.frames, self.spec = frames, spec

    def __len__(self) -> int:
        return len(self.frames)


class ScoredTiles(ScoredSet):
    """A frame's tiles and the boxes on each. A frame that shows no rail gives one black tile."""

    def __getitem__(self, index: int) -> tuple[Tensor, Targets]:
        frame, plan = self.frames[index], self.spec.plan
        if not frame.strips:
            black = torch.zeros(1, plan.channels, plan.tile_length, plan.tile_width)
            return black, as_targets([Detections.of()])
        target, boxes = frame.sample.target, []
        for strip in frame.strips:
            on_strip = strip.from_frame(target.xyxy)
            for start in tile_starts(len(strip.pixels), plan.tile_length):
                cut = clip(on_strip - (0, start, 0, start), (plan.tile_width, plan.tile_length))
                boxes.append(target.with_boxes(cut)[areas(cut) > 0])
        return as_images(frame.tiles(plan)), as_targets(boxes)


class ScoredMasks(ScoredSet):
    """An image (1, 3, h, w) and its class map (1, h, w)."""

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        sample = self.frames[index]
        return as_images([sample.image]), torch.from_numpy(sample.class_map[None]).long()


class ScoredTriplets(ScoredSet):
    """The crops of an image's labelled parts, with their "labels" and "conditions"."""

    def __getitem__(self, index: int) -> tuple[Tensor, dict[str, Tensor]]:
        frames, sample = self.frames, self.frames[index]
        parts = sample.parts
        others = [None if n is None else frames[n].parts for n in frames.neighbours(index)]
        neighbours = neighbour_masks(parts, others, frames.width)
        each_part = zip(parts.boxes.xyxy, parts.masks, neighbours, strict=True)
        crops = np.array([triplet(sample.image, *part) for part in each_part], np.uint8)
        targets = {"labels": 1 + parts.boxes.labels, "conditions": sample.conditions}
        return (
            torch.from_numpy(crops.reshape(-1, 6, SIDE, SIDE)).float() / 255,
            {name: torch.tensor(values, dtype=torch.int64) for name, values in targets.items()},
        )
