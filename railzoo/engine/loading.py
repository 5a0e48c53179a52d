"""Open a model of any kind."""

from pathlib import Path
from typing import Any

from railzoo.bogie.findings import Examination
from railzoo.bogie.predictor import bundle_model
from railzoo.core.card import PartCard
from railzoo.core.errors import InputError
from railzoo.core.findings import FINDINGS, FINDINGS_FORMAT
from railzoo.core.shipped import BOGIE_MODEL, RAIL_MODEL
from railzoo.io.documents import read_document
from railzoo.io.files import read_bytes
from railzoo.rail.findings import Inspection
from railzoo.rail.predictor import ExportedDetector
from railzoo.runtime.engines import choose_engine, read_card

MAX_MODEL_BYTES = 2 << 30


def load(model: str | Path | None = None, engine: str | None = None, trust: bool = False) -> Any:
    """An exported model, a run or a checkpoint; by default the shipped rail model.

    Args:
        model: Only a run or a checkpoint needs torch. `shipped-bogie` is the bogie model.
        engine: For an exported model. By default the fastest that this CPU has.
        trust: Let a checkpoint name network classes from outside railzoo.
    """
    shipped = {"shipped": RAIL_MODEL, "shipped-bogie": BOGIE_MODEL}
    path = shipped.get(str(model or "shipped")) or Path(model or "").expanduser()
    if not (path.is_dir() or path.suffix.lower() == ".ckpt"):
        graph = read_bytes(path, MAX_MODEL_BYTES)
        if isinstance(card := read_card(graph, path), PartCard):
            return bundle_model(card, graph, choose_engine(card.engines, engine, path))
        return ExportedDetector(card, graph, str(path), engine)
    if engine:
        raise InputError(f"{path}: --engine is for exported models. Run `railzoo export` first.")
    from railzoo.tasks.checkpoints import read_checkpoint
    from railzoo.tasks.predicting import checkpoint_model

    return checkpoint_model(read_checkpoint(path), trust)


def read_findings(path: str | Path) -> Any:
    """Read a `findings.json`, or the one in a folder: an `Inspection` or an `Examination`."""
    given = Path(path).expanduser()
    file = given / FINDINGS if given.is_dir() else given
    return read_document(file, Inspection, FINDINGS_FORMAT, bogies=Examination)
