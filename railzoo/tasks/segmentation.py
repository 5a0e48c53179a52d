"""The segmentation task: a class for each pixel, of anything that has masks."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from lightning.pytorch.cli import LRSchedulerCallable, OptimizerCallable
from torch import Tensor, nn
from torchmetrics import Metric

from railzoo.core.detections import Array
from railzoo.core.errors import InputError
from railzoo.core.instances import parts_of
from railzoo.core.masks import IGNORED, MaskSample, Parts
from railzoo.data import SegmentationData
from railzoo.data.mask_dataset import MaskDataset
from railzoo.losses import FocalDice
from railzoo.metrics import DetectionScore
from railzoo.metrics.detection import require_labels
from railzoo.models import Segmenter
from railzoo.models.factory import SegmenterFactory
from railzoo.models.network import as_pixels, class_count
from railzoo.models.segmenters import STRIDE
from railzoo.tasks.base import Interval
from railzoo.tasks.batches import Images, same_sized, stacked
from railzoo.tasks.parts import PartTask, full_size
from railzoo.tasks.predicting import torch_parts
from railzoo.tasks.schedules import BudgetCosine

MASK_KEYS = ("masks", "mask")


class SegmentationTask(PartTask):
    """Trains a segmenter.

    Batches are `images, masks`. Masks are (n, height, width), with 0 for the background and 255 or
    below 0 for pixels to ignore. With `SegmentationData`, scores and predictions are in the
    original images' pixels, and the parts are scored as boxes too.

    Args:
        network: A `Segmenter`, or any module that gives logits (n, classes, height, width). Or a
            `Segmenter`'s class or partial, to be built for a `SegmentationData`.
        loss: Takes logits and masks, as torch's and smp's do. By default `FocalDice`.
        metrics: Makes the `DetectionScore` of the parts' boxes from the class names. Any other
            torchmetrics get predicted and true class maps, and are logged beside IoU and Dice.
        optimizer: Makes the optimiser from the parameters.
        scheduler: Makes the schedule from the optimiser.
        start_from: A run, a checkpoint, or `shipped`, whose weights and scale training starts from.
        bf16: Train in bfloat16 where the processor has it, and score in float32. `railzoo fit` does
            so by default, unless the Trainer is given a precision.
        min_confidence: Below this mean confidence, inspection calls a site unfamiliar.
        lr: Replaces the optimiser's learning rate. `Tuner.lr_find` sets it.
        scheduler_interval: By default `step` for `BudgetCosine`, `OneCycleLR` and `CyclicLR`.
        classes: The names of classes 1 and up. By default the DataModule's.
    """

    kind, data_type, network_type = "segmentation", SegmentationData, Segmenter

    def __init__(
        self,
        network: SegmenterFactory,
        loss: nn.Module | None = None,
        metrics: Callable[[Sequence[str]], DetectionScore] | Metric | list[Metric] = DetectionScore,
        optimizer: OptimizerCallable = torch.optim.AdamW,
        scheduler: LRSchedulerCallable | None = BudgetCosine,
        start_from: str | None = None,
        bf16: bool | None = None,
        min_confidence: float | None = None,
        lr: float | None = None,
        scheduler_interval: Interval | None = None,
        classes: list[str] | None = None,
    ) -> None:
        super().__init__(locals())

    @property
    def judged_by(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("mIoU", "mAP50") if self.scores_frames else ("mIoU",)

    def default_loss(self) -> nn.Module:
        return FocalDice()

    def set_card(self, card: Any) -> None:
        super().set_card(card)
        if not any(True for _ in self.parameters()):
            self.idle = nn.Parameter(torch.zeros(()))  # optimisers and DDP need one

    def start(self, data: SegmentationData) -> None:
        super().start(data)
        if isinstance(self.network, Segmenter) and data.labelled.split("train"):
            self.network.fit_priors(data.frames("train"))

    def targets_of(self, rest: list[Any]) -> list[Tensor]:
        given = rest[0] if rest else None
        if isinstance(given, Mapping):
            given = next((given[key] for key in MASK_KEYS if key in given), None)
        if given is None or not all(isinstance(mask, Tensor) for mask in given):
            raise InputError("A batch must be `images, masks`, with masks (n, height, width).")
        masks = [mask.as_subclass(Tensor).long() for mask in given]
        masks = [mask[0] if mask.ndim == 3 and len(mask) == 1 else mask for mask in masks]
        if any(mask.ndim != 2 for mask in masks):
            raise InputError("A mask holds each pixel's class as (height, width), not one-hot.")
        return [mask.masked_fill(mask < 0, IGNORED) if mask.min() < 0 else mask for mask in masks]

    def logits(self, images: Tensor) -> Tensor:
        outputs = self.network(images)  # torchvision's segmenters give a dict
        logits: Tensor = outputs["out"] if isinstance(outputs, Mapping) else outputs
        return logits

    def training_step(self, batch: Any, batch_idx: int = 0) -> Tensor:
        if not hasattr(self, "idle"):
            return super().training_step(batch, batch_idx)
        if not self.is_settled:
            images, rest = self.images_of(batch)
            self.match_images(stacked(images))
            self.network.fit_priors(list(map(self._sample_of, images, self.targets_of(rest))))
        self.trainer.should_stop = True
        return 0 * self.idle

    def _sample_of(self, image: Tensor, mask: Tensor) -> MaskSample:
        class_map = mask.byte().cpu().numpy()
        parts = parts_of(class_map % IGNORED, np.ones(class_map.shape), self.spec.shapes)
        return MaskSample(as_pixels(image[None])[0], parts, np.zeros(len(parts), int), class_map)

    def loss_terms(self, images: Tensor, targets: list[Tensor]) -> Any:
        masks, network = stacked(targets, IGNORED), self.network
        counts = torch.bincount(masks.flatten(), minlength=IGNORED + 1)
        present = counts.nonzero()[:, 0]
        require_labels(present[present != IGNORED], class_count(network))
        if isinstance(self.loss, FocalDice):
            has_cells = isinstance(network, Segmenter) and not any(
                n % STRIDE for n in masks.shape[1:]
            )
            return self.loss(network.cells(images) if has_cells else self.logits(images), masks)
        logits = self.logits(images).float()
        if counts[IGNORED] == masks.numel():
            return 0 * logits.sum()
        if counts[IGNORED]:  # other losses know another `ignore_index`, or none
            logits, masks = _labelled_pixels(logits, masks)
        return self.loss(logits.contiguous(), masks)

    def segment(self, frames: MaskDataset, index: int) -> tuple[Array, Parts]:
        return self._segment(frames[index].image)

    def _segment(self, pixels: Array) -> tuple[Array, Parts]:
        return torch_parts(self.card, self.network, None).segment(pixels)

    def class_maps(self, images: Images) -> list[Tensor]:
        return [each for batch in same_sized(images) for each in self.logits(batch).argmax(1)]

    def score_batch(self, images: Images, targets: list[Tensor], positions: list[int]) -> None:
        for preds, mask in zip(self.class_maps(images), targets, strict=False):
            self._score_pixels(preds, mask)

    def score_frame(self, images: Tensor, targets: Any, frames: MaskDataset, index: int) -> None:
        class_map, parts = self._segment(as_pixels(images)[0])
        maps = full_size(class_map, frames, index), frames.full_class_map(index)
        self._score_pixels(*(torch.from_numpy(each).to(self.device) for each in maps))
        self.score_boxes(parts.boxes, frames, index)

    def _score_pixels(self, preds: Tensor, mask: Tensor) -> None:
        self.pixels.update([preds], [mask])
        if len(self.extra_metrics) and (kept := mask != IGNORED).any():
            preds, mask = (preds, mask) if kept.all() else (preds[kept, None], mask[kept, None])
            self.extra_metrics.update(preds[None].long(), mask[None].long())

    def gather(self) -> dict[str, float]:
        return super().gather() | self.gather_pixels()

    def predict_step(self, batch: Any, batch_idx: int = 0, dataloader_idx: int = 0) -> Any:
        """Class maps (n, height, width); a list of them if the images differ in size."""
        images = self.images_of(batch)[0]
        if source := self.predicted_frame(batch_idx, dataloader_idx):
            class_map = full_size(self._segment(as_pixels(stacked(images))[0])[0], *source)
            return torch.from_numpy(class_map[None]).to(self.device).long()
        maps = self.class_maps(images)
        return torch.stack(maps) if isinstance(images, Tensor) else maps


def _labelled_pixels(logits: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    """The pixels that are not ignored, as one image of one column."""
    kept = masks != IGNORED
    return logits.permute(1, 0, 2, 3)[:, kept][None, ..., None], masks[kept][None, :, None]
