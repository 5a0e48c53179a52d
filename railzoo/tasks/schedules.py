"""Learning-rate schedules."""

import math
from typing import Any, SupportsFloat

from lightning import Trainer
from lightning.pytorch.callbacks import Timer
from torch.optim import Optimizer
from torch.optim.lr_scheduler import CyclicLR, LRScheduler, OneCycleLR, ReduceLROnPlateau


def spent_share(trainer: Trainer) -> float:
    """How much of its budget a run has used: of its steps or of its time, whichever ends first."""
    return _spent(trainer) or 0.0


def _spent(trainer: Trainer) -> float | None:
    """None for a run that has no end."""
    steps, epochs, shares = trainer.estimated_stepping_batches, trainer.max_epochs or -1, []
    if 0 < steps < math.inf:
        shares.append(trainer.global_step / steps)
    elif epochs > 0:  # a loader with no length
        shares.append((trainer.current_epoch + 0.5) / epochs)
    for callback in trainer.callbacks:  # type: ignore[attr-defined]
        if isinstance(callback, Timer) and (left := callback.time_remaining()) is not None:
            elapsed = callback.time_elapsed()
            shares.append(trainer.strategy.broadcast(elapsed / (elapsed + left)))  # clocks differ
    return min(1.0, max(shares)) if shares else None


def follow_budget(scheduler: "BudgetCosine", trainer: Trainer, lr: float | None) -> None:
    """Tell it how far the run is, and the peak rate if there is one. With no end it stays there."""
    spent = _spent(trainer)
    scheduler.spent = scheduler.warmup if spent is None else spent
    if lr is not None:
        scheduler.base_lrs = [lr] * len(scheduler.base_lrs)


def schedule_config(scheduler: Any, interval: str | None) -> dict[str, Any]:
    """As `configure_optimizers` returns it. A dict in that form stays as it is."""
    if isinstance(scheduler, dict):
        return scheduler
    each_step = isinstance(scheduler, BudgetCosine | OneCycleLR | CyclicLR)
    config = {"scheduler": scheduler, "interval": interval or ("step" if each_step else "epoch")}
    return config | ({"monitor": "train/loss"} if isinstance(scheduler, ReduceLROnPlateau) else {})


class BudgetCosine(LRScheduler):
    """Warm-up, then a cosine that ends just as the budget of steps or time does.

    Args:
        warmup: Share of the budget spent warming up.
        floor: The final rate, as a share of the highest.
    """

    def __init__(self, optimizer: Optimizer, warmup: float = 0.03, floor: float = 0.01) -> None:
        self.warmup, self.floor, self.spent = warmup, floor, 0.0
        super().__init__(optimizer)

    def get_lr(self) -> list[float]:  # type: ignore[override]
        rise = min(1.0, self.spent / self.warmup) if self.warmup else 1.0
        factor = self.floor + (1 - self.floor) * rise * (1 + math.cos(math.pi * self.spent)) / 2
        return [float(rate) * factor for rate in self.base_lrs]


class PaperPlateau(ReduceLROnPlateau):
    """The rail paper's rule: every second epoch, cut the rate if the training loss stood still.

    Args:
        every: Epochs between looks.
        min_change: A smaller change of the loss counts as standing still.
        factor: What the rate is then multiplied by.
    """

    def __init__(
        self, optimizer: Optimizer, every: int = 2, min_change: float = 1e-4, factor: float = 0.1
    ) -> None:
        super().__init__(optimizer, factor=factor)
        self.every, self.min_change, self.previous = every, min_change, math.inf

    def step(self, metrics: SupportsFloat, epoch: int | None = None) -> None:  # type: ignore[override]
        self.last_epoch += 1
        still = abs(float(metrics) - self.previous) < self.min_change
        self.previous = float(metrics)
        if still and self.last_epoch % self.every == 0:
            for group in self.optimizer.param_groups:
                group["lr"] *= self.factor
