"""Labelled frames as data sets: random crops to train on, whole strips to score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from railzoo.core.card import StripPlan
from railzoo.core.detections import Array, Detections
from railzoo.core.errors import NotInspectable
from railzoo.core.parallel import on_all_cores
from railzoo.core.samples import Sample
from railzoo.data.augment import RailAugment
from railzoo.data.base import item_rng
from railzoo.data.pasting import lift_marks, paste_mark
from railzoo.io.images import ImageReader
from railzoo.rail.strips import Strip, cut_strip

ON_A_BOX = 0.7  # share of crops that are placed on a labelled box
MAX_DONORS = 1000  # frames whose marks are pasted onto others

Targets = list[dict[str, Tensor]]  # for each picture, "boxes" (n, 4) and "labels" (n,)


@dataclass(frozen=True)
class Frame:
    """A labelled picture and its strip, or the reason why it has none."""

    sample: Sample
    strip: Strip | None
    problem: str = ""


def load_frames(
    samples: Sequence[Sample],
    plan: StripPlan,
    margin: int = 0,
    frame_noise: float = 0.0,
    input_noise: float = 0.0,
) -> list[Frame]:
    """Noise is a share of full scale, added before the rail is found or to the finished strip."""

    def load(sample: Sample) -> Frame:
        try:
            image = ImageReader(sample.image)
            if frame_noise:
                image = ImageReader(noisy(image.grey(), frame_noise, sample))
            strip = cut_strip(image, plan, margin)
        except NotInspectable as error:
            return Frame(sample, None, error.cause)
        if input_noise:
            strip = replace(strip, pixels=noisy(strip.pixels, input_noise, sample))
        return Frame(sample, strip)

    return list(on_all_cores(load, samples))


def noisy(pixels: Array, share: float, sample: Sample) -> Array:
    """With Gaussian noise of `share` of full scale, seeded by the sample's name."""
    if not share:
        return pixels
    rng = np.random.default_rng(crc32(sample.image.name.encode(errors="replace")))
    noise = rng.standard_normal(pixels.shape, np.float32) * (255 * share)
    return np.asarray(np.rint(pixels + noise).clip(0, 255), np.uint8)


class RandomCrops(Dataset[tuple[Array, Detections]]):
    """`count` fresh crops an epoch. Rare classes are visited more often than their share."""

    def __init__(
        self,
        frames: Sequence[Frame],
        plan: StripPlan,
        augment: RailAugment,
        length: int,
        count: int,
    ) -> None:
        self.strips = [
            (f.strip.pixels, f.sample.target.with_boxes(f.strip.from_frame(f.sample.target.xyxy)))
            for f in frames
            if f.strip
        ]
        self.scale, self.augment, self.count = plan.scale, augment, count
        self.size = plan.tile_width, min(length, plan.tile_length)
        self.boxes = Detections.join([target for _, target in self.strips])
        self.owners = np.repeat(np.arange(len(self.strips)), [len(t) for _, t in self.strips])
        self.odds = np.cumsum(np.bincount(self.boxes.labels)[self.boxes.labels] ** -0.3)
        donors = self.strips[:: 1 + len(self.strips) // MAX_DONORS] if augment.paste else []
        self.marks = [mark for strip in donors for mark in lift_marks(*strip)]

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
        return self.augment.relight(pixels, self.scale, rng), target


def as_batch(tiles: Sequence[Array]) -> Tensor:
    """Grey tiles as network input: (n, 1, length, width), uint8."""
    return torch.from_numpy(np.stack(tiles)[:, None])


def collate_crops(crops: Sequence[tuple[Array, Detections]]) -> tuple[Tensor, Targets]:
    targets = [
        {"boxes": torch.from_numpy(target.xyxy), "labels": torch.from_numpy(target.labels)}
        for _, target in crops
    ]
    return as_batch([pixels for pixels, _ in crops]), targets
