"""Where the files that come with the package lie, and what plug-ins add."""

import logging
from collections.abc import Callable
from difflib import get_close_matches
from importlib import metadata, resources
from pathlib import Path

from railzoo.core.errors import InputError
from railzoo.core.jobs import jobs

DEFAULT_RECIPE = "rail/fast"
WEIGHTS = Path(__file__).parents[1] / "weights"
RAIL_MODEL = WEIGHTS / "rail-fast.onnx"
RAIL_WEIGHTS = WEIGHTS / "rail-fast.ckpt"
BOGIE_MODEL = WEIGHTS / "bogie-fast.onnx"
BOGIE_WEIGHTS = WEIGHTS / "bogie-fast.ckpt"


def _yaml_files(package: str, pattern: str) -> list[Path]:
    return sorted(
        Path(str(resources.files(package))).glob(pattern), key=lambda path: path.with_suffix("")
    )


def recipes() -> dict[str, Path]:
    """The shipped ones, then those of each plug-in under its entry point's name."""
    found = {
        f"{folder}/{path.stem}": path
        for folder in jobs()
        for path in _yaml_files("railzoo.recipes", f"{folder}/*.yaml")
    }
    for entry in metadata.entry_points(group="railzoo.recipes"):
        try:
            paths = _yaml_files(entry.module, "*.yaml")
        except Exception as error:  # whatever a plug-in's import raises must not stop other recipes
            logging.getLogger(__name__).warning("The plug-in %s is broken: %r", entry.name, error)
            continue
        for path in paths:
            found.setdefault(f"{entry.name}/{path.stem}", path)
    return found


def sweeps() -> dict[str, Path]:
    return {f"sweeps/{path.stem}": path for path in _yaml_files("railzoo.recipes", "sweeps/*.yaml")}


def plugin_models() -> dict[str, str]:
    """The class path of each network or part that an installed plug-in declares."""
    return {e.name: f"{e.module}.{e.attr}" for e in metadata.entry_points(group="railzoo.models")}


def find_recipe(name: str | Path, named: Callable[[], dict[str, Path]] = recipes) -> Path:
    """A file, from its path or its shipped name."""
    if Path(name).is_file():
        return Path(name)
    known = named()
    plain = str(name).replace("\\", "/").casefold().removesuffix(".yaml")
    if path := {key.casefold(): path for key, path in known.items()}.get(plain):
        return path
    close = "".join(f" Did you mean {match}?" for match in get_close_matches(str(name), known, 1))
    raise InputError(f"{name}: no such file or recipe.{close} `railzoo list` shows the names.")
