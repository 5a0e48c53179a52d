"""The detection task: any network, loss and metric, on strips of rail."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from lightning.pytorch.cli import LRSchedulerCallable, OptimizerCallable

from railzoo.core.card import DataSpec
from railzoo.core.detections import Detections
from railzoo.data.detection import DetectionData
from railzoo.data.frames import Frame
from railzoo.losses import DetectionLoss
from railzoo.metrics import DetectionScore
from railzoo.metrics.evaluation import ImageResult, OperatingPoint
from railzoo.models import Detector
from railzoo.rail.card import ModelCard
from railzoo.rail.report.examples import strip_example
from railzoo.report.plots import Example
from railzoo.tasks.base import Task
from railzoo.tasks.predicting import run_tiles
from railzoo.tasks.schedules import BudgetCosine


class DetectionTask(Task):
    """Trains a detector, and scores it in the original frames' pixels.

    Args:
        network: Builds the detector from the data's `DataSpec`.
        loss: Must suit the network's head.
        metrics: Builds the metric from the class names.
        optimizer: Builds the optimiser from the parameters.
        scheduler: Builds the schedule. torch's own are stepped once an epoch.
        start_from: A run, a checkpoint, or `shipped`, whose weights training starts from.
        bf16: Train in bfloat16 where the processor has it. Scoring is always in float32.
        not_defects: Classes that reports keep apart from defects.
        wanted_recall: Choose the threshold for this recall on validation data, not for F1.
        wanted_false_alarms: Or for this many false alarms a frame; a km, with `data.mm_per_px`.
    """

    kind, data_type = "detection", DetectionData
    loss: DetectionLoss

    def __init__(
        self,
        network: Callable[[DataSpec], Detector],
        loss: DetectionLoss,
        metrics: Callable[[Sequence[str]], DetectionScore] = DetectionScore,
        optimizer: OptimizerCallable = torch.optim.AdamW,
        scheduler: LRSchedulerCallable = BudgetCosine,
        start_from: str | None = None,
        bf16: bool = True,
        not_defects: Sequence[str] = ("dirt", "gap", "joint"),
        wanted_recall: float | None = None,
        wanted_false_alarms: float | None = None,
    ) -> None:
        super().__init__(network, loss, metrics, optimizer, scheduler, start_from, bf16)
        self.not_defects, self.wish = (
            not_defects,
            OperatingPoint(wanted_recall, wanted_false_alarms),
        )

    def prepare(self, data: Any, training: bool = True) -> None:
        super().prepare(data, training)
        if training:
            self.loss.check(self.network)

    def new_card(self, training: dict[str, Any]) -> ModelCard:
        apart = {name.casefold() for name in self.not_defects}
        return ModelCard(
            classes=self.spec.classes,
            plan=self.spec.plan,
            threshold=0.5,  # until the first validation
            not_defects=[name for name in self.spec.classes if name.casefold() in apart],
            training=training,
        )

    def detect(self, frame: Frame) -> Detections:
        if frame.strip is None:
            return Detections.of()
        outputs = run_tiles(self.network, frame.strip.tiles(self.spec.plan))
        return frame.strip.detections(outputs, self.spec.plan)

    def score(self, frames: list[Frame], indices: list[int]) -> list[ImageResult]:
        return [
            ImageResult(self.detect(frames[n]), frames[n].sample.target, frames[n].sample.crowds, n)
            for n in indices
        ]

    def example(self, frames: list[Frame], scored: ImageResult) -> Example | None:
        frame = frames[scored.index]
        name = frame.sample.image.name
        return (
            strip_example(name, frame.strip, scored.target, scored.found) if frame.strip else None
        )
