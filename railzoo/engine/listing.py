"""What the zoo holds: its recipes, and the score, size and speed of those that come trained."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from railzoo.core.shipped import WEIGHTS, plugin_models, recipes, sweeps
from railzoo.io.files import read_text
from railzoo.runtime.engines import read_card

SPEEDS = WEIGHTS / "speeds.json"  # by each file's SHA-256; benchmarks/shipped.py writes it


@dataclass(frozen=True)
class Weights:
    """A recipe's shipped, exported model."""

    val_map50: float | None
    trained_on: str
    megabytes: float
    frames_per_s: float | None  # on one core; None if this file has not been timed


@dataclass(frozen=True)
class Listed:
    """A recipe, sweep or plug-in model."""

    name: str
    about: str
    weights: Weights | None = None


def list_recipes() -> list[Listed]:
    """The recipes, sweeps and plug-in models, each with its `name`, `about` and any `weights`."""
    listed = [
        Listed(name, _first_comment(path), _weights(name))
        for name, path in (recipes() | sweeps()).items()
    ]
    plugins = [Listed(name, f"A plug-in model: {path}") for name, path in plugin_models().items()]
    return listed + plugins


def as_text(listed: list[Listed]) -> str:
    """A line for each, then a table of those with weights."""
    lines = [f"{each.name + ' *' * bool(each.weights):24} {each.about}" for each in listed]
    lines += ["", f"{'* With weights':24} val mAP50     MB  frames/s a core  trained on"]
    for each in listed:
        if weights := each.weights:
            score = "-" if weights.val_map50 is None else f"{weights.val_map50:.3f}"
            speed = "-" if weights.frames_per_s is None else f"{weights.frames_per_s:.0f}"
            figures = f"{score:>9} {weights.megabytes:6.1f} {speed:>16}"
            lines.append(f"{each.name:24} {figures}  {weights.trained_on}")
    return "\n".join(lines)


def _first_comment(path: Path) -> str:
    first = read_text(path).partition("\n")[0].strip()
    return first.removeprefix("# ") if first.startswith("#") else ""


def _weights(recipe: str) -> Weights | None:
    path = WEIGHTS / f"{recipe.replace('/', '-')}.onnx"
    if not path.is_file():
        return None
    graph = path.read_bytes()
    card = read_card(graph, path)
    return Weights(
        val_map50=card.scores.get("val", {}).get("mAP50"),
        trained_on=card.training.get("data", ""),
        megabytes=len(graph) / 1e6,
        frames_per_s=json.loads(read_text(SPEEDS)).get(hashlib.sha256(graph).hexdigest()),
    )
