"""Settings that change when a run is resumed: each is used or refused, and none is dropped."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lightning import Callback, LightningModule, Trainer

from railzoo.core.errors import InputError
from railzoo.engine.options import flag_names, flattened, is_below
from railzoo.io.files import read_yaml
from railzoo.io.recipes import recipe_layers
from railzoo.tasks.checkpoints import CONFIG

log = logging.getLogger(__name__)

# What a checkpoint brings with it, so that it cannot be set for one.
IN_THE_CHECKPOINT = (
    *(f"model.{name}" for name in ("network", "start_from", "classes", "not_defects")),
    *(f"data.{name}" for name in ("find_rail", "scale", "width")),
    "segmenter",
)
THE_SPLIT = ("data.group", "data.split_seed", "data.validate_on", "fold")
THE_OPTIMIZER = ("model.optimizer", "model.scheduler", "model.lr")


class FreshOptimizer(Callback):
    """Drops a checkpoint's optimiser and schedule, whose stored settings would beat new ones."""

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        checkpoint["optimizer_states"], checkpoint["lr_schedulers"] = [], []


def callbacks_for_changes(run: Path, settings: Mapping[str, Any]) -> list[Callback]:
    """What going on from a checkpoint of `run` with `settings` needs. Some changes are refused."""
    stored = flattened(read_yaml(run / CONFIG))
    changed = _differing(stored, settings)
    # A run of an earlier version lacks the newer settings, which were all off by default.
    changed += [
        name for name in ("model.lr", "fold.count") if settings.get(name) and name not in stored
    ]
    for name in (name for name in changed if is_below(name, (*IN_THE_CHECKPOINT, *THE_SPLIT))):
        raise InputError(
            f"--{name} cannot change when a run is resumed: {run} has {stored.get(name)}. Start a "
            "new run, with --model.start_from to keep the weights."
        )
    if new := [f"--{name}" for name in changed if is_below(name, THE_OPTIMIZER)]:
        log.info("%s changed, so the optimiser and its schedule start afresh.", ", ".join(new))
        return [FreshOptimizer()]
    return []


def warn_of_recipes(
    files: Sequence[Path], flags: Sequence[str], settings: Mapping[str, Any]
) -> None:
    """Name the values in `files` that a resumed run's own settings have taken the place of."""
    wanted: dict[str, Any] = {}
    for layer in (layer for file in files for layer in recipe_layers(file)):
        wanted |= flattened(read_yaml(layer))
    given = [*flag_names(flags), "extends", "data.root"]
    if lost := [name for name in _differing(wanted, settings) if not is_below(name, given)]:
        log.warning(
            "A resumed run keeps its own %s, not the recipe's. To change one, give it as a flag.",
            ", ".join(lost),
        )


def _differing(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    return [
        name for name in before if name in after and _plain(before[name]) != _plain(after[name])
    ]


def _plain(value: Any) -> Any:
    """Equal for `1e-3` and 0.001, and for a class under any of its import paths."""
    if not isinstance(value, str):
        return value
    try:
        return float(value)
    except ValueError:
        *modules, name = value.split(".")
        is_class = name[:1].isupper() and all(part.isidentifier() for part in (*modules, name))
        return name if is_class else value
