"""Checkpoints that describe their own network, and load without running what they name."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import torch
from torch import Tensor, nn

from railzoo.core.card import CARD_KEY, DataSpec, parse_card
from railzoo.core.errors import InputError
from railzoo.core.jobs import job_for
from railzoo.core.shipped import plugin_models
from railzoo.models.backbones import Backbone
from railzoo.models.config import Config, Trusted, build
from railzoo.models.heads import Head
from railzoo.models.necks import Neck
from railzoo.models.network import Network

BEST = "checkpoints/best.ckpt"  # in a run's folder
UNREADABLE = (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError, TypeError)


@dataclass(frozen=True)
class Checkpoint:
    """A trained network as it is stored.

    Attributes:
        path: The file, for messages.
        card: Its classes, scale, threshold and scores.
        network_config: The network's class and arguments, if they could be stored.
        network_spec: The `spec` that a detector was made with.
        weights: The network's state dict.
        segmenter: Of a classifier: the first stage.
        hparams: The task's settings.
    """

    path: Path
    card: Any
    network_config: Config | None
    network_spec: DataSpec | None
    weights: dict[str, Tensor]
    segmenter: "Checkpoint | None" = None
    hparams: dict[str, Any] = field(default_factory=dict)

    @property
    def spec(self) -> Any:
        """The classes and scale that data must have: a `DataSpec` or a `PartSpec`."""
        if self.network_spec is None:
            return self.card.spec
        return DataSpec(self.card.classes, self.card.plan, self.network_spec.box_sizes)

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

    def factory(self, trust: bool = False, imported: bool = False) -> Any:
        """The network's class as a partial, with all its arguments. See `network`."""
        if self.network_config is None:
            raise InputError(
                f"{self.path}: its network could not be stored, as it is not one of railzoo's or "
                "was given a function. Use `load_from_checkpoint(path, network=...)`, or build it "
                "from classes and functools.partial."
            )
        trusted = Trusted(
            packages=("railzoo.models",),
            bases=(nn.Module,),
            declared=tuple(plugin_models().values()),
            imported=(Network, Backbone, Neck, Head) if imported else (),
            everything=trust,
        )
        return build(self.network_config, trusted, self.path)

    def network(self, trust: bool = False, imported: bool = False) -> Any:
        """Make the network with its weights, in eval mode.

        Args:
            trust: Import whatever classes it names.
            imported: Accept networks and their parts that this process has imported already.
        """
        factory = self.factory(trust, imported)
        try:
            network = factory(spec=self.network_spec) if self.network_spec else factory()
        except TypeError as error:
            raise InputError(
                f"{self.path}: its network cannot be made ({error}). Upgrade railzoo and the "
                "network's package; the changelog has the step for plug-ins."
            ) from error
        return self.load_into(network).eval()

    def load_into(self, network: nn.Module) -> nn.Module:
        try:
            network.load_state_dict(self.weights)
        except RuntimeError as error:
            raise InputError(
                f"{self.path}: its weights do not fit the network. Install the version of that "
                "network's package that trained it."
            ) from error
        return network


def read_checkpoint(run_or_file: str | Path, task: str = "detection") -> Checkpoint:
    """Read a checkpoint file, the best one of a run folder, or the `shipped` one for `task`."""
    shipped = run_or_file == "shipped"
    path = job_for(task).shipped_file(".ckpt") if shipped else Path(run_or_file).expanduser()
    path = path / BEST if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"{path}: no such checkpoint. Give the --out folder of `railzoo fit`.")
    if path.suffix.lower() == ".onnx":
        raise InputError(f"{path}: an exported model only inspects. Give its run or checkpoint.")
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
    except UNREADABLE as error:
        raise _not_ours(path) from error
    return unpack_checkpoint(stored, path)


def unpack_checkpoint(stored: Mapping[str, Any], path: Path) -> Checkpoint:
    """From the dict that Lightning saves."""
    try:
        hparams = dict(stored.get("hyper_parameters", {}))
        return _unpack(path, dict(stored[CARD_KEY]), stored["state_dict"], "network.", hparams)
    except (LookupError, TypeError, AttributeError, msgspec.ValidationError) as error:
        raise _not_ours(path) from error


def _not_ours(path: Path) -> InputError:
    return InputError(f"{path}: damaged, or not a checkpoint of `railzoo fit`.")


def _unpack(
    path: Path, entry: dict[str, Any], state: dict[str, Any], prefix: str, hparams: dict[str, Any]
) -> Checkpoint:
    card = parse_card(entry.get("card"), path)
    entry = entry if "spec" in entry else _from_release_0_2(entry, card)
    weights = {name.removeprefix(prefix): v for name, v in state.items() if name.startswith(prefix)}
    spec = msgspec.convert(entry["spec"], DataSpec | None)
    first = entry.get("segmenter") and _unpack(path, entry["segmenter"], state, "segmenter.", {})
    return Checkpoint(path, card, entry["network"], spec, weights, first, hparams)


def _from_release_0_2(entry: dict[str, Any], card: Any) -> dict[str, Any]:
    """Then a network's class count and channels followed from its card."""
    if card.task == "detection":
        spec = msgspec.to_builtins(DataSpec(card.classes, card.plan, entry["box_sizes"]))
        counts = {"num_classes": len(card.classes), "in_channels": 1}
    else:
        spec, counts = None, {"num_classes": 1 + len(card.classes), "in_channels": 3}
    network = entry["network"]
    network = network and network | {"init_args": counts | network.get("init_args", {})}
    return entry | {"network": network, "spec": spec}


def checkpoint_entry(card: Any, network: nn.Module) -> dict[str, Any]:
    """What is stored beside the weights of `network`, as plain data."""
    known = isinstance(network, Network)
    return {
        "card": msgspec.to_builtins(card),
        "network": network.config if known else None,
        "spec": msgspec.to_builtins(getattr(network, "spec", None) if known else None),
    }
