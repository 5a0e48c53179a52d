"""The task, data and metrics that go with a trained model: its run's own, where it has a run."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from torchmetrics import Metric

from railzoo.core.shipped import plugin_models
from railzoo.data.base import LabelledData
from railzoo.engine.options import as_flags, flag_names, flattened, is_below, recipe_files
from railzoo.engine.recipes import Layer, Recipe
from railzoo.engine.resuming import IN_THE_CHECKPOINT, THE_OPTIMIZER, THE_SPLIT
from railzoo.io.files import read_yaml
from railzoo.models.checkpoint import Checkpoint
from railzoo.models.config import Trusted, build
from railzoo.tasks import Task
from railzoo.tasks.checkpoints import CONFIG, run_of

log = logging.getLogger(__name__)

FOR_TRAINING = (*IN_THE_CHECKPOINT, *THE_OPTIMIZER, "model.loss")
CHOSEN_ALREADY = ("model.wanted_recall", "model.wanted_false_alarms")  # as the card's threshold
OF_THE_RUN = ("data.root", "data.mm_per_px", *THE_SPLIT)  # whatever recipe is given
FREE_TEXT = ("root", "group", "validate_on")
PARTS = (Task, LabelledData, Metric)


def reopen(
    stored: Checkpoint, recipes: Sequence[Path], flags: Sequence[str], trust: bool
) -> Recipe:
    """A recipe to score or export `stored` with. Its task has no weights yet.

    Args:
        stored: The trained model.
        recipes: Laid over its run's settings. With none, a recipe that suits its card is the base.
        flags: Laid over them all.
        trust: Import whatever classes the run's `config.yaml` names.
    """
    run = run_of(stored.path)
    config = read_yaml(run / CONFIG) if run else {}
    own = _scoring_settings(config) if run else {} if recipes else _match_rule(stored)
    if run and not (trust or any(file.samefile(run / CONFIG) for file in recipes)):
        _require_trusted(own, run / CONFIG)
    base = list(recipes) or recipe_files(stored.card.recipe)
    layers: list[Layer] = [own, *base] if recipes and run else [*base, own]
    # The run's own split, or images that it was trained on could be scored.
    split = {
        k: v for k, v in flattened(config).items() if is_below(k, OF_THE_RUN) and v is not None
    }
    cli = Recipe([layer for layer in layers if layer], [*as_flags(split), *flags])
    cli.datamodule.run = run
    return cli


def warn_of_unused(flags: Sequence[str], unused: Sequence[str] = (*FOR_TRAINING, "wandb")) -> None:
    """Name the flags that have no effect on a trained model."""
    if names := [f"--{name}" for name in flag_names(flags) if is_below(name, unused)]:
        log.warning("Not used, since the model is trained already: %s.", ", ".join(names))


def _scoring_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """A run's task and DataModule, without what only training reads."""
    settings = {}
    for section in ("model", "data"):
        if isinstance(part := config.get(section), dict) and "class_path" in part:
            arguments = {
                name: value
                for name, value in (part.get("init_args") or {}).items()
                if not is_below(f"{section}.{name}", (*FOR_TRAINING, *CHOSEN_ALREADY))
            }
            settings[section] = {"class_path": part["class_path"], "init_args": arguments}
    return settings


def _match_rule(stored: Checkpoint) -> dict[str, Any]:
    """Of a checkpoint that lies in no run, from the settings that it holds."""
    metrics = stored.hparams.get("metrics")
    given = metrics.get("init_args", {}) if isinstance(metrics, dict) else {}
    if not (rule := {name: given[name] for name in ("rule", "level") if name in given}):
        return {}
    score = {"class_path": "railzoo.metrics.DetectionScore", "init_args": rule}
    return {"model": {"init_args": {"metrics": score}}}


def _require_trusted(settings: dict[str, Any], source: Path) -> None:
    """A run may come from anyone, and the parser imports and calls what its settings name."""
    packages = ("railzoo.tasks", "railzoo.data", "railzoo.metrics", "torchmetrics")
    trusted = Trusted(packages, PARTS, tuple(plugin_models().values()), PARTS)
    for name, text in _texts(settings):
        if "." in text and name not in FREE_TEXT:  # it can take any such text as a class's path
            build({"class_path": text}, trusted, source)


def _texts(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Every string in nested settings, with its key."""
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else ((name, each) for each in value)
        for key, each in items:
            yield from _texts(each, key)
