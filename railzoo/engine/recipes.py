"""Recipes and options in, a task, its data and a trainer out: one route for Python and the CLI."""

import json
import logging
from argparse import ArgumentError
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

import yaml
from jsonargparse import ActionYesNo
from lightning import LightningDataModule, LightningModule, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.callbacks import Checkpoint, ProgressBar, Timer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI

from railzoo.annotations.folds import Fold
from railzoo.core.errors import InputError
from railzoo.engine.mistakes import import_failure, nearest_option, shortened
from railzoo.engine.options import flattened, is_trained
from railzoo.io.files import read_text
from railzoo.io.recipes import recipe_layers
from railzoo.models.config import working_folder_importable
from railzoo.tasks import Task
from railzoo.tasks.recording import AtomicCheckpointIO

Layer = Path | Mapping[str, Any]  # a recipe's file, or settings as they would stand in one

VALIDATIONS = 6  # at least, within a budget of images: enough to see whether it still gains
TRAINER_DEFAULTS = {
    "devices": 1,
    "logger": False,
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
    "num_sanity_val_steps": 0,
    "use_distributed_sampler": False,  # the DataModules share frames out without padding
}
# A Trainer refuses these callbacks unless their switch, which is off above, is on.
SWITCHED_OFF = {Checkpoint: "enable_checkpointing", ProgressBar: "enable_progress_bar"}


@dataclass
class FirstStage:
    """Where a classifier's segmenter comes from.

    Args:
        source: A recipe, which is trained first; or a run, a checkpoint or `shipped`.
        share: Of a budget of time or images, for that training.
        options: Overrides for that recipe, by dotted name.
    """

    source: str | None = None
    share: float = 0.7
    options: dict[str, Any] = field(default_factory=dict)


class Recipe(LightningCLI):
    """LightningCLI, up to the point where it would run.

    Args:
        layers: Each is laid over those before it.
        flags: Laid over them all.
    """

    @working_folder_importable()
    def __init__(self, layers: Sequence[Layer], flags: Sequence[str]) -> None:
        every = [base for layer in layers for base in _with_bases(layer)]
        try:
            super().__init__(
                LightningModule,
                LightningDataModule,
                subclass_mode_model=True,
                subclass_mode_data=True,
                auto_configure_optimizers=False,
                load_from_checkpoint_support=False,  # it would store paths on this machine
                save_config_callback=None,
                seed_everything_default=0,
                trainer_defaults=TRAINER_DEFAULTS,
                parser_kwargs={
                    "parser_mode": "omegaconf+",
                    "exit_on_error": False,
                    "prog": "railzoo fit",
                },
                args=[*map(_config_flag, every), *flags],
                run=False,
            )
        except Exception as error:  # a class of the user's may raise anything on import
            if failure := import_failure([*map(_text, every), *flags]):
                raise failure from error
            if not isinstance(error, ArgumentError | MisconfigurationException | ValueError):
                raise
            raise shortened(error, lambda: _suggestion(layers, flags)) from error
        if isinstance(task := self.model, Task):
            task.bf16 = task.bf16 is not False and self.config.trainer.precision is None
        self.datamodule.fold = self.config_init.fold
        if not self.trainer.is_global_zero:
            logging.getLogger("railzoo").setLevel(logging.ERROR)

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_argument(
            "--default_epochs",
            type=int,
            default=100,
            help="The budget when --trainer has no max_time, max_epochs or max_steps.",
        )
        parser.add_argument(
            "--max_images",
            type=int | None,
            help="A budget of training images, whatever the batch size and devices.",
        )
        parser.add_argument(
            "--extends",
            type=str | list[str] | None,
            help="In a recipe: the recipes that it is laid over.",
        )
        parser.add_argument("--segmenter", type=FirstStage, default=FirstStage())
        parser.add_argument("--fold", type=Fold, default=Fold())
        parser.add_argument(
            "--wandb",
            action=ActionYesNo,
            nargs="?",
            default=False,
            help="Log to Weights & Biases: offline, unless this machine is logged in.",
        )

    def first_share(self) -> float:
        """The share of the budget that goes to a segmenter, which is trained first."""
        first = self.config.segmenter
        if not 0 < first.share < 1:
            raise InputError(f"--segmenter.share lies between 0 and 1, not at {first.share}.")
        if first.source and not hasattr(self.model, "use_segmenter"):
            raise InputError("--segmenter is for a classifier's recipe, such as bogie/fast.")
        return float(first.share) if first.source and not is_trained(first.source) else 0.0

    def budget(self, share: float) -> tuple[int | None, float | None]:
        """That share of the images and of the seconds, where they are given."""
        images, time = self.config.max_images, self.config_init.trainer.max_time
        if images is not None and images < 1:
            raise InputError("--max_images must be at least 1.")
        seconds = None if time is None else Timer(time).time_remaining()
        return images and max(1, round(share * images)), seconds and share * seconds

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        given = self.config_init.trainer
        images, seconds = self.budget(1 - self.first_share())
        if seconds:
            kwargs["max_time"] = timedelta(seconds=seconds)
        if given.max_time is None and given.max_epochs is None and given.max_steps == -1:
            kwargs["max_epochs"] = -1 if images else self.config.default_epochs
        if images:
            batches = -(-images // (self.datamodule.batch_size * _world_size(given)))
            steps = -(-batches // given.accumulate_grad_batches)
            kwargs["max_steps"] = steps if given.max_steps == -1 else min(steps, given.max_steps)
            if given.limit_train_batches is None:
                kwargs["limit_train_batches"] = -(-batches // VALIDATIONS)
        for kind, switch in SWITCHED_OFF.items():
            if any(isinstance(callback, kind) for callback in _listed(given.callbacks)):
                kwargs[switch] = True
        plugins = [*_listed(given.plugins), AtomicCheckpointIO()]
        return super().instantiate_trainer(plugins=plugins, **kwargs)

    def resolved(self) -> str:
        """Every setting as YAML, which repeats the run from any folder."""
        config = self.config.clone()
        config.extends = None
        if root := config.get("data.init_args.root"):
            config["data.init_args.root"] = str(Path(root).expanduser().absolute())
        return str(self.parser.dump(config, skip_unset=False))

    def settings(self) -> dict[str, Any]:
        """Every setting by its dotted name."""
        return flattened(yaml.safe_load(self.resolved()))


def _listed(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [given] if given else []


def _with_bases(layer: Layer) -> Sequence[Layer]:
    return recipe_layers(layer) if isinstance(layer, Path) else [layer]


def _text(layer: Layer) -> str:
    return read_text(layer) if isinstance(layer, Path) else json.dumps(layer, ensure_ascii=False)


def _config_flag(layer: Layer) -> str:
    """jsonargparse reads a file in the locale's encoding, so all but ASCII goes in as text."""
    is_plain_file = isinstance(layer, Path) and layer.read_bytes().isascii()
    return f"--config={layer if is_plain_file else _text(layer)}"


def _world_size(given: Any) -> int:
    """The number of processes that a Trainer with these settings will have."""
    devices = {name: given[name] for name in ("accelerator", "devices", "num_nodes")}
    return Trainer(barebones=True, **devices).world_size


def _suggestion(layers: Sequence[Layer], flags: Sequence[str]) -> str:
    try:
        return nearest_option(flags, Recipe(layers, []).settings()) if flags else ""
    except InputError:
        return ""
