"""What a training run shows and stores while it goes on."""

import logging
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.plugins.io import TorchCheckpointIO
from tqdm import tqdm

from railzoo.io.files import atomic_write
from railzoo.io.tables import write_csv
from railzoo.tasks.schedules import spent_share

log = logging.getLogger(__name__)


class AtomicCheckpointIO(TorchCheckpointIO):
    """A kill during a save leaves the checkpoint before it."""

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        with atomic_write(Path(path)) as partial:
            torch.save(checkpoint, partial)


class History(Callback):
    """A CSV row for each epoch. The rows travel in the checkpoint, so a resumed log is whole."""

    def __init__(self, path: Path) -> None:
        self.path, self.is_behind = path, False
        self.rows: list[dict[str, float]] = []

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        row = {"epoch": trainer.current_epoch, "step": trainer.global_step}
        figures = {name: float(value) for name, value in trainer.callback_metrics.items()}
        rates = [group["lr"] for each in trainer.optimizers for group in each.param_groups]
        self.rows.append(row | {"lr": rates[0] if rates else 0.0} | figures)
        if trainer.is_global_zero:
            self._write(self.path)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.is_behind and not self._write(self.path):
            self._write(self.path.with_stem(f"{self.path.stem}-final"))

    def _write(self, path: Path) -> bool:
        """False if the file is locked, as on Windows while a spreadsheet shows it."""
        names = list({name: None for row in self.rows for name in row})
        try:
            write_csv(path, names, ([row.get(n) for n in names] for row in self.rows), "utf-8")
        except PermissionError:
            if not self.is_behind:
                log.warning(
                    "%s is open in another program. It catches up once that is closed; otherwise "
                    "a copy ending in -final is written at the end.",
                    path,
                )
            self.is_behind = True
        else:
            self.is_behind = False
        return not self.is_behind

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.rows = state_dict["rows"]


class Progress(Callback):
    """One bar for the whole budget on a terminal; elsewhere a line for each epoch."""

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        layout = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining} {desc}"
        hidden = None if trainer.is_global_zero else True
        self.bar = tqdm(total=1, initial=spent_share(trainer), bar_format=layout, disable=hidden)

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        self.bar.update(spent_share(trainer) - self.bar.n)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        shown = {name: float(value) for name, value in trainer.progress_bar_metrics.items()}
        figures = ", ".join(f"{name} {value:.3f}" for name, value in shown.items())
        line, share = f"epoch {trainer.current_epoch + 1}: {figures}", spent_share(trainer)
        self.bar.set_description_str(line)
        if self.bar.disable and trainer.is_global_zero:
            log.info("%3.0f%% %s", 100 * share, line)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.bar.close()
