"""A segmenter and a classifier, ready for pictures."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from railzoo.bogie.card import PartCard
from railzoo.bogie.triplets import neighbour_masks, triplet
from railzoo.core.boxes import MIN_SCORE
from railzoo.core.detections import Array, Detections
from railzoo.core.instances import parts_of
from railzoo.core.masks import CONDITIONS, OBSTRUCTION, Parts
from railzoo.io.images import ImageReader, ImageSource, scaled
from railzoo.runtime.engines import Graph, start_graph

STRIDE = 32  # pictures are padded to a multiple of it
SEGMENTER = ["picture"], ["classes", "sureness"]  # a bundle's inputs and outputs
CLASSIFIER = ["triplets"], ["names", "conditions"]


@dataclass(frozen=True)
class Verdicts:
    """The classifier's word on each of n parts."""

    names: Array  # (n, 1 + classes) probabilities; the first is that it is no part
    soundness: Array  # (n,) calibrated logits
    faults: Array  # (n, conditions after the first) probabilities, if it is not sound


def padded(image: Array) -> Array:
    """As a segmenter's input."""
    below, right = (-side % STRIDE for side in image.shape[:2])
    below += STRIDE * (len(image) <= STRIDE)
    return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_REPLICATE)[None]


def softmax(logits: Array) -> Array:
    raised = np.exp(logits - logits.max(1, keepdims=True))
    return np.asarray(raised / raised.sum(1, keepdims=True))


def sigmoid(logits: Array | float) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(np.divide(logits, 2)))


def sound_logits(conditions: Array) -> Array:
    return np.asarray(conditions[:, 0] - np.logaddexp.reduce(conditions[:, 1:], 1))


@dataclass(frozen=True)
class PartModel:
    """Made by `railzoo.load`. Its pictures are RGB, `card.spec.width` wide."""

    card: PartCard
    segmenter: Graph
    classifier: Graph | None
    engine_name: str = "torch"
    digest: str = ""

    def predict(self, image: ImageSource) -> Detections:
        """One image's parts in its own pixels, judged with no other view. See `detections`."""
        reader = ImageReader(image)
        pixels = scaled(reader.rgb(), self.card.spec.width)
        parts = self.segment(pixels)[1]
        preds = self.detections(parts, self.judge(pixels, parts, [None, None]))
        return preds.with_boxes(preds.xyxy * reader.size[0] / pixels.shape[1])

    def segment(self, image: Array) -> tuple[Array, Parts]:
        """The class map, and its parts, obstructions aside."""
        height, width = image.shape[:2]
        classes, confidence = (out[0, :height, :width] for out in self.segmenter(padded(image)))
        class_map = np.ascontiguousarray(classes, np.uint8)
        parts = parts_of(class_map, confidence, self.card.spec.shapes)
        return class_map, parts[np.array(self.card.classes)[parts.boxes.labels] != OBSTRUCTION]

    def judge(self, image: Array, parts: Parts, others: Sequence[Parts | None]) -> Verdicts:
        """`others` are the parts of the views before and after. No classifier: all is sound."""
        if not (self.classifier and len(parts)):
            names = np.eye(1 + len(self.card.classes))[1 + parts.boxes.labels]
            return Verdicts(
                names, np.full(len(parts), np.inf), np.zeros((len(parts), len(CONDITIONS) - 1))
            )
        neighbours = neighbour_masks(parts, others, image.shape[1])
        crops = [
            triplet(image, *each)
            for each in zip(parts.boxes.xyxy, parts.masks, neighbours, strict=True)
        ]
        names, conditions = self.classifier(np.stack(crops))
        slope, offset = self.card.calibration
        return Verdicts(
            softmax(names), slope * sound_logits(conditions) + offset, softmax(conditions[:, 1:])
        )

    def detections(self, parts: Parts, verdicts: Verdicts) -> Detections:
        """As a detector would give them: a faulty part is of one more class, `defect`."""
        sound, names = sigmoid(verdicts.soundness)[:, None], verdicts.names[:, 1:]
        scores = np.hstack([names * sound, names.sum(1, keepdims=True) * (1 - sound)])
        scores *= parts.boxes.scores[:, None]
        part, label = np.nonzero(scores >= MIN_SCORE)
        return Detections.of(parts.boxes.xyxy[part], label, scores[part, label])


def bundle_model(card: PartCard, bundle: bytes, name: str) -> PartModel:
    """A bundle is one ONNX file that holds two unconnected graphs."""
    import onnx

    extractor = onnx.utils.Extractor(onnx.load_from_string(bundle))

    def start(ends: tuple[list[str], list[str]]) -> Graph:
        graph = extractor.extract_model(*ends).SerializeToString()
        return start_graph(name, graph, one_shape=ends is SEGMENTER)

    segmenter, classifier = start(SEGMENTER), None
    if card.task == "classification":
        classifier = start(CLASSIFIER)
    # OpenVINO's bindings set themselves up on first use, and deadlock if two threads race to.
    usual = card.spec.width * 9 // 16, card.spec.width, 3
    segmenter(padded(np.zeros(usual, np.uint8)))
    return PartModel(card, segmenter, classifier, name, hashlib.sha256(bundle).hexdigest())
