"""Export a segmenter and its classifier: two unconnected graphs in one file."""

from dataclasses import dataclass, field

import numpy as np
import onnx
import torch

from railzoo.bogie.predictor import CLASSIFIER, SEGMENTER, STRIDE, PartModel, padded
from railzoo.bogie.simulate.filming import Film
from railzoo.bogie.simulate.trains import build_train
from railzoo.bogie.triplets import SIDE
from railzoo.core.detections import Array, Detections
from railzoo.core.masks import DEFECT
from railzoo.engine.export.graph import quantise, to_onnx
from railzoo.engine.export.parity import Exporter, Pass
from railzoo.metrics.evaluation import ImageResult
from railzoo.models.wrappers import ArgmaxWrapper, FromPixels
from railzoo.tasks.predicting import check_stages

CHECK_IMAGES, CALIBRATION_IMAGES = 100, 48
MIN_PART_PIXELS = 100  # to compare


@dataclass(frozen=True)
class _Check:
    """An image at the network's scale, with its labels in the pixels of one `width` wide."""

    image: Array
    width: int
    target: Detections = field(default_factory=Detections.of)
    crowds: Detections = field(default_factory=Detections.of)


class BundleExporter(Exporter):
    agrees_on = "part pixels"

    @property
    def classes(self) -> list[str]:
        return [*self.card.classes, DEFECT]

    def graph(self) -> bytes:
        check_stages(self.card, self.networks)
        segmenter, *classifiers = self.networks
        shown = padded(np.zeros((4 * STRIDE, self.card.spec.width, 3), np.uint8))
        height = {1: STRIDE * torch.export.Dim("rows", min=2, max=512)}
        graph = to_onnx(segmenter, ArgmaxWrapper(segmenter), shown, *SEGMENTER, height)
        if self.card.int8:
            train = self.data.frames("train")
            few = range(0, len(train), 1 + len(train) // CALIBRATION_IMAGES)
            graph = quantise(graph, [padded(train[index].image) for index in few])
        for classifier in classifiers:
            crops, count = np.zeros((2, 6, SIDE, SIDE), np.uint8), {0: torch.export.Dim("parts")}
            second = to_onnx(classifier, FromPixels(classifier), crops, *CLASSIFIER, count)
            graph = _side_by_side(graph, second)
        return graph

    def checks(self) -> list[_Check]:
        if not self.data:
            return [_Check(image, image.shape[1]) for image in _simulated(self.card.spec.width)]
        val = self.data.frames("val")
        defect = len(self.card.classes) if len(self.networks) > 1 else None
        return [
            _Check(val[n].image, val.samples[n].size[0], *val.boxes(n, defect))
            for n in range(0, len(val), 1 + len(val) // CHECK_IMAGES)
        ]

    def run(self, model: PartModel, check: _Check) -> tuple[Array, ImageResult]:
        class_map, parts = model.segment(check.image)
        preds = model.detections(parts, model.judge(check.image, parts, [None, None]))
        preds = preds.with_boxes(preds.xyxy * check.width / check.image.shape[1])
        return class_map.ravel(), ImageResult(preds, check.target, check.crowds)

    def agreement(self, reference: Pass, other: Pass) -> float:
        ours, theirs = np.concatenate(reference.outputs), np.concatenate(other.outputs)
        is_part = (ours > 0) | (theirs > 0)
        return float((ours == theirs)[is_part].mean()) if is_part.sum() >= MIN_PART_PIXELS else 1.0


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
