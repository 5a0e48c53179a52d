"""Classes and their arguments as plain data, and back again without running foreign code."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from inspect import Parameter, signature
from typing import Any

import numpy as np
import torch
from torch import Tensor

from railzoo.core.errors import InputError

Config = dict[str, Any]  # `class_path` and `init_args`; with `built` if it is an instance
UNUSED_ARGUMENTS = ("size_average", "reduce")  # of torch's losses, which keep only `reduction`


class NotPlain(TypeError):
    """A value, such as a lambda, cannot be stored as plain data."""


@dataclass(frozen=True)
class Trusted:
    """Which classes a stored config may name.

    Attributes:
        packages: A class must be defined in one of these, and be a subclass of one of `bases`.
        bases: See `packages`.
        declared: Class paths that installed plug-ins declare.
        imported: Subclasses of these may lie in any module that is imported already.
        everything: The user vouches for the file.
    """

    packages: tuple[str, ...]
    bases: tuple[type, ...]
    declared: tuple[str, ...] = ()
    imported: tuple[type, ...] = ()
    everything: bool = False

    def holds(self, module: str) -> bool:
        return f"{module}.".startswith(tuple(f"{package}." for package in self.packages))


def describe(value: Any) -> Any:
    """`value` as lists, dicts and numbers, with a `Config` for each class, partial or object.

    An object's arguments are read from its attributes of the same names. Raises `NotPlain`.
    """
    if isinstance(value, np.generic):
        return value.item()
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, list | tuple):
        return [describe(each) for each in value]
    if isinstance(value, Mapping):
        return {str(name): describe(each) for name, each in value.items()}
    if isinstance(value, Tensor):
        return {"tensor": value.tolist()}
    if isinstance(value, type):
        return config_of(value, {})
    if isinstance(value, partial):
        # jsonargparse calls the class through an instantiator of its own.
        from_recipe = getattr(value.func, "__module__", "").startswith("jsonargparse")
        target = value.args[-1] if from_recipe else value.func
        if isinstance(target, type) and (from_recipe or not value.args):
            return config_of(target, value.keywords)
    elif isinstance(value, torch.nn.Module):
        return config_of(type(value), _arguments_of(value)) | {"built": True}
    raise NotPlain(value)


def config_of(target: type, arguments: Mapping[str, Any]) -> Config:
    # railzoo's own classes go by their public names, which outlast a move between files.
    package = ".".join(target.__module__.split(".")[:2])
    is_public = getattr(sys.modules.get(package), target.__name__, None) is target
    module = package if is_public and package.startswith("railzoo.") else target.__module__
    return {"class_path": f"{module}.{target.__name__}", "init_args": describe(arguments)}


def _arguments_of(instance: torch.nn.Module) -> dict[str, Any]:
    _, *parameters = signature(type(instance).__init__).parameters.values()
    named = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
    names = [p.name for p in parameters if p.kind in named and p.name not in UNUSED_ARGUMENTS]
    if not all(hasattr(instance, name) for name in names):
        raise NotPlain(instance)
    return {name: getattr(instance, name) for name in names}


def build(config: Any, trusted: Trusted, source: object) -> Any:
    """The reverse of `describe`, for what was read from `source`. A class becomes a partial."""
    if isinstance(config, list):
        return [build(each, trusted, source) for each in config]
    if not isinstance(config, dict):
        return config
    if config.keys() == {"tensor"}:
        return torch.tensor(config["tensor"])
    if "class_path" not in config:
        return {name: build(each, trusted, source) for name, each in config.items()}
    target = _resolve(str(config["class_path"]), trusted, source)
    factory = partial(target, **build(config.get("init_args", {}), trusted, source))
    return factory() if config.get("built") else factory


def _resolve(class_path: str, trusted: Trusted, source: object) -> Any:
    module, _, name = class_path.rpartition(".")
    at_hand = vars(sys.modules[module]).get(name) if module in sys.modules else None
    if isinstance(at_hand, type) and issubclass(at_hand, trusted.imported):
        return at_hand
    refusal = InputError(
        f"{source}: it uses {class_path}, which is not one of railzoo's parts. "
        "Loading runs that code. If you trust the file, add --trust (in Python, trust=True)."
    )
    declared = class_path in trusted.declared
    if not (trusted.everything or declared or trusted.holds(module)):
        raise refusal
    try:
        with working_folder_importable() if trusted.everything else nullcontext():
            target = getattr(import_module(module), name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"{source}: needs {class_path} ({error}). Install its package.") from error
    is_part = isinstance(target, type) and issubclass(target, trusted.bases)
    if not (trusted.everything or (is_part and (declared or trusted.holds(target.__module__)))):
        raise refusal
    return target


@contextmanager
def working_folder_importable() -> Iterator[None]:
    """Let a recipe or a trusted checkpoint name a module in the working folder."""
    sys.path.append(folder := os.getcwd())
    try:
        yield
    finally:
        del sys.path[len(sys.path) - 1 - sys.path[::-1].index(folder)]
