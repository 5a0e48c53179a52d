"""The files that a recipe is made of."""

from collections.abc import Sequence
from pathlib import Path

from railzoo.core.errors import InputError
from railzoo.core.shipped import find_recipe
from railzoo.io.files import read_yaml


def recipe_layers(file: Path, heirs: Sequence[Path] = ()) -> list[Path]:
    """The recipes that `file` extends, by shipped name or by a path from its folder, then it."""
    if file.resolve() in heirs:
        raise InputError(f"{file}: it extends itself.")
    bases = read_yaml(file).get("extends") or []
    files = []
    for name in map(str, bases if isinstance(bases, list) else [bases]):
        base = file.parent / name if (file.parent / name).is_file() else find_recipe(name)
        files += recipe_layers(base, [*heirs, file.resolve()])
    return [*files, file]
