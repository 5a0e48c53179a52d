"""What every DataModule shares: reading, splitting, and sharing work out among ranks."""

import logging
import multiprocessing
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import LightningDataModule
from torch.utils.data import DataLoader, DistributedSampler

from railzoo.annotations.folds import Fold, pooled, split_by_fold
from railzoo.annotations.layouts import read_labelled
from railzoo.annotations.records import SplitRecord, split_as_in, split_record
from railzoo.annotations.splits import complete_splits, copies, leave_out
from railzoo.core.errors import InputError
from railzoo.core.parallel import cores
from railzoo.core.samples import SPLITS, LabelledSet, Sample
from railzoo.data.scored_sets import ScoredSet

log = logging.getLogger(__name__)

GPU_WORKERS = 4


class LabelledData(LightningDataModule):
    """A subclass gives `scored_type`, `fit_spec`, `set_spec`, `frames` and `train_dataloader`."""

    outlined = False  # whether it needs masks, and splits by bogie
    mm_per_px: float | None = None
    run: Path | None = None  # whose split is repeated
    fold = Fold()  # of a cross-validation, in place of the data's own split
    cpu_workers = 0  # for items that cost about as much to make as to learn from
    scored_type: type[ScoredSet]

    def __init__(
        self,
        root: str | Path | None,
        batch_size: int,
        group: str | None,
        split_seed: int,
        validate_on: str | None,
        train_frames: int | None,
        workers: int | None,
    ) -> None:
        super().__init__()
        if batch_size < 2 or (train_frames is not None and train_frames < 1) or (workers or 0) < 0:
            raise InputError(
                "--data.batch_size must be at least 2, train_frames at least 1, "
                "and workers at least 0."
            )
        self.root, self.batch_size, self.workers = root, batch_size, workers
        self.group, self.split_seed, self.validate_on = group, split_seed, validate_on
        self.train_frames = train_frames

    @property
    def title(self) -> str:
        """What a model card calls this data: never its whole path."""
        return Path(self.root or "").absolute().name

    @cached_property
    def labelled(self) -> LabelledSet:
        if self.root is None:
            raise InputError("No data given. Add --data.root with a folder of labelled pictures.")
        labelled = self.renamed(read_labelled(self.root, self.outlined))
        labelled = pooled(labelled, self.fold) if self.fold.count else labelled
        kept = self.run and split_as_in(self.run, labelled, self.group, self.split_seed)
        split_anew = partial(split_by_fold, fold=self.fold) if self.fold.count else complete_splits
        labelled = kept or split_anew(labelled, self.split_seed, self.group, self.outlined)
        if self.validate_on:
            labelled = leave_out(labelled, self.validate_on)
        self._as_split = labelled
        if self.train_frames and len(train := labelled.split("train")) > self.train_frames:
            few = [train[n] for n in np.linspace(0, len(train) - 1, self.train_frames).astype(int)]
            labelled = replace(
                labelled, samples=few + labelled.split("val") + labelled.split("test")
            )
        counts = ", ".join(f"{len(labelled.split(split))} {split}" for split in SPLITS)
        log.info("%s layout: %s; classes %s", labelled.layout, counts, ", ".join(labelled.classes))
        for pair in copies(labelled.samples):
            copy, original = (labelled.samples[index] for index in pair)
            if copy.split != original.split:
                labelled.note("pictures that are in two splits, which flatters scores", copy.image)
        for oddity, files in labelled.notes.items():
            warn_of(oddity, [file.name for file in files])
        return labelled

    def record(self) -> SplitRecord:
        """Of the split of `labelled`, before `train_frames` thinned it."""
        return split_record(self._as_split, self.group, self.split_seed)

    def renamed(self, labelled: LabelledSet) -> LabelledSet:
        """A chance to change the classes as they are read."""
        return labelled

    @cached_property
    def spec(self) -> Any:
        """The classes and scale: fitted to the training images, or those that `set_spec` gave."""
        return self.fit_spec()

    @property
    def classes(self) -> list[str]:
        """The class names, without a background."""
        return list(self.spec.classes)

    @property
    def num_classes(self) -> int:
        """What a network for this data is made with."""
        return len(self.classes)

    def classes_for(self, count: int) -> list[str]:
        """The class names, as near to `count` of them as this data can give."""
        return list(self.labelled.classes)

    def summary(self) -> dict[str, Any]:
        """What a model card says of this data."""
        return {"data": self.title, "frames": len(self.labelled.split("train"))}

    def fit_spec(self, classes: list[str] | None = None, start: Any = None) -> Any:
        """Fit a spec to the training images, and use it.

        Args:
            classes: The class names in their order. By default the data's own.
            start: The spec of a model that is fine-tuned, whose scale is kept where it can be.
        """
        raise NotImplementedError

    def set_spec(self, spec: Any) -> None:
        """Use a trained model's classes and scale."""
        raise NotImplementedError

    def frames(self, split: str) -> Sequence[Any]:
        """One split's pictures as they are scored, in the order of `samples`."""
        raise NotImplementedError

    def not_inspected(self, split: str) -> list[str]:
        return []

    def length_km(self, split: str) -> float | None:
        return None

    def samples(self, split: str) -> list[Sample]:
        samples = self.labelled.split(split)
        if not any(len(sample.target) for sample in samples):
            raise InputError(
                f"{self.root}: its {split} split has {len(samples)} pictures and no boxes. "
                f"Label more pictures, or put some in a `{split}` folder."
            )
        return samples

    def loader_processes(self) -> int:
        """As many as were asked for; else some, if training would wait and a core is free."""
        if self.workers is not None:
            return self.workers
        if not self.trainer:
            return 0
        on_cpu, devices = self.trainer.strategy.root_device.type == "cpu", self.trainer.num_devices
        count = min(self.cpu_workers if on_cpu else GPU_WORKERS, cores() // devices - 1)
        # A process that is not forked runs the user's script again, unless that has a guard.
        return count if count > 0 and multiprocessing.get_start_method() == "fork" else 0

    def training_loader(
        self, items: Any, batch_size: int, collate: Callable[[Any], Any]
    ) -> DataLoader[Any]:
        """`items` are drawn afresh each time, so they need no shuffling."""
        items.spec, workers = self.spec, self.loader_processes()
        ranks = self.trainer.world_size if self.trainer else 1
        return DataLoader(
            items,
            min(batch_size, len(items) // ranks),
            sampler=self._share_of(items, drop_last=True),
            num_workers=workers,
            persistent_workers=workers > 0,  # or each epoch would read its images again
            collate_fn=collate,
            drop_last=True,
        )

    def val_dataloader(self) -> DataLoader[Any]:
        """A batch for each labelled image."""
        return self._scored_loader("val")

    def test_dataloader(self) -> DataLoader[Any]:
        """A batch for each labelled image."""
        return self._scored_loader("test")

    def predict_dataloader(self) -> DataLoader[Any]:
        """The test split, or the validation split if there is none, in the order of `samples`."""
        split = "test" if self.labelled.split("test") else "val"
        scored = self._scored_loader(split).dataset
        return DataLoader(scored, batch_size=None)

    def _scored_loader(self, split: str) -> DataLoader[Any]:
        self.match_task()
        scored = self.scored_type(self.frames(split), self.spec)
        return DataLoader(scored, batch_size=None, sampler=self._share_of(scored))

    def _share_of(self, items: Any, drop_last: bool = False) -> DistributedSampler[int] | None:
        """This rank's share, whether or not the Trainer has `use_distributed_sampler`."""
        if not self.trainer or self.trainer.world_size == 1:
            return None
        ranks, rank = self.trainer.world_size, self.trainer.global_rank
        return DistributedSampler(items, ranks, rank, shuffle=False, drop_last=drop_last)

    def match_task(self) -> None:
        """Agree on classes and scale with the Trainer's module, if it is one of railzoo's."""
        task = self.trainer.lightning_module if self.trainer else None
        if match_data := getattr(task, "match_data", None):
            match_data(self)


def item_rng(index: int) -> np.random.Generator:
    """Seeded from torch, which Lightning seeds for each worker; ranks differ by `index`."""
    return np.random.default_rng([int(torch.randint(1 << 62, ())), index])


def warn_of(oddity: str, names: list[str]) -> None:
    log.warning("%d %s: %s%s", len(names), oddity, ", ".join(names[:5]), " …" * (len(names) > 5))
