"""The classification task: the name and condition of each part that a segmenter finds."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning.pytorch.cli import LRSchedulerCallable, OptimizerCallable
from torch import Tensor, nn
from torchmetrics import Metric

from railzoo.bogie.predictor import PartModel, sound_logits
from railzoo.core.card import CARD_KEY, PartSpec
from railzoo.core.detections import Array
from railzoo.core.errors import InputError
from railzoo.core.masks import CONDITIONS, DEFECT, IGNORED, Parts
from railzoo.data import TripletData
from railzoo.data.mask_dataset import MaskDataset
from railzoo.losses import NameAndCondition
from railzoo.metrics import DetectionScore, PartAccuracy
from railzoo.metrics.detection import require_labels
from railzoo.models import PartClassifier
from railzoo.models.checkpoint import Checkpoint, checkpoint_entry, read_checkpoint
from railzoo.models.factory import ClassifierFactory
from railzoo.models.network import class_count
from railzoo.tasks.base import Interval
from railzoo.tasks.batches import Images, same_sized
from railzoo.tasks.calibration import platt
from railzoo.tasks.carded import restored
from railzoo.tasks.parts import PartTask, full_size
from railzoo.tasks.predicting import torch_parts
from railzoo.tasks.schedules import BudgetCosine

CALIBRATION_PARTS = 1536
KEPT_IMAGES = 500  # whose segmentation is remembered from one validation to the next


class ClassificationTask(PartTask):
    """Trains a part classifier.

    Batches are `crops, {"labels", "conditions"}`, `crops, labels, conditions` or `crops, labels`.
    Label 0 is "no part", and condition 0 is sound. With `TripletData` it is also scored from the
    image to the named parts: on the outlines of its segmenter, or else on the labelled ones. To
    inspect or export it needs a segmenter; see `use_segmenter`.

    Args:
        network: A `PartClassifier`, or any module that gives logits of the name. Or a
            `PartClassifier`'s class or partial, to be built for a `TripletData`.
        loss: A `NameAndCondition`, which is the default. Or one of logits and labels, such as
            torch's, for the name.
        metrics: Makes the `DetectionScore` of the parts' boxes from the class names. Any other
            torchmetrics get the name's logits and the labels, and are logged beside the accuracies.
        optimizer: Makes the optimiser from the parameters.
        scheduler: Makes the schedule from the optimiser.
        start_from: A run, a checkpoint, or `shipped`, whose weights training starts from.
        bf16: Train in bfloat16 where the processor has it, and score in float32. `railzoo fit` does
            so by default, unless the Trainer is given a precision.
        fault_rate: The share of faulty parts in service, which scores are calibrated for.
        min_confidence: Below this mean confidence, inspection calls a site unfamiliar.
        lr: Replaces the optimiser's learning rate. `Tuner.lr_find` sets it.
        scheduler_interval: By default `step` for `BudgetCosine`, `OneCycleLR` and `CyclicLR`.
        classes: The names of labels 1 and up. By default the segmenter's or the DataModule's.
    """

    kind, data_type, network_type = "classification", TripletData, PartClassifier

    def __init__(
        self,
        network: ClassifierFactory,
        loss: nn.Module | None = None,
        metrics: Callable[[Sequence[str]], DetectionScore] | Metric | list[Metric] = DetectionScore,
        optimizer: OptimizerCallable = torch.optim.AdamW,
        scheduler: LRSchedulerCallable | None = BudgetCosine,
        start_from: str | None = None,
        bf16: bool | None = None,
        fault_rate: float = 0.03,
        min_confidence: float | None = None,
        lr: float | None = None,
        scheduler_interval: Interval | None = None,
        classes: list[str] | None = None,
    ) -> None:
        if not 0 < fault_rate < 1:
            raise InputError(f"--model.fault_rate lies between 0 and 1, not at {fault_rate}.")
        super().__init__(locals())
        self.fault_rate, self.accuracies = fault_rate, PartAccuracy()
        self.first_stage: Checkpoint | None = None
        self._segmented: dict[tuple[Any, ...], tuple[Array, Parts]] = {}
        if self.is_settled and (source := self._stored_start() or self.network.source).segmenter:
            self.use_segmenter(source)

    @property
    def judged_by(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("mAP50", "AP50/defect") if self.scores_frames else tuple(self._accuracies)

    @property
    def scored_classes(self) -> list[str]:
        return [*self.card.classes, DEFECT]

    def default_loss(self) -> nn.Module:
        return NameAndCondition()

    def use_segmenter(self, source: Checkpoint | str | Path, trust: bool = False) -> None:
        """Freeze the segmenter of a run, a checkpoint or `shipped`. Checkpoints then hold it."""
        stored = source if isinstance(source, Checkpoint) else read_checkpoint(source, self.kind)
        stage = stored.stage("segmentation")
        if hasattr(self, "network"):
            self._require_count(stage.card.classes, "The segmenter")
            if not self.is_settled:
                self.set_card(self.new_card(stage.spec, self.card.training))
            elif self.card.classes != stage.card.classes:
                raise InputError(f"The segmenter's classes are not {', '.join(self.card.classes)}.")
            self.card.training["segmenter"] = stage.card.training
        self._take_segmenter(stage, trust)

    def _take_segmenter(self, stage: Checkpoint, trust: bool) -> None:
        own = getattr(self, "segmenter", None)
        self.segmenter = restored(own, stage, trust).requires_grad_(False).eval()
        self.first_stage, self._segmented = stage, {}

    def restore(self, checkpoint: Checkpoint, trust: bool = False) -> None:
        super().restore(checkpoint, trust)
        if checkpoint.segmenter:
            self._take_segmenter(checkpoint.segmenter, trust)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        if self.first_stage:
            entry = checkpoint_entry(self.first_stage.card, self.segmenter)
            checkpoint[CARD_KEY]["segmenter"] = entry

    def fit_spec(self, data: Any, classes: list[str] | None, start: Any) -> PartSpec:
        spec: PartSpec = (
            self.first_stage.spec if self.first_stage else data.fit_spec(classes, start)
        )
        return spec

    def class_names(self, data: Any) -> list[str]:
        return self.first_stage.card.classes if self.first_stage else super().class_names(data)

    def start(self, data: TripletData) -> None:
        super().start(data)
        if self.first_stage:
            self.card.training["segmenter"] = self.first_stage.card.training

    def targets_of(self, rest: list[Any]) -> dict[str, Tensor]:
        given = rest[0] if rest and isinstance(rest[0], Mapping) else None
        given = given or dict(zip(("labels", "conditions"), rest, strict=False))
        if not (names := [key for key in ("labels", "label") if key in given]):
            raise InputError('A batch must be `crops, {"labels": ..., "conditions": ...}`.')
        targets = {"labels": torch.as_tensor(given[names[0]], device=self.device).long()}
        require_labels(targets["labels"], class_count(self.network))
        if "conditions" in given:
            targets["conditions"] = torch.as_tensor(given["conditions"], device=self.device).long()
            require_labels(targets["conditions"], len(CONDITIONS))
        return targets

    def logits(self, images: Images) -> tuple[Tensor, Tensor]:
        """Of name and condition. To a network that gives only the first, all parts are sound."""
        outputs = [self.network(batch) for batch in same_sized(images)]
        if isinstance(outputs[0], Tensor):
            names = torch.cat(outputs).float()
            return names, names.new_zeros(len(names), len(CONDITIONS))
        return torch.cat([each[0] for each in outputs]), torch.cat([each[1] for each in outputs])

    def loss_terms(self, images: Tensor, targets: dict[str, Tensor]) -> Any:
        outputs = self.logits(images)
        if isinstance(self.loss, NameAndCondition):
            return self.loss(outputs, targets)
        return NameAndCondition()(outputs, targets) | {
            "name": self.loss(outputs[0], targets["labels"])
        }

    def model(self) -> PartModel:
        return torch_parts(self.card, getattr(self, "segmenter", nn.Identity()), self.network)

    def segment(self, frames: MaskDataset, index: int) -> tuple[Array, Parts]:
        if not self.first_stage:
            return frames[index].class_map % IGNORED, frames[index].parts
        if (key := (frames.samples[index].image, frames.noise)) not in self._segmented:
            if len(self._segmented) >= KEPT_IMAGES:
                del self._segmented[next(iter(self._segmented))]
            self._segmented[key] = self.model().segment(frames[index].image)
        return self._segmented[key]

    def score_batch(self, images: Images, targets: dict[str, Tensor], positions: Any) -> None:
        outputs = self.logits(images)
        targets = {name: values[: len(images)] for name, values in targets.items()}
        self.accuracies.update(outputs, targets)
        self.extra_metrics.update(outputs[0], targets["labels"])

    def score_frame(self, images: Tensor, targets: Any, frames: MaskDataset, index: int) -> None:
        if len(images):
            self.score_batch(images, targets, [index])
        (class_map, parts), model = self.segment(frames, index), self.model()
        others = [n if n is None else self.segment(frames, n)[1] for n in frames.neighbours(index)]
        verdicts = model.judge(frames[index].image, parts, others)
        self.score_boxes(model.detections(parts, verdicts), frames, index)
        if self.first_stage:
            self.pixels.update(
                [full_size(class_map, frames, index)], [frames.full_class_map(index)]
            )

    def gather(self) -> dict[str, float]:
        self._accuracies = {name: float(value) for name, value in self.accuracies.compute().items()}
        figures = super().gather() | self._accuracies
        return figures | (self.gather_pixels() if self.first_stage and self.scores_frames else {})

    def on_validation_epoch_start(self) -> None:
        super().on_validation_epoch_start()
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        is_fitting = self.trainer.state.fn == "fit" and not self.trainer.sanity_checking
        if is_fitting and isinstance(data, TripletData):
            self.calibrate(data)
            self.card.calibration = self.trainer.strategy.broadcast(self.card.calibration)

    def calibrate(self, data: TripletData) -> None:
        """Set the card's calibration on the validation parts, with labelled and painted faults."""
        triplets, rng = data.triplets("val", 0), np.random.default_rng(0)
        count = min(CALIBRATION_PARTS, 8 * len(triplets.labels))
        parts = [item for item in (triplets.item(rng) for _ in range(count)) if item[1]]
        classify = self.model().classifier
        assert classify is not None
        batches = np.array_split(np.stack([crop for crop, *_ in parts]), -(-len(parts) // 64))
        logits = np.concatenate([sound_logits(classify(batch)[1]) for batch in batches])
        is_sound = np.array([not fault for *_, fault in parts])
        self.card.calibration = platt(logits, is_sound, self.fault_rate)

    def predict_step(
        self, batch: Any, batch_idx: int = 0, dataloader_idx: int = 0
    ) -> dict[str, Tensor]:
        """Each crop's "labels" with their "scores", and its "conditions"."""
        names, conditions = self.logits(self.images_of(batch)[0])
        scores, labels = names.softmax(1).max(1)
        return {"labels": labels, "scores": scores, "conditions": conditions.argmax(1)}
