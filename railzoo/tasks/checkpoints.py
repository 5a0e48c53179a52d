"""Checkpoints that describe their own network, and load without running what they name."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec
import torch
from torch import nn

from railzoo.core.card import CARD_KEY, DataSpec, ModelCard, parse_card
from railzoo.core.errors import InputError
from railzoo.core.shipped import RAIL_WEIGHTS
from railzoo.io.files import read_yaml
from railzoo.models import Detector

BEST, LAST, CONFIG = "checkpoints/best.ckpt", "checkpoints/last.ckpt", "config.yaml"
SPLIT_SETTINGS = ("root", "group", "split_seed", "validate_on", "mm_per_px")
OWN_PARTS = "railzoo.models"


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    card: ModelCard
    spec: DataSpec
    network_config: dict[str, Any] | None
    weights: dict[str, torch.Tensor]

    def factory(self, trust: bool = False) -> Callable[[DataSpec], Detector]:
        if self.network_config is None:
            raise InputError(
                f"{self.path}: its network was made by a function, which cannot be stored. Give "
                "DetectionTask a class or a functools.partial of one."
            )
        factory: Callable[[DataSpec], Detector] = _build(self.network_config, trust, self.path)
        return factory

    def network(self, trust: bool = False) -> Detector:
        try:
            network = self.factory(trust)(self.spec)
            network.load_state_dict(self.weights)
        except (RuntimeError, TypeError) as error:
            raise InputError(
                f"{self.path}: its weights do not fit the network that it names. Install the "
                "version of that network's package that trained it."
            ) from error
        return network.eval()


def read_checkpoint(run_or_file: str | Path) -> Checkpoint:
    """Read a checkpoint file, the best one of a run folder, or the `shipped` one."""
    path = RAIL_WEIGHTS if run_or_file == "shipped" else Path(run_or_file)
    path = path / BEST if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"{path}: no such checkpoint. Give the --out folder of `railzoo fit`.")
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
        entry = dict(stored[CARD_KEY])
    except (
        pickle.UnpicklingError,
        RuntimeError,
        EOFError,
        OSError,
        LookupError,
        TypeError,
    ) as error:
        raise InputError(f"{path}: damaged, or not a checkpoint of `railzoo fit`.") from error
    card = parse_card(entry.get("card"), path)
    weights = {
        name.removeprefix("network."): value
        for name, value in stored["state_dict"].items()
        if name.startswith("network.")
    }
    spec = DataSpec(card.classes, card.plan, entry["box_sizes"])
    return Checkpoint(path, card, spec, entry["network"], weights)


def run_of(checkpoint: Path) -> Path | None:
    """The run folder that a checkpoint file lies in."""
    run = checkpoint.absolute().parent.parent
    return run if (run / CONFIG).is_file() else None


def data_settings(run: Path) -> dict[str, Any]:
    """Where a run's pictures are and how they were split. Plain values only, so no code runs."""
    stored = read_yaml(run / CONFIG).get("data", {}).get("init_args", {})
    return {
        name: stored[name]
        for name in SPLIT_SETTINGS
        if isinstance(stored.get(name), str | int | float)
    }


def checkpoint_entry(
    card: ModelCard, spec: DataSpec, config: dict[str, Any] | None
) -> dict[str, Any]:
    return {"card": msgspec.to_builtins(card), "box_sizes": spec.box_sizes, "network": config}


def describe(factory: Any) -> dict[str, Any] | None:
    """A class, or a partial of one, as `class_path` and `init_args`. None for anything else."""
    target, options = (
        (factory.func, factory.keywords) if isinstance(factory, partial) else (factory, {})
    )
    if not isinstance(target, type) or getattr(factory, "args", None):
        return None
    arguments = {
        key: describe(value) if callable(value) else value for key, value in options.items()
    }
    if any(callable(options[key]) and arguments[key] is None for key in options):
        return None
    return {"class_path": f"{target.__module__}.{target.__qualname__}", "init_args": arguments}


def _build(config: Any, trust: bool, source: Path) -> Any:
    """The reverse of `describe`."""
    if not (isinstance(config, dict) and "class_path" in config):
        return config
    module, _, name = str(config["class_path"]).rpartition(".")
    refusal = InputError(
        f"{source}: its network uses {module}.{name}, which is not one of railzoo's parts. "
        "Loading runs that code. If you trust the file, add --trust (in Python, trust=True)."
    )
    if not (trust or f"{module}.".startswith(f"{OWN_PARTS}.")):
        raise refusal
    try:
        target = getattr(import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise InputError(f"{source}: needs {module}.{name}. Install its package.") from error
    own = isinstance(target, type) and issubclass(target, nn.Module)
    if not (trust or (own and target.__module__.startswith(OWN_PARTS))):
        raise refusal
    options = config.get("init_args", {})
    return partial(target, **{key: _build(value, trust, source) for key, value in options.items()})
