"""Where a run keeps its checkpoints and settings."""

from pathlib import Path

from railzoo.models.checkpoint import BEST, Checkpoint, read_checkpoint

__all__ = ["BEST", "CONFIG", "LAST", "Checkpoint", "read_checkpoint", "run_of"]

LAST, CONFIG = "checkpoints/last.ckpt", "config.yaml"


def run_of(checkpoint: Path) -> Path | None:
    """The run folder that a checkpoint file lies in."""
    run = checkpoint.absolute().parent.parent
    return run if (run / CONFIG).is_file() else None
