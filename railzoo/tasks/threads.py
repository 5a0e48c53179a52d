"""Share a CPU between torch and the loader's processes."""

from typing import Any

import torch
from lightning import Callback, Trainer

from railzoo.core.parallel import cores


class ThreadLimiter(Callback):
    """A torch thread that shares its core with a loader holds all the others up."""

    def __init__(self) -> None:
        self.threads = torch.get_num_threads()

    def on_train_epoch_start(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        if loaders := getattr(trainer.train_dataloader, "num_workers", 0):
            torch.set_num_threads(max(1, min(self.threads, cores() - loaders)))

    def _give_back(self, *_: Any, **__: Any) -> None:
        torch.set_num_threads(self.threads)

    on_validation_start = on_train_end = on_exception = _give_back
