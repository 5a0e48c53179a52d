"""Export a checkpoint, and keep the file only if it finds what the checkpoint finds."""

import logging
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from railzoo.bogie.card import PartCard
from railzoo.core.card import Card, StripPlan
from railzoo.core.detections import Array, Detections
from railzoo.core.errors import InputError
from railzoo.core.samples import Sample
from railzoo.data.detection import DetectionData
from railzoo.data.part_boxes import PartBoxes
from railzoo.data.parts import SegmentationData
from railzoo.data.rail_frames import Frame, load_frames
from railzoo.engine.export.bundles import export_bundle
from railzoo.engine.export.graph import quantise, trace, with_card
from railzoo.engine.export.parity import choose_engines, passes, run_trial
from railzoo.io.files import write_bytes
from railzoo.io.images import ImageReader
from railzoo.metrics.evaluation import OperatingPoint
from railzoo.models import Detector
from railzoo.rail.card import ModelCard
from railzoo.rail.simulate.drawing import Camera
from railzoo.rail.simulate.track import lay_track
from railzoo.rail.strips import cut_strip
from railzoo.runtime.engines import start_engine, tile_batch
from railzoo.tasks.checkpoints import Checkpoint, data_settings, read_checkpoint, run_of
from railzoo.tasks.predicting import run_tiles

log = logging.getLogger(__name__)

CALIBRATION_FRAMES, SIMULATED_FRAMES = 256, 8


def export_model(
    checkpoint: str | Path,
    out: str | Path,
    int8: bool = False,
    *,
    data: str | Path | None = None,
    recall: float | None = None,
    false_alarms: float | None = None,
    mm_per_px: float | None = None,
    notes: Mapping[str, str] | None = None,
    overwrite: bool = False,
    trust: bool = False,
) -> Card:
    """Write one ONNX file with its card, and return the card.

    Args:
        checkpoint: A run or a checkpoint.
        out: The file to write.
        int8: Quantise, with ranges from the training pictures.
        data: Labelled pictures, whose validation split is the check. By default the run's.
        recall: Choose the threshold anew, for this recall.
        false_alarms: Or for this many false alarms a frame; a km, with `mm_per_px`.
        mm_per_px: The scale along the rail.
        notes: Terms, limits and credit, for the card.
        overwrite: Replace `out` if it exists.
        trust: Let the checkpoint name network classes from outside railzoo.
    """
    target = Path(out).expanduser()
    if target.suffix.lower() != ".onnx" or (target.exists() and not overwrite):
        raise InputError(
            f"{target}: --out must be a new .onnx file. To replace one, add --overwrite."
        )
    stored, wish = read_checkpoint(checkpoint), OperatingPoint(recall, false_alarms)
    card = replace(stored.card, int8=int8, notes=dict(notes or {}))
    if isinstance(card, PartCard) and (wish or mm_per_px):
        raise InputError("--recall, --false-alarms and --mm-per-px are for rail models.")
    module = _data_for(stored, data, mm_per_px)
    if not module and (int8 or wish):
        raise InputError(
            "--int8, --recall and --false-alarms need labelled pictures. Add --data.root."
        )
    if isinstance(card, PartCard):
        graph = export_bundle(stored, card, module, trust)
    else:
        graph = _export_detector(stored.network(trust), card, module, wish)
    write_bytes(target, with_card(graph, card))
    log.info(
        "%s, %.1f MB, runs on %s", target, target.stat().st_size / 1e6, ", ".join(card.engines)
    )
    return card


def _export_detector(
    network: Detector, card: ModelCard, module: DetectionData | None, wish: OperatingPoint
) -> bytes:
    """The graph. `card` gains the engines that passed, and their threshold and scores."""
    graph = trace(network, card.plan)
    if card.int8 and module:
        graph = quantise(graph, _calibration_tiles(module))
    frames = module.frames("val") if module else _simulated(card.plan)
    reference, trials = run_trial(partial(run_tiles, network), frames, card), {}

    def attempt(engine: str) -> tuple[bool, str, float]:
        trial = trials[engine] = run_trial(start_engine(engine, graph), frames, card)
        return *passes(reference, trial, card), trial.seconds

    card.engines = choose_engines(attempt, card.int8)
    if module:
        evaluation = trials[card.engines[0]].evaluation
        if wish:
            card.threshold = evaluation.choose_threshold(wish, module.length_km("val"))
        card.scores = {"val": evaluation.figures(card.threshold)}
        log.info("Threshold %.3f: recall %.2f on val", card.threshold, card.scores["val"]["recall"])
    return graph


def _data_for(stored: Checkpoint, root: str | Path | None, mm_per_px: float | None) -> Any:
    run = run_of(stored.path)
    settings: dict[str, Any] = data_settings(run) if run else {}
    settings |= {"mm_per_px": mm_per_px} if mm_per_px is not None else {}
    if root:
        settings["root"] = str(root)
    elif not ("root" in settings and Path(settings["root"]).exists()):
        log.warning("The run's pictures are not here, so the check uses simulated frames.")
        return None
    module: Any
    if isinstance(stored.card, PartCard):
        module = SegmentationData(**settings)
    else:
        module = (DetectionData if stored.card.plan.columns_alike else PartBoxes)(**settings)
    module.run = run
    module.set_spec(stored.spec)
    return module


def _calibration_tiles(module: DetectionData) -> list[Array]:
    samples, plan = module.labelled.split("train") or module.labelled.samples, module.spec.plan
    frames = load_frames(samples[:: 1 + len(samples) // (CALIBRATION_FRAMES + 1)], plan)
    return [tile_batch(tile) for frame in frames for tile in frame.tiles(plan)[:4]]


def _simulated(plan: StripPlan) -> list[Frame]:
    camera, marks = Camera(np.random.default_rng(0)), lay_track(SIMULATED_FRAMES)
    pictures = (ImageReader(camera.frame(marks, index)[0]) for index in range(SIMULATED_FRAMES))
    return [Frame(Sample(Path(), p.size, Detections.of()), [cut_strip(p, plan)]) for p in pictures]
