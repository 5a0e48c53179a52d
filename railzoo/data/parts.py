"""The DataModules for masks: of bogie parts, or of anything else."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from torch.utils.data import DataLoader

from railzoo.bogie.layouts import MIN_PARTS, learn_layouts
from railzoo.core.card import PartSpec
from railzoo.core.errors import InputError
from railzoo.core.instances import fit_shapes
from railzoo.core.masks import FOREIGN, IGNORED, NOT_PARTS, PICTURE_WIDTH, split_label
from railzoo.core.samples import SPLITS, distinct_classes
from railzoo.data.base import LabelledData
from railzoo.data.bogie_augment import BogieAugment
from railzoo.data.mask_dataset import MaskDataset
from railzoo.data.part_crops import MaskCrops, Triplets, collate_masks, collate_triplets
from railzoo.data.scored_sets import ScoredMasks, ScoredSet, ScoredTriplets

MAX_SPEC_IMAGES = 600
PARTS_PER_IMAGE = 16


class SegmentationData(LabelledData):
    """Outlines as mask pictures, COCO polygons or RLE, LabelMe or ImageJ ROIs.

    Args:
        root: The data set's folder, or its COCO file. Pictures with no labels are left out.
        width: Every picture is scaled to this many pixels across. By default 768, or as for the
            model that is fine-tuned.
        crop: Width and height of a training crop, in multiples of 32.
        batch_size: Images in a training step.
        epoch_images: Images in an epoch.
        augment: Random changes, and on bogies painted faults.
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
    scored_type: type[ScoredSet] = ScoredMasks

    def __init__(
        self,
        root: str | Path | None = None,
        width: int | None = None,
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
        if (
            not 64 <= (PICTURE_WIDTH if width is None else width) <= 4096
            or epoch_images < 2
            or any(n < 32 or n % 32 for n in crop)
        ):
            raise InputError(
                "--data.width runs from 64 to 4096, crop is two multiples of 32, and epoch_images "
                "is at least 2."
            )
        self.width, self.crop, self.epoch_images = width, crop, epoch_images
        self.augment, self.noise = augment or BogieAugment(), (frame_noise, input_noise)
        self._datasets: dict[str, MaskDataset] = {}

    @property
    def num_classes(self) -> int:
        """What a network for this data is made with: the background counts."""
        return 1 + len(self.classes)

    def _labelled_classes(self) -> list[str]:
        used = {int(n) for sample in self.labelled.samples for n in sample.target.labels}
        return distinct_classes(split_label(self.labelled.classes[n])[0] for n in sorted(used))

    def classes_for(self, count: int) -> list[str]:
        labelled = self._labelled_classes()
        return labelled if len(labelled) == count else distinct_classes([*labelled, *self._added()])

    def _added(self) -> list[str]:
        """The classes that painted faults bring."""
        return [name for name in NOT_PARTS if name in self.spec.classes]

    def fit_spec(self, classes: list[str] | None = None, start: PartSpec | None = None) -> PartSpec:
        width = self.width or (start.width if start else PICTURE_WIDTH)
        if classes:
            return self._fit(classes, width)
        labelled = self._labelled_classes()
        if not self.augment.edits:
            return self._fit(labelled, width)
        spec = self._fit(distinct_classes([*labelled, *NOT_PARTS]), width)
        return spec if _shows_bogies(spec) else self._fit(labelled, width)

    def _fit(self, classes: list[str], width: int) -> PartSpec:
        if len(classes) >= IGNORED:
            raise InputError(f"{self.root}: {len(classes)} classes; the limit is {IGNORED - 1}.")
        split = next(split for split in SPLITS if self.labelled.split(split))
        dataset = self._open(split, classes, width)
        chosen = np.random.default_rng(0).permutation(len(dataset))[:MAX_SPEC_IMAGES]
        parts = [dataset[index].parts for index in np.sort(chosen)]
        fixed = [p.boxes[np.array(classes)[p.boxes.labels] != FOREIGN] for p in parts]
        layouts = learn_layouts(fixed, width, classes)
        spec = PartSpec(classes, width, fit_shapes(parts, len(classes)), layouts)
        self.spec, self._datasets = spec, {split: dataset}
        return spec

    def set_spec(self, spec: PartSpec) -> None:
        if not ("spec" in vars(self) and self.spec.fits(spec)):
            self._datasets = {}
        self.spec = spec

    def frames(self, split: str) -> MaskDataset:
        spec = self.spec
        if split not in self._datasets:
            self._datasets[split] = self._open(split, spec.classes, spec.width)
        return self._datasets[split]

    def _open(self, split: str, classes: list[str], width: int) -> MaskDataset:
        noise = (0, 0) if split == "train" else self.noise
        return MaskDataset(self.samples(split), self.labelled.classes, classes, width, noise)

    def train_dataloader(self) -> DataLoader[Any]:
        """Random crops (n, 3, height, width), and their class maps, in which 255 is ignored."""
        self.match_task()
        augment = self.augment if _shows_bogies(self.spec) else replace(self.augment, edits=0)
        crops = MaskCrops(self.frames("train"), augment, self.epoch_images, self.crop)
        return self.training_loader(crops, self.batch_size, collate_masks)


def _shows_bogies(spec: PartSpec) -> bool:
    """Faults are painted only on those, and not on masks of anything else."""
    return any(len(set(layout.labels)) >= MIN_PARTS for layout in spec.layouts)


class TripletData(SegmentationData):
    """The same pictures as parts to classify. Sixteen parts count as one image."""

    cpu_workers, scored_type = 1, ScoredTriplets

    def triplets(self, split: str, count: int) -> Triplets:
        return Triplets(self.frames(split), self.augment, count)

    def train_dataloader(self) -> DataLoader[Any]:
        """Crops (n, 6, 64, 64), with their "labels" (0 is no part) and "conditions"."""
        self.match_task()
        triplets = self.triplets("train", PARTS_PER_IMAGE * self.epoch_images)
        return self.training_loader(triplets, PARTS_PER_IMAGE * self.batch_size, collate_triplets)
