"""Recipes and their overrides as users give them, and as flat settings by dotted name."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from railzoo.core.shipped import find_recipe
from railzoo.models.checkpoint import BEST

Recipes = str | Path | Sequence[str | Path]  # later ones are laid over earlier ones
Options = Mapping[str, Any] | Sequence[str]  # by dotted name, or as on the command line


def is_trained(source: str | Path) -> bool:
    """Whether it names a run or a checkpoint, and not a recipe."""
    place = Path(source).expanduser()
    return source == "shipped" or (place / BEST).is_file() or place.suffix == ".ckpt"


def recipe_files(recipes: Recipes) -> list[Path]:
    """The file of each recipe, from its path or its shipped name."""
    names = [recipes] if isinstance(recipes, str | Path) else recipes
    return [find_recipe(name) for name in names]


def as_flags(options: Options) -> list[str]:
    """Overrides as words of a command line."""
    if not isinstance(options, Mapping):
        return [re.sub("=None$", "=null", flag) for flag in options]  # as W&B's agent writes it
    return [
        f"--{name}={value if isinstance(value, str | Path) else json.dumps(value)}"
        for name, value in options.items()
    ]


def flag_names(flags: Iterable[str]) -> list[str]:
    """The settings that flags name, as `flattened` names them."""
    named = (flag[2:].partition("=")[0] for flag in flags if flag.startswith("--"))
    return [re.sub(r"\.init_args|\.class_path$|\+$", "", name) for name in named]


def is_below(name: str, parents: Iterable[str]) -> bool:
    """Whether a dotted name is one of `parents`, or lies within one."""
    return any(f"{name}.".startswith(f"{parent}.") for parent in parents)


def flags_below(parents: Sequence[str], flags: Sequence[str]) -> list[str]:
    """The flags that name one of `parents` or a setting within one, with their values."""
    kept, keeping = [], False
    for flag in flags:
        if names := flag_names([flag]):
            keeping = is_below(names[0], parents)
        if keeping:
            kept.append(flag)
    return kept


def flattened(settings: Mapping[str, Any], parent: str = "") -> dict[str, Any]:
    """A recipe's values by dotted name, without `init_args`. A class is its own setting's value."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        name = parent if key in ("init_args", "class_path") else f"{parent}.{key}".lstrip(".")
        flat |= flattened(value, name) if isinstance(value, Mapping) else {name: value}
    return flat
