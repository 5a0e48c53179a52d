"""The DataModules for outlined bogie parts."""

from functools import cached_property
from typing import Any

import numpy as np
from torch.utils.data import DataLoader

from railzoo.bogie.layouts import learn_layouts
from railzoo.core.card import PartSpec
from railzoo.core.errors import InputError
from railzoo.core.instances import fit_shapes
from railzoo.core.masks import FOREIGN, IGNORED, NOT_PARTS, PICTURE_WIDTH, split_label
from railzoo.core.samples import distinct_classes
from railzoo.data.base import LabelledData
from railzoo.data.masks import MaskDataset
from railzoo.data.part_crops import BogieAugment, MaskCrops, Triplets

MAX_SPEC_PICTURES = 600
PARTS_PER_IMAGE = 16


class SegmentationData(LabelledData):
    """Outlines as mask pictures, COCO polygons or RLE, LabelMe or ImageJ ROIs.

    Args:
        root: The data set's folder, or its COCO file. Pictures with no labels are left out.
        width: Every picture is scaled to this many pixels across.
        crop: Width and height of a training crop, in multiples of 32.
        batch_size: Images in a training step.
        epoch_images: Images in an epoch.
        augment: Random changes and painted faults.
        group: A regular expression that takes the train from a file name. By default the split
            is by folder if there are five or more, and otherwise by bogie.
        split_seed: Seed of the split, when the data brings none.
        validate_on: A regular expression for the names of the pictures to validate on.
        train_frames: Train on only so many pictures, evenly spread.
        frame_noise: Gaussian noise on scored pictures, as a share of full scale.
        input_noise: The same, added at the network's scale.
        workers: Loader processes. By default up to four for a GPU; for a CPU, one for triplets.
    """

    outlined = True

    def __init__(
        self,
        root: str | None = None,
        width: int = PICTURE_WIDTH,
        crop: tuple[int, int] = (256, 160),
        batch_size: int = 6,
        epoch_images: int = 6000,
        augment: BogieAugment | None = None,
        group: str | None = None,
        split_seed: int = 0,
        validate_on: str | None = None,
        train_frames: int | None = None,
        frame_noise: float = 0.0,
        input_noise: float = 0.0,
        workers: int | None = None,
    ) -> None:
        super().__init__(root, batch_size, group, split_seed, validate_on, train_frames, workers)
        if not 64 <= width <= 4096 or epoch_images < 2 or any(n < 32 or n % 32 for n in crop):
            raise InputError(
                "--data.width runs from 64 to 4096, crop is two multiples of 32, and epoch_images "
                "is at least 2."
            )
        self.width, self.crop, self.epoch_images = width, crop, epoch_images
        self.augment, self.noise = augment or BogieAugment(), (frame_noise, input_noise)
        self._scenes: dict[str, MaskDataset] = {}

    @cached_property
    def spec(self) -> PartSpec:
        """Fitted to the training pictures, unless `adopt` gave a trained model's."""
        used = {int(n) for sample in self.labelled.samples for n in sample.target.labels}
        names = [split_label(self.labelled.classes[label])[0] for label in sorted(used)]
        names += NOT_PARTS if self.augment.edits else ()
        classes = distinct_classes(names)
        if len(classes) >= IGNORED:
            raise InputError(f"{self.root}: {len(classes)} classes; the limit is {IGNORED - 1}.")
        scenes = self._scenes["train"] = self._open("train", classes, self.width)
        chosen = np.random.default_rng(0).permutation(len(scenes))[:MAX_SPEC_PICTURES]
        parts = [scenes[index].parts for index in np.sort(chosen)]
        fixed = [p.boxes[np.array(classes)[p.boxes.labels] != FOREIGN] for p in parts]
        layouts = learn_layouts(fixed, self.width, classes)
        return PartSpec(classes, self.width, fit_shapes(parts, len(classes)), layouts)

    def set_spec(self, spec: PartSpec) -> None:
        if vars(self).get("spec") != spec:
            self._scenes, self.spec = {}, spec

    def frames(self, split: str) -> MaskDataset:
        spec = self.spec
        if split not in self._scenes:
            self._scenes[split] = self._open(split, spec.classes, spec.width)
        return self._scenes[split]

    def _open(self, split: str, classes: list[str], width: int) -> MaskDataset:
        noise = (0, 0) if split == "train" else self.noise
        return MaskDataset(self.samples(split), self.labelled.classes, classes, width, noise)

    def train_dataloader(self) -> DataLoader[Any]:
        crops = MaskCrops(self.frames("train"), self.augment, self.epoch_images, self.crop)
        return self.training_loader(crops, self.batch_size)


class TripletData(SegmentationData):
    """The same pictures as parts to classify. Sixteen parts count as one image."""

    cpu_workers = 1

    def triplets(self, split: str, count: int) -> Triplets:
        return Triplets(self.frames(split), self.augment, count)

    def train_dataloader(self) -> DataLoader[Any]:
        triplets = self.triplets("train", PARTS_PER_IMAGE * self.epoch_images)
        return self.training_loader(triplets, PARTS_PER_IMAGE * self.batch_size)
