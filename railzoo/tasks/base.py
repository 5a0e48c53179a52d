"""What every task shares: starting, training steps, the schedule, scoring and the card."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from lightning import LightningModule
from lightning.pytorch.cli import LRSchedulerCallable, OptimizerCallable
from torch import Tensor, nn

from railzoo.core.card import CARD_KEY
from railzoo.core.errors import InputError
from railzoo.metrics import DetectionScore
from railzoo.metrics.evaluation import Evaluation, ImageResult, OperatingPoint
from railzoo.report.plots import Example
from railzoo.tasks.checkpoints import Checkpoint, checkpoint_entry, describe
from railzoo.tasks.schedules import BudgetCosine, spent_share
from railzoo.tasks.warm_start import warm_start

# Validation sets are small, so an early epoch is `best` only if it is ahead by more than luck.
LATER_IS_BETTER = 0.1


class Task(LightningModule):
    """A subclass gives `kind`, `new_card`, `score` and `example`, and names its `data_type`."""

    kind: str
    data_type: type
    judged_by = ("mAP50", "mAP50_95")  # the best epoch has the highest mean of these
    wish = OperatingPoint()

    def __init__(
        self,
        network: Callable[[Any], Any],
        loss: nn.Module,
        metrics: Callable[[Sequence[str]], DetectionScore],
        optimizer: OptimizerCallable,
        scheduler: LRSchedulerCallable,
        start_from: str | None,
        bf16: bool,
    ) -> None:
        super().__init__()
        self.make_network, self.network_config = network, describe(network)
        self.loss, self.make_metrics = loss, metrics
        self.make_optimizer, self.make_scheduler = optimizer, scheduler
        self.start_from, self.bf16 = start_from, bf16
        self.evaluation: Evaluation | None = None  # of the latest validation or test

    def new_card(self, training: dict[str, Any]) -> Any:
        raise NotImplementedError

    def score(self, frames: Any, indices: list[int]) -> list[ImageResult]:
        """Detections beside the truth, in the pictures' own pixels."""
        raise NotImplementedError

    def example(self, frames: Any, scored: ImageResult) -> Example | None:
        """One scored picture, to be drawn."""
        raise NotImplementedError

    @property
    def scored_classes(self) -> list[str]:
        return list(self.spec.classes)

    @property
    def data(self) -> Any:
        return self.trainer.datamodule  # type: ignore[attr-defined]

    def restore(self, checkpoint: Checkpoint, trust: bool = False) -> None:
        """Take network, classes, scale and threshold from a checkpoint."""
        if checkpoint.card.task != self.kind:
            raise InputError(
                f"{checkpoint.path}: a {checkpoint.card.task} model, but the recipe is for "
                f"{self.kind}. Use the recipe that trained it."
            )
        self.network, self.network_config = checkpoint.network(trust), checkpoint.network_config
        self.spec: Any = checkpoint.spec
        self.card: Any = checkpoint.card

    def setup(self, stage: str) -> None:
        self.prepare(self.data, stage == "fit")

    def check(self, data: Any) -> None:
        """Raise `InputError` now for data that cannot be trained on."""
        if not isinstance(data, self.data_type):
            raise InputError(
                f"{type(self).__name__} needs {self.data_type.__name__}, not "
                f"{type(data).__name__}. Set --data to it."
            )

    def prepare(self, data: Any, training: bool = True) -> None:
        """Build the network for `data`, or fit `data` to the network that there is."""
        self.check(data)
        if hasattr(self, "network"):
            data.set_spec(self.spec)
        else:
            self.start(data)
        if training:
            data.frames("val")  # fails now, not after an epoch, if there is nothing to score
            self.network.train().to(memory_format=torch.channels_last)
        self.metrics = self.make_metrics(self.scored_classes)
        self.val_km = data.length_km("val") if self.wish else None

    def start(self, data: Any) -> None:
        self.spec = data.spec
        self.network = self.make_network(self.spec)
        if self.start_from:
            start = warm_start(self.network, self.spec, self.start_from, self.kind)
        else:
            start = self.network.load_pretrained() or "random weights"
        frames = len(data.labelled.split("train"))
        self.card = self.new_card({"data": data.title, "frames": frames, "start": start})

    def on_train_start(self) -> None:
        if self.global_step:  # or a resumed run would draw its first epochs' crops again
            torch.manual_seed(torch.initial_seed() + self.global_step)

    def training_step(self, batch: Sequence[Any]) -> Tensor | None:
        with torch.autocast(self.device.type, torch.bfloat16, self.bf16 and _has_bf16(self.device)):
            terms = self.loss(self.network, *batch)
        total = torch.stack([term.float() for term in terms.values()]).sum()
        if not total.isfinite():
            raise InputError("The loss is no longer finite. Lower --model.optimizer.lr.")
        log = partial(self.log, on_step=False, on_epoch=True, batch_size=1, sync_dist=True)
        log("train/loss", total, prog_bar=True)
        for name, value in terms.items():
            log(f"train/{name}", value)
        seen = self.card.training.get("crops_seen", 0)
        self.card.training["crops_seen"] = seen + len(batch[0]) * self.trainer.world_size
        return total

    def on_train_batch_end(self, *_: Any, **__: Any) -> None:
        # Lightning validates after a stop in mid-epoch only if the stop was asked for.
        if self.trainer.global_step == self.trainer.max_steps:
            self.trainer.should_stop = True

    def validation_step(self, indices: list[int]) -> None:
        self.metrics.update(self.score(self.data.frames("val"), indices))

    def test_step(self, indices: list[int]) -> None:
        self.metrics.update(self.score(self.data.frames("test"), indices))

    def on_validation_epoch_end(self) -> None:
        evaluation = self.gather()
        if self.trainer.state.fn == "fit" or self.wish:
            self.card.threshold = evaluation.choose_threshold(self.wish, self.val_km)
        figures = self._log_figures("val")
        if self.trainer.state.fn == "fit":
            self.card.scores = {"val": figures}
            accuracy = sum(figures.get(name, 0) for name in self.judged_by) / len(self.judged_by)
            self.log("val/accuracy", accuracy)
            self.log("val/fitness", accuracy + LATER_IS_BETTER * spent_share(self.trainer))

    def on_test_epoch_end(self) -> None:
        self.gather()
        self._log_figures("test")

    def gather(self) -> Evaluation:
        """Collect what every rank has scored."""
        self.evaluation = self.metrics.evaluation()
        self.metrics.reset()
        return self.evaluation

    def figures(self) -> dict[str, float]:
        """Of the latest validation or test."""
        assert self.evaluation is not None
        return self.evaluation.figures(self.card.threshold)

    def intervals(self) -> dict[str, tuple[float, float]]:
        assert self.evaluation is not None
        return self.evaluation.intervals(self.card.threshold)

    def _log_figures(self, split: str) -> dict[str, float]:
        figures = self.figures()
        for name, value in (figures | {"threshold": self.card.threshold}).items():
            self.log(f"{split}/{name}", value, prog_bar=name in ("mAP50", "mIoU"))
        return figures

    def configure_optimizers(self) -> Any:
        weights = list(self.network.parameters())
        groups: Any = [
            {"params": [weight for weight in weights if weight.ndim > 1]},
            {"params": [weight for weight in weights if weight.ndim <= 1], "weight_decay": 0.0},
        ]
        try:
            scheduler = self.make_scheduler(optimizer := self.make_optimizer(groups))
        except ValueError as error:
            raise InputError(f"{error}. Check --model.optimizer and --model.scheduler.") from error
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
