"""Export a trained model, and keep the file only if it finds what that model finds."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from copy import copy, deepcopy
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from torch import nn

from railzoo.core.card import Card
from railzoo.core.errors import InputError
from railzoo.core.jobs import job_for
from railzoo.data.base import LabelledData
from railzoo.engine.export.graph import with_card
from railzoo.engine.export.parity import passing_engines
from railzoo.engine.options import recipe_files
from railzoo.engine.quiet import contained
from railzoo.engine.recipes import Recipe
from railzoo.engine.reopening import reopen
from railzoo.engine.scoring import with_data
from railzoo.io.files import write_bytes
from railzoo.metrics.evaluation import OperatingPoint
from railzoo.models.checkpoint import read_checkpoint
from railzoo.tasks import Task

log = logging.getLogger(__name__)

Data = str | Path | LabelledData | None


@contained()
def export_model(
    checkpoint: str | Path | Task,
    out: str | Path,
    int8: bool = False,
    *,
    data: Data = None,
    recall: float | None = None,
    false_alarms: float | None = None,
    mm_per_px: float | None = None,
    notes: Mapping[str, str] | None = None,
    overwrite: bool = False,
    trust: bool = False,
) -> Card:
    """Write one ONNX file with its card, and return the card.

    Args:
        checkpoint: A run, a checkpoint, or a task that any `Trainer` has trained.
        out: The file to write.
        int8: Quantise, with ranges from the training images.
        data: Labelled images or their DataModule, whose validation split is the check. By default
            the run's or the Trainer's. With none, the check is on simulated frames.
        recall: Choose the threshold anew, for this recall.
        false_alarms: Or for this many false alarms a frame; a km, with `mm_per_px`.
        mm_per_px: The scale along the rail.
        notes: Terms, limits and credit, for the card.
        overwrite: Replace `out` if it exists.
        trust: Let the checkpoint and its run name classes from outside railzoo.
    """
    target, operating_point = Path(out).expanduser(), OperatingPoint(recall, false_alarms)
    if target.suffix.lower() != ".onnx" or (target.exists() and not overwrite):
        raise InputError(
            f"{target}: --out must be a new .onnx file. To replace one, add --overwrite."
        )
    if mm_per_px is not None and not mm_per_px > 0:
        raise InputError(f"--mm-per-px must be above 0, not {mm_per_px}.")
    if isinstance(checkpoint, Task):
        card, networks, module = _from_task(checkpoint, data)
    else:
        card, networks, module = _from_file(checkpoint, data, trust)
    card, job = replace(deepcopy(card), int8=int8, notes=dict(notes or {})), job_for(card.task)
    if not job.exporter:
        raise InputError(f"{job.name} models do not export. Inspect with the checkpoint.")
    exporter = job.exporter(card, networks, module)
    if (operating_point or mm_per_px) and not exporter.sets_threshold:
        raise InputError("--recall, --false-alarms and --mm-per-px are for detectors.")
    if module:
        module.mm_per_px = mm_per_px or module.mm_per_px
    elif int8 or operating_point:
        raise InputError(
            "--int8, --recall and --false-alarms need labelled images. Add --data.root."
        )
    else:
        log.warning("The model's images are not here, so the check uses simulated frames.")

    graph = exporter.graph()
    passed = passing_engines(exporter, graph)
    card.engines = list(passed)
    if module and exporter.sets_threshold:
        evaluation = passed[card.engines[0]].evaluation
        if operating_point:
            card.threshold = evaluation.choose_threshold(operating_point, module.length_km("val"))
        card.scores = {"val": evaluation.figures(card.threshold)}
        log.info("Threshold %.3f: recall %.2f on val", card.threshold, card.scores["val"]["recall"])
    write_bytes(target, with_card(graph, card))
    log.info("%s, %.1f MB, runs on %s", target, target.stat().st_size / 1e6, ", ".join(passed))
    return card


def _from_file(path: str | Path, data: Data, trust: bool) -> tuple[Card, list[nn.Module], Any]:
    """A checkpoint's card, networks and data. The last is None if its images are not here."""
    stored = read_checkpoint(path)
    networks = [stage.network(trust, imported=True) for stage in stored.stages]
    if isinstance(data, LabelledData):
        return stored.card, networks, _matched(data, stored.spec)
    module: Any = reopen(stored, [], with_data(data, ()), trust).datamodule
    is_here = data or (module.root and Path(module.root).exists())
    return stored.card, networks, _matched(module, stored.spec) if is_here else None


def _from_task(task: Task, data: Data) -> tuple[Card, list[nn.Module], Any]:
    """As `_from_file`. The networks are copies, so that the task can go on training."""
    if not hasattr(task, "network"):
        raise InputError("The task has no network yet. Train it, or load its checkpoint.")
    stages = [getattr(task, "segmenter", None), task.network]
    networks = [deepcopy(each).cpu().float().eval() for each in stages if each is not None]
    module: Any = data
    if isinstance(data, str | Path):
        module = Recipe(recipe_files(task.card.recipe), with_data(data, ())).datamodule
    elif data is None:
        with suppress(RuntimeError):  # it has met no Trainer
            module = task.trainer.datamodule  # type: ignore[attr-defined]
    is_ours = isinstance(module, LabelledData)
    return task.card, networks, _matched(module, task.spec) if is_ours else None


def _matched(module: LabelledData, spec: Any) -> LabelledData:
    """A copy of a DataModule, with a model's classes and scale."""
    module = copy(module)
    module.set_spec(spec)
    return module
