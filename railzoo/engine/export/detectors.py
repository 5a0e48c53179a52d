"""Export a detector: one graph from a tile to its boxes and scores."""

from pathlib import Path
from typing import Any

import numpy as np

from railzoo.core.boxes import iou
from railzoo.core.detections import Array, Detections
from railzoo.core.samples import Sample
from railzoo.data.rail_frames import Frame, load_frames
from railzoo.engine.export.graph import quantise, trace
from railzoo.engine.export.parity import Exporter, Pass
from railzoo.io.images import ImageReader
from railzoo.metrics.evaluation import ImageResult
from railzoo.rail.predictor import RailDetector
from railzoo.rail.simulate.drawing import Camera
from railzoo.rail.simulate.track import lay_track
from railzoo.rail.strips import cut_strip
from railzoo.runtime.engines import tile_batch

CALIBRATION_FRAMES, SIMULATED_FRAMES = 256, 8
SAME_BOX_IOU, SAME_SCORE = 0.7, 0.1


class DetectorExporter(Exporter):
    agrees_on, sets_threshold = "findings", True

    def graph(self) -> bytes:
        graph = trace(self.networks[0], self.card.plan)
        return quantise(graph, self._calibration_tiles()) if self.card.int8 else graph

    def checks(self) -> list[Frame]:
        if self.data:
            return list(self.data.frames("val"))
        camera, marks = Camera(np.random.default_rng(0)), lay_track(SIMULATED_FRAMES)
        images = (ImageReader(camera.frame(marks, n)[0]) for n in range(SIMULATED_FRAMES))
        return [
            Frame(Sample(Path(), image.size, Detections.of()), [cut_strip(image, self.card.plan)])
            for image in images
        ]

    def run(self, model: RailDetector, check: Frame) -> tuple[Any, ImageResult]:
        outputs = model.engine(check.tiles(self.card.plan)) if check.strips else []
        preds = check.detections(outputs, self.card.plan)
        return outputs, ImageResult(preds, check.sample.target, check.sample.crowds)

    def agreement(self, reference: Pass, other: Pass) -> float:
        alike: list[bool] = []
        for index, (ours, theirs) in enumerate(
            zip(reference.evaluation.frames, other.evaluation.frames, strict=True)
        ):
            # Outputs equal but for rounding can break an untrained network's ties differently.
            are_equal = all(
                np.allclose(a, b, rtol=1e-3, atol=1e-4)
                for pair in zip(reference.outputs[index], other.outputs[index], strict=True)
                for a, b in zip(*pair, strict=True)
            )
            for preds, others in ((ours.preds, theirs.preds), (theirs.preds, ours.preds)):
                alike += list(self._has_twin(preds, others) | are_equal)
        return float(np.mean(alike)) if alike else 1.0

    def _has_twin(self, preds: Detections, others: Detections) -> Array:
        """For each finding, and for the best box anyway: whether a like one is in `others`."""
        is_best = preds.scores == preds.scores.max(initial=0)
        preds = preds[(preds.scores >= self.card.threshold) | is_best]
        same_box = iou(preds.xyxy, others.xyxy) >= SAME_BOX_IOU
        same_label = preds.labels[:, None] == others.labels
        same_score = np.abs(preds.scores[:, None] - others.scores) <= SAME_SCORE
        return np.asarray((same_box & same_label & same_score).any(1))

    def _calibration_tiles(self) -> list[Array]:
        labelled, plan = self.data.labelled, self.card.plan
        samples = labelled.split("train") or labelled.samples
        frames = load_frames(samples[:: 1 + len(samples) // (CALIBRATION_FRAMES + 1)], plan)
        return [tile_batch(tile) for frame in frames for tile in frame.tiles(plan)[:4]]
