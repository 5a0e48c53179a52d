"""Training items for the bogie networks: crops for the segmenter, triplets for the classifier."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from railzoo.bogie.simulate.edits import Edit, edited
from railzoo.bogie.triplets import neighbour_masks, triplet
from railzoo.core.detections import Array
from railzoo.core.masks import FOREIGN, NOT_PARTS, MaskSample
from railzoo.data.base import item_rng
from railzoo.data.bogie_augment import BogieAugment
from railzoo.data.mask_dataset import MaskDataset
from railzoo.data.scored_sets import as_images

ON_A_PART = 0.85  # share of crops that are placed on one
FAULTY = 0.25  # share of items on labelled faults, if there are enough
NO_PART = 0.07  # share of triplets whose mask is a stray patch


class _PartItems(Dataset[Any]):
    """`count` fresh items an epoch. Rare classes and faults are visited more than their share."""

    def __init__(self, dataset: MaskDataset, augment: BogieAugment, count: int) -> None:
        self.dataset, self.augment, self.count = dataset, augment, count
        labels = [s.target.labels[dataset.is_part[s.target.labels]] for s in dataset.samples]
        self.owners = np.repeat(np.arange(len(dataset)), list(map(len, labels)))
        self.labels = np.concatenate(labels)
        odds = np.bincount(self.labels)[self.labels] ** -0.5
        faulty = dataset.condition_of[self.labels] > 0
        if faulty.any() and not faulty.all():
            share = FAULTY * min(1, faulty.sum() / 100)
            odds[faulty] *= share / (1 - share) * odds[~faulty].sum() / odds[faulty].sum()
        self.odds = np.cumsum(odds)
        self.can_add = all(name in dataset.classes for name in NOT_PARTS)

    def __len__(self) -> int:
        return self.count

    def draw(self, rng: np.random.Generator) -> tuple[int, int]:
        """An image, and a part in it."""
        while True:
            drawn = np.searchsorted(self.odds, rng.random() * self.odds[-1])
            sample, label = self.dataset[self.owners[drawn]], self.labels[drawn]
            alike = sample.parts.boxes.labels == self.dataset.label_of[label]
            alike &= sample.conditions == self.dataset.condition_of[label]
            if alike.any():
                return self.owners[drawn], rng.choice(np.flatnonzero(alike))

    def may_edit(self, sample: MaskSample, part: int, rng: np.random.Generator) -> bool:
        name = self.dataset.classes[sample.parts.boxes.labels[part]]
        return rng.random() < self.augment.edits and not sample.conditions[part] and name != FOREIGN


class MaskCrops(_PartItems):
    """A crop (height, width, 3) and its class map."""

    def __init__(
        self, dataset: MaskDataset, augment: BogieAugment, count: int, size: tuple[int, int]
    ) -> None:
        super().__init__(dataset, augment, count)
        self.size = size

    def __getitem__(self, index: int) -> tuple[Array, Array]:
        rng = item_rng(index)
        if rng.random() < ON_A_PART:
            owner, part = self.draw(rng)
            sample = self.dataset[owner]
            middle = sample.parts.boxes.centres[part] + rng.uniform(-0.35, 0.35, 2) * self.size
            if self.may_edit(sample, part, rng):
                edits: list[Edit] = ["cut", "removal", "harmless", "cover", "object"]
                edit = edits[rng.integers(5 if self.can_add else 3)]
                sample = edited(sample, part, edit, self.dataset.classes, rng)
        else:
            sample = self.dataset[rng.integers(len(self.dataset))]
            middle = rng.random(2) * sample.class_map.shape[::-1]
        return self.augment.crop(sample, middle, self.size, rng)


class Triplets(_PartItems):
    """A triplet, its part's class counted from 1 (0 is no part), and its condition."""

    def __init__(self, dataset: MaskDataset, augment: BogieAugment, count: int) -> None:
        super().__init__(dataset, augment, count)
        self._neighbours: dict[int, list[list[Array]]] = {}

    def __getitem__(self, index: int) -> tuple[Array, int, int]:
        return self.item(item_rng(index))

    def item(self, rng: np.random.Generator) -> tuple[Array, int, int]:
        owner, part = self.draw(rng)
        sample, dataset = self.dataset[owner], self.dataset
        if owner not in self._neighbours:
            others = [None if n is None else dataset[n].parts for n in dataset.neighbours(owner)]
            self._neighbours[owner] = neighbour_masks(sample.parts, others, dataset.width)
        neighbours, box = self._neighbours[owner][part], sample.parts.boxes.xyxy[part]
        name, whole = 1 + sample.parts.boxes.labels[part], sample.parts.masks[part]
        if self.may_edit(sample, part, rng):
            after = edited(
                sample, part, "cut" if rng.random() < 0.5 else "harmless", dataset.classes, rng
            )
            sample = after if len(after.parts) == len(sample.parts) else sample
        # A segmenter may bridge a break, or leave a gap in a sound part: the image must decide.
        mask = whole if rng.random() < 0.3 else sample.parts.masks[part]
        condition = sample.conditions[part]
        if mask is not whole or rng.random() < 0.3:
            neighbours = [mask, mask]
        if rng.random() < NO_PART:
            box, mask = _stray(sample, box, rng)
            neighbours, name, condition = [mask, mask], 0, 0
        sides = box[2:] - box[:2]
        most = 0.2 * sides.min()
        jitter = rng.normal(0, 0.4 + 0.01 * np.tile(sides, 2)).clip(-most, most)
        crop = triplet(sample.image, box + jitter, mask, neighbours)
        crop[:3] = self.augment.relight(cv2.merge(list(crop[:3])), rng).transpose(2, 0, 1)
        _roughen(crop[3:], rng)
        across, down = self.augment.flips(rng)
        return crop[:, ::down, ::across].copy(), int(name), int(condition)


def collate_masks(crops: Sequence[tuple[Array, Array]]) -> tuple[Tensor, Tensor]:
    pixels, class_maps = zip(*crops, strict=True)
    return as_images(pixels), torch.from_numpy(np.stack(class_maps)).long()


def collate_triplets(items: Sequence[tuple[Array, int, int]]) -> tuple[Tensor, dict[str, Tensor]]:
    crops, labels, conditions = zip(*items, strict=True)
    targets = {"labels": torch.tensor(labels), "conditions": torch.tensor(conditions)}
    return torch.from_numpy(np.stack(crops)).float().div_(255), targets


def _stray(sample: MaskSample, near: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """A small oval, as a segmenter leaves by mistake."""
    width, height = rng.integers(4, 22, 2).tolist()
    corner = (rng.uniform(near[:2], near[2:]) + rng.normal(0, 25, 2)).clip(
        0, sample.class_map.shape[::-1]
    )
    mask = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, height))
    return np.r_[corner, corner + np.array([width, height])], mask


def _roughen(masks: Array, rng: np.random.Generator) -> None:
    change = rng.random()
    if change < 0.45:
        how, side = (cv2.MORPH_CLOSE, 9) if change < 0.3 else (cv2.MORPH_DILATE, 3)
        masks[:] = [cv2.morphologyEx(mask, how, np.ones((side, side), np.uint8)) for mask in masks]
    elif change < 0.6:
        (y, x), (height, width) = rng.integers(4, 50, 2), rng.integers(3, 30, 2)
        masks[:, y : y + height, x : x + width] = 0
