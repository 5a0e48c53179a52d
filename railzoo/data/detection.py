"""The DataModule for boxes on rails, or on any grey pictures."""

import logging
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from lightning import LightningDataModule
from torch.utils.data import DataLoader

from railzoo.annotations.layouts import read_labelled, with_classes
from railzoo.annotations.splits import complete_splits, leave_out
from railzoo.core.card import DataSpec
from railzoo.core.errors import InputError
from railzoo.core.samples import SPLITS, LabelledSet, Sample
from railzoo.data.augment import RailAugment
from railzoo.data.frames import Frame, RandomCrops, collate_crops, load_frames
from railzoo.vision.planning import fit_plan

log = logging.getLogger(__name__)

MAX_SPEC_BOXES = 1000


class DetectionData(LightningDataModule):
    """Labelled pictures in YOLO, Pascal VOC or COCO layout.

    Args:
        root: The data set's folder, or its `data.yaml` or COCO file.
        batch_size: Crops in a training step.
        crop_length: Length of a training crop along the rail, in network pixels.
        epoch_crops: Crops in an epoch; more if there are more than a quarter as many frames.
        augment: Random changes to the crops.
        find_rail: Cut out the rail. Switch it off for pictures of other things.
        scale: Network pixels per picture pixel. By default it follows from the box sizes.
        group: A regular expression that takes the run from a file name, for making splits.
        split_seed: Seed of the split, when the data brings none.
        validate_on: A regular expression. Train and val pictures whose names match it are
            validated on and the others trained on, for cross-validation over runs.
        frame_noise: Gaussian noise on scored frames, as a share of full scale.
        input_noise: The same, added to the strip at the network's scale.
        mm_per_px: The scale along the rail, for sizes in mm and false alarms per km.
        workers: Loader processes. Strips are kept in memory, so a CPU needs none.
    """

    def __init__(
        self,
        root: str | None = None,
        batch_size: int = 12,
        crop_length: int = 256,
        epoch_crops: int = 4096,
        augment: RailAugment | None = None,
        find_rail: bool = True,
        scale: float | None = None,
        group: str | None = None,
        split_seed: int = 0,
        validate_on: str | None = None,
        frame_noise: float = 0.0,
        input_noise: float = 0.0,
        mm_per_px: float | None = None,
        workers: int = 0,
    ) -> None:
        super().__init__()
        if (
            min(batch_size, epoch_crops) < 2
            or crop_length < 32
            or any(value is not None and value <= 0 for value in (scale, mm_per_px))
        ):
            raise InputError(
                "--data.batch_size and epoch_crops must be at least 2, crop_length at least 32, "
                "and scale and mm_per_px above 0."
            )
        self.root, self.batch_size, self.crop_length = root, batch_size, crop_length
        self.epoch_crops, self.augment = epoch_crops, augment or RailAugment()
        self.find_rail, self.scale, self.group = find_rail, scale, group
        self.split_seed, self.validate_on = split_seed, validate_on
        self.frame_noise, self.input_noise, self.workers = frame_noise, input_noise, workers
        self.mm_per_px = mm_per_px
        self._scored: dict[str, list[Frame]] = {}

    @property
    def title(self) -> str:
        """What a model card calls this data: never its whole path."""
        return Path(self.root or "").absolute().name

    @cached_property
    def labelled(self) -> LabelledSet:
        if self.root is None:
            raise InputError("No data given. Add --data.root with a folder of labelled pictures.")
        labelled = complete_splits(read_labelled(self.root), self.split_seed, self.group)
        if self.validate_on:
            labelled = leave_out(labelled, self.validate_on)
        counts = ", ".join(f"{len(labelled.split(split))} {split}" for split in SPLITS)
        log.info("%s layout: %s; classes %s", labelled.layout, counts, ", ".join(labelled.classes))
        for oddity, files in labelled.notes.items():
            _warn(oddity, [file.name for file in files])
        return labelled

    @cached_property
    def spec(self) -> DataSpec:
        """Fitted to the training pictures, unless `adopt` gave a trained model's."""
        samples = self._samples("train")
        plan = fit_plan(samples, self.find_rail, self.scale)
        if self.find_rail and not plan.find_rail:
            log.warning("Too few pictures show a rail against a track bed; using whole pictures.")
        log.info("Scale %g, tiles of %d×%d", plan.scale, plan.tile_width, plan.tile_length)
        few = samples[:: 1 + sum(len(sample.truth) for sample in samples) // MAX_SPEC_BOXES]
        boxes = [f.strip.from_frame(f.sample.truth.xyxy) for f in load_frames(few, plan) if f.strip]
        sizes = [
            (round(x1 - x0, 1), round(y1 - y0, 1)) for b in boxes for x0, y0, x1, y1 in b.tolist()
        ]
        return DataSpec(self.labelled.classes, plan, sizes)

    def adopt(self, spec: DataSpec) -> None:
        """Use a trained model's classes and strip plan."""
        if self.__dict__.get("spec") != spec:
            self._scored = {}
            self.labelled, self.spec = with_classes(self.labelled, spec.classes), spec

    def frames(self, split: str) -> list[Frame]:
        """One split's frames as they are scored. Boxes on a frame with no strip count as missed."""
        if split not in self._scored:
            noise = self.frame_noise, self.input_noise
            self._scored[split] = _announced(
                load_frames(self._samples(split), self.spec.plan, 0, *noise)
            )
        return self._scored[split]

    def length_km(self, split: str) -> float | None:
        """Of the rail that one split's frames show, if the scale is known."""
        if not self.mm_per_px:
            return None
        return sum(f.strip.extent[1] for f in self.frames(split) if f.strip) * self.mm_per_px / 1e6

    def train_dataloader(self) -> DataLoader[Any]:
        plan, samples = self.spec.plan, self._samples("train")
        frames = _announced(load_frames(samples, plan, margin=plan.tile_width // 4))
        count = max(self.epoch_crops, 4 * len(samples))
        crops = RandomCrops(frames, plan, self.augment, self.crop_length, count)
        if not len(crops.boxes):
            raise InputError(f"{self.root}: no labelled training picture can be used.")
        rank, ranks = self._rank()
        return DataLoader(
            crops,
            min(self.batch_size, count // ranks),
            sampler=range(rank, count - count % ranks, ranks),
            num_workers=self.workers,
            collate_fn=collate_crops,
            drop_last=True,
        )

    def val_dataloader(self) -> DataLoader[Any]:
        return self._scoring_loader("val")

    def test_dataloader(self) -> DataLoader[Any]:
        return self._scoring_loader("test")

    def _scoring_loader(self, split: str) -> DataLoader[Any]:
        """Each frame goes to one rank, with no padding, and all ranks take as many steps."""
        frames, (rank, ranks) = self.frames(split), self._rank()
        steps = np.array_split(np.arange(len(frames)), -(-len(frames) // (8 * ranks)))
        batches: Any = [[frames[index] for index in step[rank::ranks]] for step in steps]
        return DataLoader(batches, batch_size=None, collate_fn=list)

    def transfer_batch_to_device(self, batch: Any, device: Any, dataloader_idx: int) -> Any:
        if not batch or isinstance(batch[0], Frame):
            return batch
        return super().transfer_batch_to_device(batch, device, dataloader_idx)

    def _rank(self) -> tuple[int, int]:
        return (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)

    def _samples(self, split: str) -> list[Sample]:
        samples = self.labelled.split(split)
        if not any(len(sample.truth) for sample in samples):
            raise InputError(
                f"{self.root}: its {split} split has {len(samples)} pictures and no boxes. "
                f"Label more pictures, or put some in a `{split}` folder."
            )
        return samples


def _announced(frames: list[Frame]) -> list[Frame]:
    for problem in sorted({frame.problem for frame in frames} - {""}):
        names = [frame.sample.image.name for frame in frames if frame.problem == problem]
        _warn(f"pictures that cannot be inspected ({problem})", names)
    return frames


def _warn(oddity: str, names: list[str]) -> None:
    log.warning("%d %s: %s%s", len(names), oddity, ", ".join(names[:5]), " …" * (len(names) > 5))
