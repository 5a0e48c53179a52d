"""What every task shares: training steps, the optimiser, scoring and the choice of a threshold."""

from collections.abc import Mapping
from contextlib import nullcontext
from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torchmetrics import Metric

from railzoo.core.errors import InputError
from railzoo.metrics import DetectionScore
from railzoo.metrics.evaluation import Evaluation, OperatingPoint
from railzoo.models.network import Network
from railzoo.tasks.batches import (
    Images,
    LoaderPosition,
    listed_loaders,
    require_unit_range,
    split_batch,
    stacked,
)
from railzoo.tasks.carded import CardedModule
from railzoo.tasks.devices import has_bf16
from railzoo.tasks.extra_metrics import as_figures, split_metrics
from railzoo.tasks.hparams import plain_settings
from railzoo.tasks.schedules import BudgetCosine, follow_budget, schedule_config, spent_share

Interval = Literal["step", "epoch"]

# Validation sets are small, so an early epoch is `best` only if it is ahead by more than luck.
LATER_IS_BETTER = 0.1
HALF_EPS = 1e-3  # Adam's usual 1e-8 is 0 in float16


class Task(CardedModule):
    """A network with its loss, metrics and optimiser.

    A subclass gives what `CardedModule` asks for, and `default_loss`, `targets_of`, `loss_terms`,
    `score_batch`, `score_frame` and `predict_step`.

    It logs `train/loss`, and each figure as `val/NAME` or `test/NAME`. `val/accuracy` is the mean
    of the figures in `judged_by`, and `val/fitness` favours later epochs a little.

    Several loaders are scored apart, as `val/NAME/dataloader_idx_N`. The first one also gives the
    plain names, and chooses the threshold.

    Attributes:
        metrics: The `DetectionScore` of the predicted boxes.
        extra_metrics: The other torchmetrics that it was given.
        evaluation: The matched boxes of the latest validation or test, if it scored boxes.
    """

    judged_by: tuple[str, ...] = ("mAP50", "mAP50_95")
    operating_point = OperatingPoint()
    _is_predicting = _has_checked_images = False

    def __init__(self, settings: dict[str, Any]) -> None:
        """`settings` are the subclass's `locals()`: all its arguments, by name."""
        super().__init__()
        # `start_from` is a path on this machine.
        stored = settings.keys() - {"self", "__class__", "start_from"}
        self.save_hyperparameters(plain_settings({name: settings[name] for name in sorted(stored)}))
        self.loss: Any = settings["loss"]
        self.make_optimizer, self.make_scheduler = settings["optimizer"], settings["scheduler"]
        self.lr, self.bf16 = settings["lr"], settings["bf16"]
        self.scheduler_interval = settings["scheduler_interval"]
        self.make_metrics, self.extra_metrics = split_metrics(settings["metrics"])
        self.evaluation: Evaluation | None = None
        self._other_figures: dict[str, float] = {}
        self._positions, self._loader = [LoaderPosition()], 0
        self._loader_figures: list[dict[str, float]] = []
        self.take_network(settings["network"], settings["classes"], settings["start_from"])

    def default_loss(self) -> nn.Module:
        raise NotImplementedError

    def targets_of(self, rest: list[Any]) -> Any:
        """The checked targets, from what follows the images in a batch."""
        raise NotImplementedError

    def loss_terms(self, images: Tensor, targets: Any) -> Tensor | Mapping[str, Tensor]:
        raise NotImplementedError

    def score_batch(self, images: Images, targets: Any, positions: list[int]) -> None:
        """Update the metrics with as many items as have `positions` in their data set."""
        raise NotImplementedError

    def score_frame(self, images: Tensor, targets: Any, frames: Any, index: int) -> None:
        """Update the metrics with the batch of `frames[index]`, in that image's own pixels."""
        raise NotImplementedError

    def gather(self) -> dict[str, float]:
        """Collect every rank's scores. Set `evaluation`, and return the other figures."""
        raise NotImplementedError

    @property
    def scored_classes(self) -> list[str]:
        return list(self.card.classes)

    def set_card(self, card: Any) -> None:
        super().set_card(card)
        self.metrics: DetectionScore = self.make_metrics(self.scored_classes).to(self.device)
        if self.loss is None:
            self.loss = self.default_loss()

    def forward(self, images: Tensor) -> Any:
        """What the network returns."""
        return self.network(images)

    def images_of(self, batch: Any) -> tuple[Images, list[Any]]:
        """As `split_batch`, in the task's own precision."""
        images, rest = split_batch(batch)
        if not self._has_checked_images and isinstance(self.network, Network):
            require_unit_range(images)  # once a stage, since a GPU would wait for it
            self._has_checked_images = True
        if isinstance(images, Tensor):
            return images.to(self.dtype), rest
        return [image.to(self.dtype) for image in images], rest

    def on_train_start(self) -> None:
        self.match_loader(self.trainer.train_dataloader)
        self._has_checked_images = False
        if not self.global_step:
            self.card.scores = {}

    def training_step(self, batch: Any, batch_idx: int = 0) -> Tensor:
        given, rest = self.images_of(batch)
        images = stacked(given)
        self.match_images(images)
        with self._own_precision():
            terms = self.loss_terms(images, self.targets_of(rest))
        terms = terms if isinstance(terms, Mapping) else {"loss": terms}
        total = torch.stack([term.float().mean() for term in terms.values()]).sum()
        log = partial(self.log, on_step=False, on_epoch=True, batch_size=1, sync_dist=True)
        log("train/loss", total, prog_bar=True)
        for name in (name for name in terms if name != "loss"):
            log(f"train/{name}", terms[name].float().mean())
        return total

    def _own_precision(self) -> Any:
        is_ours = self.bf16 and self.dtype == torch.float32 and has_bf16(self.device)
        if is_ours and not torch.is_autocast_enabled(self.device.type):
            return torch.autocast(self.device.type, torch.bfloat16)
        return nullcontext()

    def on_train_batch_end(self, outputs: Any, batch: Any, batch_idx: int) -> None:
        seen = len(split_batch(batch)[0]) * self.trainer.world_size
        self.card.training["crops_seen"] = self.card.training.get("crops_seen", 0) + seen
        if self.trainer.loggers and outputs:
            self.log("step/loss", outputs["loss"] * self.trainer.accumulate_grad_batches)
        # Lightning validates after a stop in mid-epoch only if the stop was asked for.
        if self.trainer.global_step == self.trainer.max_steps:
            self.trainer.should_stop = True

    def on_validation_epoch_start(self) -> None:
        self._follow(self.trainer.val_dataloaders)

    def on_test_epoch_start(self) -> None:
        self._follow(self.trainer.test_dataloaders)

    def on_predict_epoch_start(self) -> None:
        self._follow(self.trainer.predict_dataloaders)
        self._is_predicting = True

    def predicted_frame(self, batch_idx: int, dataloader_idx: int) -> tuple[Any, int] | None:
        """The `frames` and index that a batch is of, if it is from one of railzoo's data sets."""
        if not self._is_predicting:
            return None
        position = self._positions[dataloader_idx]
        return position.source and (position.source.frames, position.index_of(batch_idx))

    def on_predict_end(self) -> None:
        self._is_predicting = False

    def _follow(self, loaders: Any) -> None:
        for loader in (loaders := listed_loaders(loaders)):
            self.match_loader(loader)
        self._positions = [LoaderPosition(loader) for loader in loaders]
        self._loader_figures, self._has_checked_images = [], False
        self._begin_loader(0)

    def _begin_loader(self, number: int) -> None:
        self._loader = number
        for metric in (each for each in self.modules() if isinstance(each, Metric)):
            metric.reset()

    def validation_step(self, batch: Any, batch_idx: int = 0, dataloader_idx: int = 0) -> None:
        self._score(batch, dataloader_idx)

    def test_step(self, batch: Any, batch_idx: int = 0, dataloader_idx: int = 0) -> None:
        self._score(batch, dataloader_idx)

    def _score(self, batch: Any, dataloader_idx: int) -> None:
        self._go_to_loader(dataloader_idx)
        images, rest = self.images_of(batch)
        position = self._positions[self._loader]
        if position.source:
            for index in position.take(1):
                self.score_frame(
                    stacked(images), self.targets_of(rest), position.source.frames, index
                )
        elif positions := position.take(len(images)):
            self.score_batch(images[: len(positions)], self.targets_of(rest), positions)

    @property
    def scores_frames(self) -> bool:
        """Whether the latest validation or test was on one of railzoo's data sets."""
        return self._positions[self._loader].source is not None

    def _go_to_loader(self, number: int) -> None:
        """Lightning runs loaders in turn, and has no hook between them."""
        while self._loader < number:
            self._end_loader()
            self._begin_loader(self._loader + 1)

    def _end_loader(self) -> None:
        self._other_figures = self.gather() | as_figures(self.extra_metrics)
        is_first, is_fitting = not self._loader, self.trainer.state.fn == "fit"
        if is_first and self.trainer.validating and (is_fitting or self.operating_point):
            self.choose_threshold()
        figures = self.figures()
        if is_first:
            self._first = figures, self.accuracy(figures)
        always = {"mAP50": 0.0, "mAP50_95": 0.0, "threshold": self.threshold}
        self._loader_figures.append((always if self.evaluation else {}) | figures)

    def _end_epoch(self, split: str) -> None:
        self._go_to_loader(len(self._positions) - 1)
        self._end_loader()
        if self.trainer.sanity_checking:
            return
        log = partial(self.log, sync_dist=True, add_dataloader_idx=False)
        for name, value in self._loader_figures[0].items():
            log(f"{split}/{name}", value, prog_bar=name in ("mAP50", "mIoU"))
        for number, figures in enumerate(self._loader_figures if self._loader else []):
            for name, value in figures.items():
                log(f"{split}/{name}/dataloader_idx_{number}", value)

    def on_validation_epoch_end(self) -> None:
        self._end_epoch("val")
        if self.trainer.sanity_checking:
            return
        (figures, accuracy), log = self._first, partial(self.log, sync_dist=True)
        log("val/accuracy", accuracy)
        if self.trainer.state.fn == "fit":
            self.card.scores = {"val": figures}
            # The bonus must not lift an epoch above a start that was better.
            bonus = LATER_IS_BETTER * spent_share(self.trainer)
            is_worse = accuracy < self.card.training.get("start_accuracy", 0)
            log("val/fitness", accuracy if is_worse else accuracy + bonus)

    def on_test_epoch_end(self) -> None:
        self._end_epoch("test")

    def choose_threshold(self) -> None:
        """Set the card's threshold from the latest validation."""
        if self.evaluation:
            data = self.trainer.datamodule  # type: ignore[attr-defined]
            km = (
                data.length_km("val")
                if self.operating_point and self.scores_frames and data
                else None
            )
            self.card.threshold = self.evaluation.choose_threshold(self.operating_point, km)

    def figures(self) -> dict[str, float]:
        """Of the latest validation or test."""
        boxes = self.evaluation.figures(self.threshold) if self.evaluation else {}
        return self._other_figures | boxes

    def intervals(self) -> dict[str, tuple[float, float]]:
        """95% bootstrap intervals of the main `figures`."""
        return self.evaluation.intervals(self.threshold) if self.evaluation else {}

    def accuracy(self, figures: Mapping[str, float]) -> float:
        """The one figure that epochs are compared by."""
        return sum(figures.get(name, 0) for name in self.judged_by) / max(1, len(self.judged_by))

    def configure_optimizers(self) -> Any:
        frozen = {id(weight) for weight in getattr(self, "segmenter", nn.Identity()).parameters()}
        weights = [weight for weight in self.parameters() if id(weight) not in frozen]
        groups: Any = [
            {"params": [weight for weight in weights if weight.ndim > 1]},
            {"params": [weight for weight in weights if weight.ndim <= 1], "weight_decay": 0.0},
        ]
        for group in groups:
            group |= {"lr": self.lr} if self.lr is not None else {}
            group |= {"eps": HALF_EPS} if self.dtype == torch.float16 else {}
        try:
            optimizer = self.make_optimizer(groups)
            scheduler = self.make_scheduler and self.make_scheduler(optimizer)
        except ValueError as error:
            raise InputError(f"{error}. Check --model.optimizer and --model.scheduler.") from error
        if scheduler is None:
            return optimizer
        schedule = schedule_config(scheduler, self.scheduler_interval)
        return {"optimizer": optimizer, "lr_scheduler": schedule}

    def lr_scheduler_step(self, scheduler: Any, metric: Any) -> None:
        if isinstance(scheduler, BudgetCosine):
            follow_budget(scheduler, self.trainer, self.lr)
        super().lr_scheduler_step(scheduler, metric)
