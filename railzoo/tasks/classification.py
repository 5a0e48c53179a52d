"""The classification task: the name and condition of each part that a segmenter finds."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from lightning.pytorch.cli import LRSchedulerCallable, OptimizerCallable
from scipy.optimize import minimize
from torch import nn

from railzoo.bogie.predictor import PartModel, sound_logits
from railzoo.core.card import CARD_KEY, PartSpec
from railzoo.core.detections import Array, Detections
from railzoo.core.errors import InputError
from railzoo.core.masks import Parts
from railzoo.data.masks import MaskDataset
from railzoo.data.parts import TripletData
from railzoo.metrics import DetectionScore
from railzoo.models import PartClassifier
from railzoo.tasks.checkpoints import Checkpoint, checkpoint_entry
from railzoo.tasks.predicting import torch_parts
from railzoo.tasks.schedules import BudgetCosine
from railzoo.tasks.segmentation import PartTask

CALIBRATION_PARTS = 1536
KEPT_PICTURES = 500  # whose segmentation is remembered from one validation to the next


class ClassificationTask(PartTask):
    """Trains a classifier on labelled masks, and scores it on those of a frozen segmenter.

    Args:
        network: Builds the classifier from the data's `PartSpec`.
        loss: Takes the network, triplets, names and conditions.
        metrics: Builds the metric of the parts' boxes from the class names.
        optimizer: Builds the optimiser from the parameters.
        scheduler: Builds the schedule. torch's own are stepped once an epoch.
        start_from: A run, a checkpoint, or `shipped`, whose weights training starts from.
        bf16: Train in bfloat16 where the processor has it. Scoring is always in float32.
        fault_rate: The share of faulty parts in service, which assert scores are calibrated for.
    """

    kind, data_type, judged_by = "classification", TripletData, ("mAP50", "AP50/defect")

    def __init__(
        self,
        network: Callable[[PartSpec], PartClassifier],
        loss: nn.Module,
        metrics: Callable[[Sequence[str]], DetectionScore] = DetectionScore,
        optimizer: OptimizerCallable = torch.optim.AdamW,
        scheduler: LRSchedulerCallable = BudgetCosine,
        start_from: str | None = None,
        bf16: bool = True,
        fault_rate: float = 0.03,
    ) -> None:
        super().__init__(network, loss, metrics, optimizer, scheduler, start_from, bf16)
        if not 0 < fault_rate < 1:
            raise InputError(f"--model.fault_rate lies between 0 and 1, not at {fault_rate}.")
        self.fault_rate = fault_rate

    def use_segmenter(self, checkpoint: Checkpoint, trust: bool = False) -> None:
        """From now on it travels in this task's checkpoints."""
        self.source = checkpoint.stage("segmentation")
        self.segmenter = self.source.network(trust).requires_grad_(False)
        self._segmented: dict[tuple[int, int], tuple[Array, Parts]] = {}

    def restore(self, checkpoint: Checkpoint, trust: bool = False) -> None:
        super().restore(checkpoint, trust)
        if not hasattr(self, "segmenter"):
            self.use_segmenter(checkpoint, trust)

    def start(self, data: TripletData) -> None:
        if not hasattr(self, "segmenter"):
            raise InputError("A classifier needs a segmenter. Set --segmenter.source.")
        data.set_spec(self.source.spec)
        super().start(data)
        self.card.training["segmenter"] = self.source.card.training

    def model(self) -> PartModel:
        return torch_parts(self.card, self.segmenter, self.network)

    def segment(self, scenes: MaskDataset, index: int) -> tuple[Array, Parts]:
        if (key := (id(scenes), index)) not in self._segmented:
            if len(self._segmented) >= KEPT_PICTURES:
                del self._segmented[next(iter(self._segmented))]
            self._segmented[key] = super().segment(scenes, index)
        return self._segmented[key]

    def detect(self, scenes: MaskDataset, index: int, parts: Parts) -> Detections:
        others = [
            None if n is None else self.segment(scenes, n)[1] for n in scenes.neighbours(index)
        ]
        model = self.model()
        return model.detections(parts, model.judge(scenes[index].image, parts, others))

    def on_validation_epoch_start(self) -> None:
        if self.trainer.state.fn == "fit":
            self.card.calibration = self.trainer.strategy.broadcast(self._calibration())

    def _calibration(self) -> tuple[float, float]:
        """On the validation pictures' parts, with their labelled faults and painted ones."""
        triplets, rng = self.data.triplets("val", 0), np.random.default_rng(0)
        count = min(CALIBRATION_PARTS, 8 * len(triplets.labels))
        parts = [item for item in (triplets.item(rng) for _ in range(count)) if item[1]]
        classify = self.model().classifier
        assert classify is not None
        batches = np.array_split(np.stack([crop for crop, *_ in parts]), -(-len(parts) // 64))
        logits = np.concatenate([sound_logits(classify(batch)[1]) for batch in batches])
        return platt(logits, np.array([not fault for *_, fault in parts]), self.fault_rate)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        first = self.source
        checkpoint[CARD_KEY]["segmenter"] = checkpoint_entry(
            first.card, first.spec, first.network_config
        )


def platt(logits: Array, sound: Array, fault_rate: float) -> tuple[float, float]:
    """The slope and offset that make `logits` true odds where `fault_rate` of parts are faulty."""
    good, bad = int(sound.sum()), int((~sound).sum())
    if not (good and bad):
        return 1.0, 0.0
    wanted = np.where(sound, (good + 1) / (good + 2), 1 / (bad + 2))

    def cost(line: Array) -> float:
        fitted = line[0] * logits.astype(float) + line[1]
        return float((np.logaddexp(0, fitted) - wanted * fitted).mean())

    slope, offset = minimize(cost, [1.0, 0.0], bounds=[(0.01, 10), (None, None)]).x
    return float(slope), float(offset + np.log((1 - fault_rate) / fault_rate * bad / good))
