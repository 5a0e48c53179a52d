"""The callbacks that `railzoo fit` adds. They change the whole process, so no task does."""

from typing import Any

import torch
from lightning import Callback, Trainer

from railzoo.core.errors import InputError
from railzoo.core.parallel import cores


class ThreadLimiter(Callback):
    """Leaves a core to each loader. A torch thread that shares one holds the others up."""

    def __init__(self) -> None:
        self.threads = torch.get_num_threads()

    def on_train_epoch_start(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        if loaders := getattr(trainer.train_dataloader, "num_workers", 0):
            torch.set_num_threads(max(1, min(self.threads, cores() - loaders)))

    def _give_back(self, *_: Any, **__: Any) -> None:
        torch.set_num_threads(self.threads)

    on_validation_start = on_train_end = on_exception = _give_back


class FiniteLoss(Callback):
    """Stops a run whose loss has diverged, before that spoils its weights."""

    def on_before_backward(self, trainer: Trainer, pl_module: Any, loss: torch.Tensor) -> None:
        if not loss.isfinite():
            raise InputError("The loss is no longer finite. Lower --model.optimizer.lr.")


class ReseedOnResume(Callback):
    """Without it a seeded run that is resumed would draw its first epochs' crops again."""

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        if trainer.global_step:
            torch.manual_seed(torch.initial_seed() + trainer.global_step)
