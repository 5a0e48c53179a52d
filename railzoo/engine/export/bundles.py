"""A segmenter and its classifier as one ONNX file, held to their checkpoint."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import torch

from railzoo.bogie.card import PartCard
from railzoo.bogie.predictor import CLASSIFIER, SEGMENTER, STRIDE, PartModel, bundle_model, padded
from railzoo.bogie.simulate.filming import Film
from railzoo.bogie.simulate.trains import build_train
from railzoo.bogie.triplets import SIDE
from railzoo.core.detections import Array
from railzoo.data.parts import SegmentationData
from railzoo.engine.export.graph import quantise, to_onnx
from railzoo.engine.export.parity import choose_engines, close_enough
from railzoo.metrics.evaluation import Evaluation, ImageResult
from railzoo.models.wrappers import ArgmaxWrapper, FromPixels
from railzoo.tasks.checkpoints import Checkpoint
from railzoo.tasks.predicting import torch_parts

CHECK_PICTURES, CALIBRATION_PICTURES = 100, 48


def export_bundle(
    stored: Checkpoint, card: PartCard, data: SegmentationData | None, trust: bool
) -> bytes:
    """The graph. `card` gains the engines that passed."""
    segmenter = stored.stage("segmentation").network(trust)
    classifier = stored.network(trust) if stored.segmenter else None
    shown = padded(np.zeros((4 * STRIDE, card.spec.width, 3), np.uint8))
    height = {1: STRIDE * torch.export.Dim("rows", min=2, max=512)}
    graph = to_onnx(segmenter, ArgmaxWrapper(segmenter), shown, *SEGMENTER, height)
    if card.int8 and data:
        train = data.frames("train")
        few = range(0, len(train), 1 + len(train) // CALIBRATION_PICTURES)
        graph = quantise(graph, [padded(train[index].image) for index in few])
    if classifier:
        crops = np.zeros((2, 6, SIDE, SIDE), np.uint8)
        second = to_onnx(
            classifier, FromPixels(classifier), crops, *CLASSIFIER, {0: torch.export.Dim("parts")}
        )
        graph = _side_by_side(graph, second)

    checks: list[tuple[Array, int, Any]]
    if data:
        val = data.frames("val")
        chosen = range(0, len(val), 1 + len(val) // CHECK_PICTURES)
        defect = len(card.classes) if classifier else None
        checks = [(val[n].image, val.samples[n].size[0], val.boxes(n, defect)) for n in chosen]
    else:
        checks = [(image, card.spec.width, ()) for image in _simulated(card.spec.width)]
    reference = _run(torch_parts(card, segmenter, classifier), checks)

    def attempt(engine: str) -> tuple[bool, str, float]:
        trial = _run(bundle_model(card, graph, engine), checks)
        change = trial.map50 - reference.map50
        some = (trial.classes > 0) | (reference.classes > 0)
        agreed = float((trial.classes == reference.classes)[some].mean()) if some.sum() > 99 else 1
        figures = f"mAP50 {trial.map50:.4f} against {reference.map50:.4f}"
        figures += f", {agreed:.1%} of part pixels alike"
        return close_enough(change, agreed, card.int8), figures, trial.seconds

    card.engines = choose_engines(attempt, card.int8)
    return graph


@dataclass(frozen=True)
class _Trial:
    classes: Array  # of every pixel
    map50: float
    seconds: float


def _run(model: PartModel, checks: Sequence[tuple[Array, int, Any]]) -> _Trial:
    maps, scored, times = [], [], []
    for image, width, target in checks:
        started = time.perf_counter()
        class_map, parts = model.segment(image)
        found = model.detections(parts, model.judge(image, parts, [None, None]))
        times.append(time.perf_counter() - started)
        maps.append(class_map.ravel())
        if target:
            scored.append(
                ImageResult(found.with_boxes(found.xyxy * width / image.shape[1]), *target)
            )
    names = list(map(str, range(1 + len(model.card.classes))))
    figures = Evaluation(scored, names).average_precisions() if scored else {}
    return _Trial(np.concatenate(maps), figures.get("mAP50", 0.0), float(np.median(times)))


def _side_by_side(first: bytes, second: bytes) -> bytes:
    whole = onnx.load_from_string(first)
    other = onnx.compose.add_prefix(
        onnx.load_from_string(second), "classifier.", rename_inputs=False, rename_outputs=False
    )
    whole.graph.CopyFrom(onnx.compose.merge_graphs(whole.graph, other.graph, io_map=[]))
    return bytes(whole.SerializeToString())


def _simulated(width: int) -> list[Array]:
    rng = np.random.default_rng(0)
    train = build_train(rng, "mixed", 2, faults=1, covers=0)
    film = Film(train, rng, (width, width * 9 // 16), 5.5, True, 0)
    return [film.frame(bogie.x_m, 0, np.zeros(2)) for bogie in train.bogies]
