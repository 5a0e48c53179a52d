"""Where a run keeps its checkpoints and settings."""

from pathlib import Path
from typing import Any

from railzoo.io.files import read_yaml
from railzoo.models.checkpoint import BEST, Checkpoint, read_checkpoint

__all__ = ["BEST", "CONFIG", "LAST", "Checkpoint", "data_settings", "read_checkpoint", "run_of"]

LAST, CONFIG = "checkpoints/last.ckpt", "config.yaml"
SPLIT_SETTINGS = ("root", "group", "split_seed", "validate_on", "mm_per_px")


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
