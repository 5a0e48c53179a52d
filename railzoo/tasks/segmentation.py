"""The segmentation task: a class for each pixel, scored as pixels and as parts."""

from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np
import torch
from lightning.pytorch.cli import LRSchedulerCallable, OptimizerCallable
from torch import Tensor, nn

from railzoo.bogie.card import PartCard
from railzoo.bogie.predictor import PartModel
from railzoo.core.card import PartSpec
from railzoo.core.detections import Array, Detections
from railzoo.core.masks import DEFECT, Parts
from railzoo.data.masks import MaskDataset
from railzoo.data.parts import SegmentationData
from railzoo.metrics import DetectionScore, MaskIoU
from railzoo.metrics.evaluation import Evaluation, ImageResult
from railzoo.models import Segmenter
from railzoo.report.plots import Example
from railzoo.tasks.base import Task
from railzoo.tasks.predicting import torch_parts
from railzoo.tasks.schedules import BudgetCosine


class PartTask(Task):
    """What the two bogie tasks share: both are scored from the picture to the named parts."""

    def model(self) -> PartModel:
        raise NotImplementedError

    def segment(self, scenes: MaskDataset, index: int) -> tuple[Array, Parts]:
        return self.model().segment(scenes[index].image)

    def detect(self, scenes: MaskDataset, index: int, parts: Parts) -> Detections:
        return parts.boxes

    def new_card(self, training: dict[str, Any]) -> PartCard:
        return PartCard(task=self.kind, spec=self.spec, threshold=0.5, training=training)

    def prepare(self, data: Any, training: bool = True) -> None:
        super().prepare(data, training)
        self.pixels = MaskIoU(self.spec.classes)

    def score(self, frames: MaskDataset, indices: list[int]) -> list[ImageResult]:
        scored, maps = [], []
        defect = len(self.spec.classes) if self.kind == "classification" else None
        for index in indices:
            size, (class_map, parts) = frames.samples[index].size, self.segment(frames, index)
            maps.append(cv2.resize(class_map, size, interpolation=cv2.INTER_NEAREST_EXACT))
            found = self.detect(frames, index, parts)
            found = found.with_boxes(found.xyxy * size[0] / frames.width)
            scored.append(ImageResult(found, *frames.boxes(index, defect), index))
        self.pixels.update(maps, [frames.full_class_map(index) for index in indices])
        return scored

    @property
    def scored_classes(self) -> list[str]:
        return [*self.spec.classes, *[DEFECT] * (self.kind == "classification")]

    def gather(self) -> Evaluation:
        self.counts = self.pixels.gathered()
        self.pixels.reset()
        return super().gather()

    def figures(self) -> dict[str, float]:
        return self.pixels.figures(self.counts) | super().figures()

    def intervals(self) -> dict[str, tuple[float, float]]:
        return self.pixels.intervals(self.counts) | super().intervals()

    def example(self, frames: MaskDataset, scored: ImageResult) -> Example:
        sample, scene = frames.samples[scored.index], frames[scored.index]
        zoom = np.float32(frames.width / sample.size[0])
        target, found = (
            boxes.with_boxes(boxes.xyxy * zoom) for boxes in (scored.target, scored.found)
        )
        maps = scene.class_map, self.segment(frames, scored.index)[0]
        return Example(sample.image.name, scene.image, target, found, maps)


class SegmentationTask(PartTask):
    """Trains a segmenter.

    Args:
        network: Builds the segmenter from the data's `PartSpec`.
        loss: Takes the network, pictures and class maps.
        metrics: Builds the metric of the parts' boxes from the class names.
        optimizer: Builds the optimiser from the parameters.
        scheduler: Builds the schedule. torch's own are stepped once an epoch.
        start_from: A run, a checkpoint, or `shipped`, whose weights training starts from.
        bf16: Train in bfloat16 where the processor has it. Scoring is always in float32.
    """

    kind, data_type, judged_by = "segmentation", SegmentationData, ("mIoU", "mAP50")

    def __init__(
        self,
        network: Callable[[PartSpec], Segmenter],
        loss: nn.Module,
        metrics: Callable[[Sequence[str]], DetectionScore] = DetectionScore,
        optimizer: OptimizerCallable = torch.optim.AdamW,
        scheduler: LRSchedulerCallable = BudgetCosine,
        start_from: str | None = None,
        bf16: bool = True,
    ) -> None:
        super().__init__(network, loss, metrics, optimizer, scheduler, start_from, bf16)

    def start(self, data: SegmentationData) -> None:
        super().start(data)
        self.network.fit_priors(data.frames("train"))

    def model(self) -> PartModel:
        return torch_parts(self.card, self.network, None)

    def configure_optimizers(self) -> Any:
        return super().configure_optimizers() if self._has_weights() else None

    def training_step(self, batch: Sequence[Any]) -> Tensor | None:
        if self._has_weights():
            return super().training_step(batch)
        self.trainer.should_stop = True
        return None

    def _has_weights(self) -> bool:
        return any(True for _ in self.network.parameters())
