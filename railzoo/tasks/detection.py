"""The detection task: any network, loss and metric, on strips of rail."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from lightning import LightningModule
from lightning.pytorch.cli import LRSchedulerCallable, OptimizerCallable
from torch import Tensor

from railzoo.core.card import CARD_KEY, DataSpec, ModelCard
from railzoo.core.detections import Detections
from railzoo.core.errors import InputError
from railzoo.data.detection import DetectionData
from railzoo.data.frames import Frame, Targets
from railzoo.losses import DetectionLoss
from railzoo.metrics import DetectionScore
from railzoo.metrics.evaluation import Evaluation, Scored, Wish
from railzoo.models import Detector
from railzoo.tasks.checkpoints import Checkpoint, checkpoint_entry, describe
from railzoo.tasks.predicting import run_tiles
from railzoo.tasks.schedules import BudgetCosine, spent_share
from railzoo.tasks.warm_start import warm_start

# Validation sets are small, so an early epoch is `best` only if it is ahead by more than luck.
LATER_IS_BETTER = 0.1


class DetectionTask(LightningModule):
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
        super().__init__()
        self.make_network, self.network_config = network, describe(network)
        self.loss, self.make_metrics = loss, metrics
        self.make_optimizer, self.make_scheduler = optimizer, scheduler
        self.start_from, self.bf16, self.not_defects = start_from, bf16, not_defects
        self.wish = Wish(wanted_recall, wanted_false_alarms)
        self.evaluation: Evaluation | None = None  # of the latest validation or test

    def restore(self, checkpoint: Checkpoint, trust: bool = False) -> None:
        """Take network, classes, strip plan and threshold from a checkpoint."""
        self.network, self.network_config = checkpoint.network(trust), checkpoint.network_config
        self.spec, self.card = checkpoint.spec, checkpoint.card

    def setup(self, stage: str) -> None:
        data: DetectionData = self.trainer.datamodule  # type: ignore[attr-defined]
        self.prepare(data, stage == "fit")

    def prepare(self, data: DetectionData, training: bool = True) -> None:
        """Build the network for `data`, or fit `data` to the network that there is."""
        if hasattr(self, "network"):
            data.adopt(self.spec)
        else:
            self._start(data)
        if training:
            self.loss.check(self.network)
            data.frames("val")  # fails now, not after an epoch, if there is nothing to score
            self.network.train().to(memory_format=torch.channels_last)
        self.metrics = self.make_metrics(self.spec.classes)
        self.val_km = data.length_km("val") if self.wish else None

    def _start(self, data: DetectionData) -> None:
        self.spec = data.spec
        self.network = self.make_network(self.spec)
        if self.start_from:
            start = warm_start(self.network, self.spec, self.start_from)
        else:
            start = self.network.load_pretrained() or "random weights"
        apart = {name.casefold() for name in self.not_defects}
        self.card = ModelCard(
            classes=self.spec.classes,
            plan=self.spec.plan,
            threshold=0.5,  # until the first validation
            not_defects=[name for name in self.spec.classes if name.casefold() in apart],
            training={
                "data": data.title,
                "frames": len(data.labelled.split("train")),
                "start": start,
            },
        )

    def on_train_start(self) -> None:
        if self.global_step:  # or a resumed run would draw its first epochs' crops again
            torch.manual_seed(torch.initial_seed() + self.global_step)

    def training_step(self, batch: tuple[Tensor, Targets]) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, self.bf16 and _has_bf16(self.device)):
            terms = self.loss(self.network, *batch)
        total = torch.stack(list(terms.values())).sum()
        if not total.isfinite():
            raise InputError("The loss is no longer finite. Lower --model.optimizer.lr.")
        log = partial(self.log, on_step=False, on_epoch=True, batch_size=1, sync_dist=True)
        log("train/loss", total, prog_bar=True)
        for name, value in terms.items():
            log(f"train/{name}", value)
        self.card.training["crops_seen"] = (
            self.card.training.get("crops_seen", 0) + len(batch[0]) * self.trainer.world_size
        )
        return total

    def on_train_batch_end(self, *_: Any, **__: Any) -> None:
        # Lightning validates after a stop in mid-epoch only if the stop was asked for.
        if self.trainer.global_step == self.trainer.max_steps:
            self.trainer.should_stop = True

    def detect(self, frame: Frame) -> Detections:
        if frame.strip is None:
            return Detections.of()
        outputs = run_tiles(self.network, frame.strip.tiles(self.spec.plan))
        return frame.strip.detections(outputs, self.spec.plan)

    def validation_step(self, frames: list[Frame]) -> None:
        self.metrics.update(
            [Scored(self.detect(f), f.sample.truth, f.sample.crowds) for f in frames]
        )

    test_step = validation_step

    def on_validation_epoch_end(self) -> None:
        evaluation = self._evaluate()
        if self.trainer.state.fn == "fit" or self.wish:
            self.card.threshold = evaluation.choose_threshold(self.wish, self.val_km)
        figures = self._log_figures("val", evaluation)
        if self.trainer.state.fn == "fit":
            self.card.scores = {"val": figures}
            accuracy = (figures["mAP50"] + figures["mAP50_95"]) / 2
            self.log("val/fitness", accuracy + LATER_IS_BETTER * spent_share(self.trainer))

    def on_test_epoch_end(self) -> None:
        self._log_figures("test", self._evaluate())

    def _evaluate(self) -> Evaluation:
        self.evaluation = self.metrics.evaluation()
        self.metrics.reset()
        return self.evaluation

    def _log_figures(self, split: str, evaluation: Evaluation) -> dict[str, float]:
        figures = evaluation.figures(self.card.threshold)
        for name, value in (figures | {"threshold": self.card.threshold}).items():
            self.log(f"{split}/{name}", value, prog_bar=name == "mAP50")
        return figures

    def configure_optimizers(self) -> Any:
        weights = list(self.network.parameters())
        optimizer = self.make_optimizer(
            [
                {"params": [weight for weight in weights if weight.ndim > 1]},
                {"params": [weight for weight in weights if weight.ndim <= 1], "weight_decay": 0.0},
            ]
        )
        scheduler = self.make_scheduler(optimizer)
        interval = "step" if isinstance(scheduler, BudgetCosine) else "epoch"
        schedule = {"scheduler": scheduler, "interval": interval, "monitor": "train/loss"}
        return {"optimizer": optimizer, "lr_scheduler": schedule}

    def lr_scheduler_step(self, scheduler: Any, metric: Any) -> None:
        if isinstance(scheduler, BudgetCosine):
            scheduler.spent = spent_share(self.trainer)
        super().lr_scheduler_step(scheduler, metric)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint[CARD_KEY] = checkpoint_entry(self.card, self.spec, self.network_config)


def _has_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
