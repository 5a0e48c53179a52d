"""Where the files that come with the package lie."""

from importlib.resources import files
from pathlib import Path

from railzoo.core.errors import InputError

DEFAULT_RECIPE = "rail/fast"
_WEIGHTS = Path(__file__).parents[1] / "weights"
RAIL_MODEL = _WEIGHTS / "rail-fast.onnx"
RAIL_WEIGHTS = _WEIGHTS / "rail-fast.ckpt"


def recipes() -> dict[str, Path]:
    root = Path(str(files("railzoo.recipes")))
    return {f"{path.parent.name}/{path.stem}": path for path in sorted(root.glob("*/*.yaml"))}


def find_recipe(name: str | Path) -> Path:
    """A recipe's file, from its path or its shipped name."""
    if Path(name).is_file():
        return Path(name)
    if path := recipes().get(str(name).removesuffix(".yaml")):
        return path
    raise InputError(f"{name}: no such file or recipe. The recipes are: {', '.join(recipes())}.")
