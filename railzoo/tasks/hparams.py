"""A task's settings as plain data, which loads with `weights_only`."""

import logging
from collections.abc import Mapping
from inspect import Parameter, signature
from typing import Any

from torch import nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler
from torchmetrics import MetricCollection

from railzoo.core.errors import InputError
from railzoo.models.checkpoint import Checkpoint
from railzoo.models.config import NotPlain, Trusted, build, describe
from railzoo.models.network import Network

log = logging.getLogger(__name__)

NOT_STORED = "not stored"
SAFE_PACKAGES = (
    *(f"railzoo.{name}" for name in ("losses", "metrics", "tasks")),
    *(f"torchmetrics.{name}" for name in ("classification", "detection", "segmentation")),
    "torch.nn.modules.loss",
    "torch.optim",
    "timm.optim",
    "segmentation_models_pytorch.losses",
)


def plain_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A task's arguments, with classes and modules as configs. A lambda becomes `NOT_STORED`."""

    def plain(value: Any) -> Any:
        if isinstance(value, Network):
            return value.config or NOT_STORED
        try:
            return describe(dict(value.items()) if isinstance(value, MetricCollection) else value)
        except NotPlain:
            return NOT_STORED

    return {name: plain(value) for name, value in settings.items()}


def stored_settings(task_type: type, checkpoint: Checkpoint, trust: bool) -> dict[str, Any]:
    """The arguments for `task_type` that a checkpoint holds, but for the network.

    Only training needs them, so one that cannot be made safely is left out with a warning.
    """
    trusted = Trusted(SAFE_PACKAGES, (nn.Module, Optimizer, LRScheduler), everything=trust)
    settings = {}
    for name, config in checkpoint.hparams.items():
        if name == "network" or not takes(task_type, name):
            continue
        try:
            if config == NOT_STORED:
                raise InputError("It could not be stored.")
            settings[name] = build(config, trusted, checkpoint.path)
        except (ValueError, TypeError) as error:
            log.warning("The default %s is used, unless you pass `%s=`. %s", name, name, error)
    return settings


def takes(task_type: type, name: str) -> bool:
    """Whether its constructor takes an argument of that name."""
    parameters = signature(task_type).parameters
    return name in parameters or any(p.kind == Parameter.VAR_KEYWORD for p in parameters.values())
