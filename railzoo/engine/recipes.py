"""Recipes and options in, a task, its data and a trainer out: one route for Python and the CLI."""

import json
import logging
import re
from argparse import ArgumentError
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from jsonargparse import ActionYesNo
from lightning import LightningDataModule, LightningModule, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.callbacks import Timer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI

from railzoo.core.errors import InputError
from railzoo.core.shipped import find_recipe
from railzoo.io.recipes import recipe_layers
from railzoo.models.config import working_folder_importable
from railzoo.tasks import ClassificationTask, Task
from railzoo.tasks.checkpoints import BEST
from railzoo.tasks.recording import AtomicCheckpointIO

Recipes = str | Path | Sequence[str | Path]  # later ones are laid over earlier ones
Options = Mapping[str, Any] | Sequence[str]  # by dotted name, or as on the command line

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


def is_trained(source: str | Path) -> bool:
    """Whether it names a run or a checkpoint, and not a recipe."""
    return source == "shipped" or Path(source, BEST).is_file() or Path(source).suffix == ".ckpt"


def as_flags(options: Options) -> list[str]:
    if not isinstance(options, Mapping):
        return [re.sub("=None$", "=null", flag) for flag in options]  # as W&B's agent writes it
    return [
        f"--{name}={value if isinstance(value, str | Path) else json.dumps(value)}"
        for name, value in options.items()
    ]


def recipe_files(recipes: Recipes) -> list[Path]:
    return [
        find_recipe(name) for name in ([recipes] if isinstance(recipes, str | Path) else recipes)
    ]


class Recipe(LightningCLI):
    """LightningCLI, up to the point where it would run."""

    @working_folder_importable()
    def __init__(self, files: Sequence[Path], flags: Sequence[str]) -> None:
        layers = [layer for file in files for layer in recipe_layers(file)]
        try:
            super().__init__(
                LightningModule,
                LightningDataModule,
                subclass_mode_model=True,
                subclass_mode_data=True,
                auto_configure_optimizers=False,
                save_config_callback=None,
                seed_everything_default=0,
                trainer_defaults=TRAINER_DEFAULTS,
                parser_kwargs={
                    "parser_mode": "omegaconf+",
                    "exit_on_error": False,
                    "prog": "railzoo fit",
                },
                args=[*(f"--config={file}" for file in layers), *flags],
                run=False,
            )
        except (ArgumentError, MisconfigurationException, ValueError) as error:
            raise _short(error, files, flags) from error
        if isinstance(task := self.model, Task):
            task.bf16 = task.bf16 is not False and self.config.trainer.precision is None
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
            help="A budget of training pictures, whatever the batch size and devices.",
        )
        parser.add_argument(
            "--extends",
            type=str | list[str] | None,
            help="In a recipe: the recipes that it is laid over.",
        )
        parser.add_argument("--segmenter", type=FirstStage, default=FirstStage())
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
        if first.source and not isinstance(self.model, ClassificationTask):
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
        trainer = super().instantiate_trainer(
            plugins=[*_listed(given.plugins), AtomicCheckpointIO()],
            **kwargs,
        )
        if images:
            batches = -(-images // (self.datamodule.batch_size * trainer.world_size))
            trainer.fit_loop.epoch_loop.max_steps = -(-batches // trainer.accumulate_grad_batches)
            if given.limit_train_batches is None:
                trainer.limit_train_batches = -(-batches // VALIDATIONS)
        return trainer

    def resolved(self) -> str:
        """Every setting as YAML, which repeats the run from any folder."""
        config = self.config.clone()
        config.extends = None
        if root := config.get("data.init_args.root"):
            config["data.init_args.root"] = str(Path(root).expanduser().absolute())
        return str(self.parser.dump(config, skip_unset=False))


def _listed(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


def _short(error: BaseException, files: Sequence[Path], flags: Sequence[str]) -> InputError:
    cause: BaseException | None = error
    while cause and not isinstance(cause, InputError):
        cause = cause.__cause__
    if cause:
        return InputError(str(cause))
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    message = " ".join(lines if len(lines) < 5 else [*lines[:2], "…", *lines[-2:]])
    return InputError(
        f"{message}{_suggestion(files, flags)} `railzoo fit --print_config` lists the options."
    )


def _suggestion(files: Sequence[Path], flags: Sequence[str]) -> str:
    if not flags:
        return ""
    try:
        known = {key.replace("init_args.", "") for key in Recipe(files, []).config.keys(True)}
    except InputError:
        return ""
    for flag in flags:
        name = flag.removeprefix("--").partition("=")[0].replace("init_args.", "")
        if (
            flag.startswith("--")
            and name not in known
            and (close := get_close_matches(name, known, 1))
        ):
            return f" Did you mean --{close[0]}?"
    return ""
