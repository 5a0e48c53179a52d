"""The detection task: any detector, loss and metric, on any images with boxes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from lightning.pytorch.cli import LRSchedulerCallable, OptimizerCallable
from msgspec import structs
from torch import Tensor, nn
from torchmetrics import Metric

from railzoo.core.boxes import clip, cross_class_soft_nms, nms
from railzoo.core.card import DataSpec, StripPlan
from railzoo.core.detections import Detections
from railzoo.core.errors import InputError
from railzoo.data import DetectionData
from railzoo.data.rail_frames import Frame
from railzoo.losses import DetectionLoss, default_loss
from railzoo.metrics import DetectionScore
from railzoo.metrics.detection import as_pred, as_target, require_labels, require_xyxy
from railzoo.metrics.evaluation import OperatingPoint
from railzoo.models import Detector
from railzoo.models.detector import USUAL_BOXES, USUAL_SIDE
from railzoo.models.factory import DetectorFactory
from railzoo.models.network import Targets
from railzoo.rail.card import ModelCard
from railzoo.tasks.base import Interval, Task
from railzoo.tasks.batches import Images, same_sized, stacked
from railzoo.tasks.predicting import run_detector
from railzoo.tasks.schedules import BudgetCosine


class DetectionTask(Task):
    """Trains a detector.

    Batches are `images, [{"boxes", "labels"}, ...]`, with pixel `xyxy` boxes and labels from 0.
    With `DetectionData`, scores and predictions are in the original frames' pixels.

    Args:
        network: A `Detector`. Or its class or a partial, to be built for a `DetectionData`.
        loss: Takes the network's `training_outputs` and the targets. By default the one that suits
            its head.
        metrics: Makes the `DetectionScore` from the class names. Any other torchmetrics, such as
            `MeanAveragePrecision()`, are logged beside it.
        optimizer: Makes the optimiser from the parameters.
        scheduler: Makes the schedule from the optimiser.
        start_from: A run, a checkpoint, or `shipped`, whose weights and scale training starts from.
        bf16: Train in bfloat16 where the processor has it, and score in float32. `railzoo fit` does
            so by default, unless the Trainer is given a precision.
        not_defects: Classes that reports keep apart from defects.
        wanted_recall: Choose the threshold for this recall on validation data, not for F1.
        wanted_false_alarms: Or for this many false alarms a frame; a km, with `data.mm_per_px`.
        nms_iou: Of two boxes of a class that overlap by more, the weaker goes. By default 0.35.
        lr: Replaces the optimiser's learning rate. `Tuner.lr_find` sets it.
        scheduler_interval: By default `step` for `BudgetCosine`, `OneCycleLR` and `CyclicLR`.
        classes: The names of the labels, in order. By default the DataModule's.
    """

    kind, data_type = "detection", DetectionData

    def __init__(
        self,
        network: DetectorFactory,
        loss: DetectionLoss | None = None,
        metrics: Callable[[Sequence[str]], DetectionScore] | Metric | list[Metric] = DetectionScore,
        optimizer: OptimizerCallable = torch.optim.AdamW,
        scheduler: LRSchedulerCallable | None = BudgetCosine,
        start_from: str | None = None,
        bf16: bool | None = None,
        not_defects: Sequence[str] = ("dirt", "gap", "joint"),
        wanted_recall: float | None = None,
        wanted_false_alarms: float | None = None,
        nms_iou: float | None = None,
        lr: float | None = None,
        scheduler_interval: Interval | None = None,
        classes: list[str] | None = None,
    ) -> None:
        if isinstance(network, nn.Module) and not isinstance(network, Detector):
            raise InputError(f"{type(network).__name__} must subclass railzoo.models.Detector.")
        if not 0 <= (nms_iou or 0) <= 1:
            raise InputError(f"--model.nms_iou runs from 0 to 1, not {nms_iou}.")
        self.not_defects, self.nms_iou = not_defects, nms_iou
        self.operating_point = OperatingPoint(wanted_recall, wanted_false_alarms)
        super().__init__(locals())
        for metric in self.extra_metrics.values():  # they are given all ranks' images
            metric.distributed_available_fn = bool

    @property
    def spec(self) -> DataSpec:
        return DataSpec(self.card.classes, self.card.plan, self.network.spec.box_sizes)

    def plain_spec(self, classes: list[str], size: tuple[int, int] | None) -> DataSpec:
        channels = self.network.in_channels if hasattr(self, "network") else 3
        plan = StripPlan.for_images(*size or (USUAL_SIDE, USUAL_SIDE), channels)
        return DataSpec(classes, plan, USUAL_BOXES)

    def fit_spec(self, data: Any, classes: list[str] | None, start: Any) -> Any:
        built = getattr(self, "network", None)
        return data.fit_spec(classes, start, built and built.in_channels)

    def build(self, spec: DataSpec) -> Any:
        return self.make_network(len(spec.classes), spec.plan.channels, spec)

    def new_card(self, spec: DataSpec, training: dict[str, Any]) -> ModelCard:
        apart = {name.casefold() for name in self.not_defects}
        return ModelCard(
            classes=spec.classes,
            plan=spec.plan,
            threshold=0.5,  # until the first validation
            not_defects=[name for name in spec.classes if name.casefold() in apart],
            training=training,
        )

    def set_card(self, card: ModelCard) -> None:
        if self.network.in_channels == 3 and getattr(self.network, "source", None):
            card.plan = structs.replace(card.plan, channels=3)  # its first layer was widened
        if self.nms_iou is not None:
            card.plan = structs.replace(card.plan, nms_iou=self.nms_iou)
        super().set_card(card)

    def default_loss(self) -> nn.Module:
        return default_loss(self.network)

    def prepare(self, data: Any = None) -> None:
        super().prepare(data)
        if isinstance(self.loss, DetectionLoss):
            self.loss.check(self.network)

    def on_train_start(self) -> None:
        super().on_train_start()
        if isinstance(data := self.trainer.datamodule, DetectionData):  # type: ignore[attr-defined]
            self.card.camera = data.camera

    def targets_of(self, rest: list[Any]) -> Targets:
        given = rest[0] if rest else None
        if isinstance(given, Mapping) and {"boxes", "labels"} <= given.keys():  # collated by key
            pairs = zip(given["boxes"], given["labels"], strict=True)
            given = [{"boxes": boxes, "labels": labels} for boxes, labels in pairs]
        if not isinstance(given, Sequence) or not all(isinstance(t, Mapping) for t in given):
            raise InputError('A batch must be `images, [{"boxes": ..., "labels": ...}, ...]`.')
        targets = [
            {
                **target,
                "boxes": target["boxes"].as_subclass(Tensor).reshape(-1, 4).float(),
                "labels": target["labels"].long(),
            }
            for target in given
        ]
        require_labels(torch.cat([each["labels"] for each in targets]), self.network.num_classes)
        require_xyxy(torch.cat([each["boxes"] for each in targets]))
        return targets

    def loss_terms(self, images: Tensor, targets: Targets) -> Any:
        return self.loss(self.network.training_outputs(images, targets), targets)

    def detect(self, images: Images) -> list[Detections]:
        """Each image's boxes after NMS, down to a score of 0.01."""
        preds = []
        for batch in same_sized(images):
            for boxes, scores in run_detector(self.network, batch):
                kept = cross_class_soft_nms(nms(boxes, scores, max_iou=self.card.plan.nms_iou))
                kept = kept.with_boxes(clip(kept.xyxy, (batch.shape[3], batch.shape[2])))
                preds.append(kept[kept.sizes.min(1) > 0])
        return preds

    def detect_frame(self, tiles: Tensor, frame: Frame) -> Detections:
        """The boxes on a frame's tiles, joined and in its own pixels, as inspection finds them."""
        outputs = run_detector(self.network, tiles) if frame.strips else []
        return frame.detections(outputs, self.card.plan)

    def score_batch(self, images: Images, targets: Targets, positions: list[int]) -> None:
        placed = [target | {"index": n} for target, n in zip(targets, positions, strict=False)]
        self.metrics.update([as_pred(preds) for preds in self.detect(images)], placed)

    def score_frame(self, images: Tensor, targets: Any, frames: list[Frame], index: int) -> None:
        sample, preds = frames[index].sample, self.detect_frame(images, frames[index])
        target = as_target(sample.target, sample.crowds) | {"index": index}
        self.metrics.update([as_pred(preds)], [target])

    def gather(self) -> dict[str, float]:
        self.evaluation = self.metrics.evaluation()
        if len(self.extra_metrics):
            images, device = self.evaluation.frames, self.device
            self.extra_metrics.update(
                [as_pred(image.preds, device) for image in images],
                [as_target(image.target, image.crowds, device) for image in images],
            )
        return {}

    def predict_step(
        self, batch: Any, batch_idx: int = 0, dataloader_idx: int = 0
    ) -> list[dict[str, Tensor]]:
        """Each image's "boxes", "scores" and "labels". Findings score `threshold` or more."""
        images = self.images_of(batch)[0]
        if source := self.predicted_frame(batch_idx, dataloader_idx):
            frames, index = source
            preds = [self.detect_frame(stacked(images), frames[index])]
        else:
            preds = self.detect(images)
        return [as_pred(each, self.device) for each in preds]
