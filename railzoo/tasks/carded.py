"""The half of a task that keeps its network, its card and its data in step."""

import multiprocessing
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import torch
from lightning import LightningModule
from lightning.pytorch.callbacks import StochasticWeightAveraging, WeightAveraging
from msgspec import structs
from torch import nn

from railzoo.core.card import CARD_KEY
from railzoo.core.errors import InputError
from railzoo.core.samples import class_ids, numbered_classes
from railzoo.data.base import LabelledData
from railzoo.models.checkpoint import (
    Checkpoint,
    checkpoint_entry,
    read_checkpoint,
    unpack_checkpoint,
)
from railzoo.models.network import class_count
from railzoo.models.transfer import transfer_weights
from railzoo.tasks.hparams import stored_settings, takes


class CardedModule(LightningModule):
    """A LightningModule whose `card` (classes, scale, threshold) travels in its checkpoints.

    A subclass gives `kind`, `data_type`, `spec`, `plain_spec`, `build` and `new_card`.

    Attributes:
        network: Is absent until a factory has been called, which needs the data.
        card: Likewise.
        is_settled: Whether the card's classes and scale are fixed, so that data must follow them.
    """

    kind: str
    data_type: type[LabelledData]
    background = 0  # how many of the network's classes come before the card's
    network: Any
    card: Any
    _hands_card_back = False

    def take_network(self, network: Any, classes: Any, start_from: str | None) -> None:
        """The last step of a constructor. `network` is a module, or a factory for one."""
        self.classes, self.start_from = classes and list(classes), start_from
        self.is_settled, self._start_spec = False, None
        if not isinstance(network, nn.Module):
            self.make_network = network
            return
        self.network, count = network, class_count(network) - self.background
        if self.classes and len(self.classes) == count + self.background:
            self.classes = self.classes[self.background :]
        start = self._stored_start() or getattr(network, "source", None)
        known = start.card.classes if start and len(start.card.classes) == count else None
        names = (
            self.classes or known or numbered_classes(count + self.background)[self.background :]
        )
        self._require_count(names, "`classes`")
        if start and start.weights:
            transfer_weights(network, start, names)
        if start and names == known:
            self.set_card(structs.replace(deepcopy(start.card), training=_origin(start)))
            self.is_settled = True
        else:
            origin = _origin(start) if start else {"start": "the network's own weights"}
            self.set_card(self.new_card(self.plain_spec(names, None), origin))
        self._start_spec = start and start.spec

    @property
    def spec(self) -> Any:
        """The classes and scale that data must have."""
        raise NotImplementedError

    def plain_spec(self, classes: list[str], size: tuple[int, int] | None) -> Any:
        """For whole images of that width and height, or of an unknown size."""
        raise NotImplementedError

    def build(self, spec: Any) -> nn.Module:
        """Call `make_network`."""
        raise NotImplementedError

    def new_card(self, spec: Any, training: dict[str, Any]) -> Any:
        raise NotImplementedError

    def set_card(self, card: Any) -> None:
        """Every card passes through here, once the network is there."""
        self.card = card

    @property
    def threshold(self) -> float:
        """The score from which a prediction counts. Validation chooses it during `fit`."""
        return float(self.card.threshold)

    def check(self, data: Any) -> None:
        """Raise `InputError` for a DataModule of another kind than `data_type`."""
        if not isinstance(data, self.data_type):
            raise InputError(
                f"{type(self).__name__} needs {self.data_type.__name__}, not "
                f"{type(data).__name__}. Set --data to it."
            )

    def match_data(self, data: LabelledData) -> None:
        """Fit the card to `data`, or `data` to a settled card.

        railzoo's DataModules call it before they make a loader, which is after Lightning has
        loaded a `ckpt_path`.
        """
        self.check(data)
        if not self.is_settled:
            self.start(data)
        elif all(name.isdigit() for name in self.card.classes):
            names = data.classes_for(len(self.card.classes))
            if (class_ids(names, self.card.classes) < 0).any():
                self._require_count(names, data.title)
                card = self.new_card(structs.replace(self.spec, classes=names), self.card.training)
                self.set_card(structs.replace(card, threshold=self.threshold))
        data.set_spec(self.spec)

    def start(self, data: Any) -> None:
        """Settle the card on `data`, and build the network if it is yet a factory."""
        if hasattr(self, "network"):
            names = self.class_names(data)
            self._require_count(names, data.title)
            spec, training = self.fit_spec(data, names, self._start_spec), self.card.training
        else:
            start = self._stored_start()
            spec = self.fit_spec(data, self.classes, start and start.spec)
            training = self._build_from(start, spec)
        self.set_card(self.new_card(spec, training | data.summary()))
        self.is_settled = True

    def class_names(self, data: Any) -> list[str]:
        """For a network that was built before its data was known."""
        return list(self.classes or data.classes_for(len(self.card.classes)))

    def fit_spec(self, data: Any, classes: list[str] | None, start: Any) -> Any:
        return data.fit_spec(classes, start)

    def match_loader(self, loader: Any) -> None:
        """As `match_data`, for a loader that one of railzoo's DataModules made on its own."""
        spec = getattr(getattr(loader, "dataset", None), "spec", None)
        if not hasattr(self, "network"):
            raise InputError("The task has only a factory. Give it a network, or a ckpt_path.")
        if spec is None or type(spec) is not type(self.spec):
            return
        if not self.is_settled:
            self._require_count(spec.classes, "The loader")
            self.set_card(self.new_card(spec, self.card.training))
            self.is_settled = True
        elif not spec.fits(self.spec):
            raise InputError(
                "The loader has other classes or another scale than the model. Pass its "
                "DataModule as `datamodule=`, or call its `set_spec(task.spec)` first."
            )

    def match_images(self, images: torch.Tensor) -> None:
        """Settle the card on the size of a training batch from any other loader."""
        if not self.is_settled:
            spec = self.plain_spec(self.card.classes, (images.shape[3], images.shape[2]))
            self.set_card(self.new_card(spec, self.card.training))
            self.is_settled = True

    def configure_callbacks(self) -> list[Any]:
        # Averaging copies the task in its own `setup`, which comes before the task's.
        averaging = (WeightAveraging, StochasticWeightAveraging)
        if any(isinstance(each, averaging) for each in self.trainer.callbacks):  # type: ignore[attr-defined]
            self.setup(str(self.trainer.state.fn and self.trainer.state.fn.value))
        return []

    def setup(self, stage: str) -> None:
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        if stage == "fit":
            self.prepare(data if isinstance(data, LabelledData) else None)

    def prepare(self, data: Any = None) -> None:
        """Get ready to train, on one of railzoo's DataModules or on any other loaders."""
        if data is not None:
            self.check(data)
        if not hasattr(self, "network"):
            if data is not None:
                self.match_data(data)
            elif self.classes:
                spec = self.plain_spec(self.classes, None)
                self.set_card(self.new_card(spec, self._build_from(self._stored_start(), spec)))
            else:
                raise InputError("With your own loaders, give the task a network or `classes`.")
        elif data is not None and self._start_spec:
            names = data.classes_for(len(self.card.classes))
            self.is_settled &= bool((class_ids(names, self.card.classes) >= 0).all())
            self.card.training |= data.summary()
        if not self.network.training:
            self.network.train()
        self.network.to(memory_format=torch.channels_last)

    def _stored_start(self) -> Checkpoint | None:
        if not self.start_from:
            return None
        return read_checkpoint(self.start_from, self.kind).stage(self.kind)

    def _build_from(self, start: Checkpoint | None, spec: Any) -> dict[str, Any]:
        """Make the network with its first weights, and return what the card says of those."""
        self.network = self.build(spec).to(self.device)
        if not start:
            return {"start": self.network.load_pretrained() or "random weights"}
        transfer_weights(self.network, start, spec.classes)
        return _origin(start)

    def _require_count(self, names: list[str], source: str) -> None:
        if (needed := len(names) + self.background) != class_count(self.network):
            raise InputError(
                f"{source} has the classes {', '.join(names)}, but the network was made for "
                f"{class_count(self.network)}. Make it with num_classes={needed}."
            )

    def restore(self, checkpoint: Checkpoint, trust: bool = False) -> None:
        """Take the weights, classes, scale and threshold of a checkpoint.

        The task keeps its own network if that was made alike, or if the stored one is unknown.
        """
        if checkpoint.card.task != self.kind:
            raise InputError(
                f"{checkpoint.path}: a {checkpoint.card.task} model, but the recipe is for "
                f"{self.kind}. Use the recipe that trained it."
            )
        self.network = restored(getattr(self, "network", None), checkpoint, trust)
        self.set_card(deepcopy(checkpoint.card))
        self.is_settled, self._start_spec = True, None

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint[CARD_KEY] = checkpoint_entry(self.card, self.network)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.restore(unpack_checkpoint(checkpoint, Path(self.trainer.ckpt_path or "checkpoint")))
        # The stored task may have had another loss, whose buffers are no part of the model.
        stored = checkpoint["state_dict"]
        own = self.state_dict()
        checkpoint["state_dict"] = {name: stored.get(name, value) for name, value in own.items()}

    def teardown(self, stage: str) -> None:
        is_worker = self.trainer.world_size > 1 and multiprocessing.parent_process() is not None
        self._hands_card_back = stage == "fit" and is_worker and hasattr(self, "card")

    def state_dict(self, *args: Any, **kwargs: Any) -> Any:
        """The weights; and once, after a `fit` in a spawned or forked worker, the card too.

        That state dict is all that Lightning hands back to the caller's task, as in a notebook.
        """
        state = super().state_dict(*args, **kwargs)
        if self._hands_card_back:
            self.on_save_checkpoint(state)
            self._hands_card_back = False
        return state

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        """Takes the card too, if `state_dict` has one."""
        if CARD_KEY in state_dict:
            entry = state_dict[CARD_KEY]
            state_dict = {name: value for name, value in state_dict.items() if name != CARD_KEY}
            stored = {CARD_KEY: entry, "state_dict": state_dict}
            self.restore(unpack_checkpoint(stored, Path("the worker's model")))
        return super().load_state_dict(state_dict, *args, **kwargs)

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls,
        checkpoint_path: str | Path,
        map_location: str | torch.device | None = None,
        *,
        trust: bool = False,
        **kwargs: Any,
    ) -> Self:
        """Make the task that a checkpoint, a run or `shipped` holds. No code of the file's runs.

        Args:
            map_location: The device. By default the CPU.
            trust: Import the classes that it names. Without it they must be railzoo's, a plug-in's,
                or networks and their parts that you have imported already.
            kwargs: Replace the stored settings. `network` is for one that could not be stored.
        """
        checkpoint = read_checkpoint(checkpoint_path, cls.kind).stage(cls.kind)
        for name in ("strict", "weights_only"):  # Lightning's own, which are always true here
            kwargs.pop(name, None)
        settings = stored_settings(cls, checkpoint, trust) | kwargs
        if "network" not in settings and takes(cls, "network"):
            settings["network"] = checkpoint.network(trust, imported=True)
        task = cls(**settings)
        own = getattr(task.network, "config", None), getattr(task.network, "spec", None)
        task.restore(replace(checkpoint, network_config=own[0], network_spec=own[1]), trust)
        return task.to(map_location or "cpu")


def restored(network: nn.Module | None, checkpoint: Checkpoint, trust: bool) -> Any:
    """`network` with a checkpoint's weights if it suits them, or else the checkpoint's own."""
    own = getattr(network, "config", None), getattr(network, "spec", None)
    stored = checkpoint.network_config, checkpoint.network_spec
    if network is not None and (stored[0] is None or own == stored):
        return checkpoint.load_into(network)
    return checkpoint.network(trust, imported=True).train(getattr(network, "training", True))


def _origin(start: Checkpoint) -> dict[str, Any]:
    return {"start": f"a model trained on {start.card.training.get('data')}"}
