"""Open a model of any kind."""

from pathlib import Path

from railzoo.core.errors import InputError
from railzoo.core.shipped import RAIL_MODEL
from railzoo.io.files import read_bytes
from railzoo.runtime.detector import ExportedDetector, RailDetector

MAX_MODEL_BYTES = 2 << 30


def load(
    model: str | Path | None = None, engine: str | None = None, trust: bool = False
) -> RailDetector:
    """An exported model, a run or a checkpoint; by default the shipped model.

    Args:
        model: Only a run or a checkpoint needs torch.
        engine: For an exported model. By default the fastest that this CPU has.
        trust: Let a checkpoint name network classes from outside railzoo.
    """
    path = RAIL_MODEL if model in (None, "shipped") else Path(model or "").expanduser()
    if not (path.is_dir() or path.suffix.lower() == ".ckpt"):
        return ExportedDetector(read_bytes(path, MAX_MODEL_BYTES), str(path), engine)
    if engine:
        raise InputError(f"{path}: --engine is for exported models. Run `railzoo export` first.")
    from railzoo.tasks.checkpoints import read_checkpoint
    from railzoo.tasks.predicting import checkpoint_detector

    return checkpoint_detector(read_checkpoint(path), trust)
