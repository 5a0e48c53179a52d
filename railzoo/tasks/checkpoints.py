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

from railzoo.bogie.card import PartCard
from railzoo.core.card import CARD_KEY, DataSpec, PartSpec, parse_card
from railzoo.core.errors import InputError
from railzoo.core.shipped import BOGIE_WEIGHTS, RAIL_WEIGHTS, plugin_models
from railzoo.io.files import read_yaml
from railzoo.rail.card import ModelCard

BEST, LAST, CONFIG = "checkpoints/best.ckpt", "checkpoints/last.ckpt", "config.yaml"
SPLIT_SETTINGS = ("root", "group", "split_seed", "validate_on", "mm_per_px")
OWN_PARTS = "railzoo.models"


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    card: Any  # a `ModelCard` with a `DataSpec`, or a `PartCard` with its `PartSpec`
    spec: Any
    network_config: dict[str, Any] | None
    weights: dict[str, torch.Tensor]
    segmenter: "Checkpoint | None" = None  # of a classifier

    @property
    def stages(self) -> list["Checkpoint"]:
        """In the order in which they run."""
        return [self.segmenter, self] if self.segmenter else [self]

    def stage(self, task: str) -> "Checkpoint":
        """Itself or its segmenter, whichever is for `task`."""
        for stage in self.stages:
            if stage.card.task == task:
                return stage
        raise InputError(f"{self.path}: a {self.card.task} model, but one for {task} is needed.")

    def factory(self, trust: bool = False) -> Callable[[Any], Any]:
        if self.network_config is None:
            raise InputError(
                f"{self.path}: its network was made by a function, which cannot be stored. Give "
                "the task a class or a functools.partial of one."
            )
        factory: Callable[[Any], Any] = _build(self.network_config, trust, self.path)
        return factory

    def network(self, trust: bool = False) -> Any:
        try:
            network = self.factory(trust)(self.spec)
            network.load_state_dict(self.weights)
        except (RuntimeError, TypeError) as error:
            raise InputError(
                f"{self.path}: its weights do not fit the network that it names. Install the "
                "version of that network's package that trained it."
            ) from error
        return network.eval()


def read_checkpoint(run_or_file: str | Path, task: str = "detection") -> Checkpoint:
    """Read a checkpoint file, the best one of a run folder, or the `shipped` one for `task`."""
    shipped = RAIL_WEIGHTS if task == "detection" else BOGIE_WEIGHTS
    path = shipped if run_or_file == "shipped" else Path(run_or_file).expanduser()
    path = path / BEST if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"{path}: no such checkpoint. Give the --out folder of `railzoo fit`.")
    if path.suffix.lower() == ".onnx":
        raise InputError(f"{path}: an exported model only inspects. Give its run or checkpoint.")
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
        entry, state = dict(stored[CARD_KEY]), stored["state_dict"]
    except (
        pickle.UnpicklingError,
        RuntimeError,
        EOFError,
        OSError,
        LookupError,
        TypeError,
    ) as error:
        raise InputError(f"{path}: damaged, or not a checkpoint of `railzoo fit`.") from error
    return _unpack(path, entry, state, "network.")


def _unpack(path: Path, entry: dict[str, Any], state: dict[str, Any], prefix: str) -> Checkpoint:
    card = parse_card(entry.get("card"), path)
    weights = {name.removeprefix(prefix): v for name, v in state.items() if name.startswith(prefix)}
    spec = (
        card.spec
        if isinstance(card, PartCard)
        else DataSpec(card.classes, card.plan, entry["box_sizes"])
    )
    first = _unpack(path, entry["segmenter"], state, "segmenter.") if "segmenter" in entry else None
    return Checkpoint(path, card, spec, entry["network"], weights, first)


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
    card: ModelCard | PartCard, spec: DataSpec | PartSpec, config: dict[str, Any] | None
) -> dict[str, Any]:
    sizes = {"box_sizes": spec.box_sizes} if isinstance(spec, DataSpec) else {}
    return {"card": msgspec.to_builtins(card), "network": config} | sizes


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
    # Our own parts go by their public names, which outlast a move between files.
    own = getattr(import_module(OWN_PARTS), target.__name__, None) is target
    module = OWN_PARTS if own else target.__module__
    return {"class_path": f"{module}.{target.__qualname__}", "init_args": arguments}


def _build(config: Any, trust: bool, source: Path) -> Any:
    """The reverse of `describe`."""
    if not (isinstance(config, dict) and "class_path" in config):
        return config
    module, _, name = str(config["class_path"]).rpartition(".")
    refusal = InputError(
        f"{source}: its network uses {module}.{name}, which is not one of railzoo's parts. "
        "Loading runs that code. If you trust the file, add --trust (in Python, trust=True)."
    )
    declared = f"{module}.{name}" in plugin_models().values()
    if not (trust or declared or f"{module}.".startswith(f"{OWN_PARTS}.")):
        raise refusal
    try:
        target = getattr(import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise InputError(f"{source}: needs {module}.{name}. Install its package.") from error
    own = isinstance(target, type) and issubclass(target, nn.Module)
    if not (trust or (own and (declared or target.__module__.startswith(OWN_PARTS)))):
        raise refusal
    options = config.get("init_args", {})
    return partial(target, **{key: _build(value, trust, source) for key, value in options.items()})
