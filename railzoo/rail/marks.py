"""Detections on an unfamiliar camera, where every mark is a defect to be looked at."""

from collections.abc import Iterable
from dataclasses import replace

import cv2
import numpy as np

from railzoo.core.detections import Array, Detections
from railzoo.core.masks import DEFECT, window_of
from railzoo.rail.card import ModelCard
from railzoo.rail.familiarity import dismissed_marks
from railzoo.rail.strips import Strip

BLUR_PX, FLOOR_GREY = 0.8, 4
# A mark keeps the network's score if it takes away this share of the light at its darkest, and
# if that is this many times the head's own roughness.
USUAL_DARKNESS, USUAL_CONTRAST = 0.6, 6.0
LEAST_ROUGHNESS = 0.03
WEIGHTS = 0.65, 1.3  # the least and the most, so that the network always has a say


def mark_detections(
    strip: Strip, outputs: Iterable[tuple[Array, Array]], card: ModelCard, min_score: float
) -> Detections:
    """As `Strip.detections`, with the score of dirt added to that of `defect`.

    A mark that the network cannot name would otherwise fall below the threshold of both classes.
    Scores are then weighed by how the mark stands out from its own rail, which holds on any camera.
    """
    marks = [card.classes.index(name) for name in dismissed_marks(card)]
    if not marks or DEFECT not in card.classes:
        return strip.detections(outputs, card.plan, min_score)
    defect = card.classes.index(DEFECT)
    pooled = [(boxes, _pooled(scores, marks, defect)) for boxes, scores in outputs]
    preds = strip.detections(pooled, card.plan, min_score / WEIGHTS[1])
    if not len(preds):
        return preds
    weights = np.where(preds.labels == defect, _weights(strip, preds.xyxy), 1)
    preds = replace(preds, scores=np.minimum(preds.scores * weights, 1).astype(np.float32))
    return preds[preds.scores >= min_score]


def _pooled(scores: Array, marks: list[int], defect: int) -> Array:
    pooled = scores.copy()
    pooled[:, defect] = np.minimum(scores[:, [defect, *marks]].sum(1), 1)
    pooled[:, marks] = 0
    return pooled


def _weights(strip: Strip, xyxy: Array) -> Array:
    """For each box, in frame pixels: above 1 for a dark mark on a clean head."""
    grey = cv2.GaussianBlur(strip.pixels.astype(np.float32), (0, 0), BLUR_PX) + FLOOR_GREY
    darkness = 1 - grey / np.median(grey[::4], axis=0)
    start, stop = strip.head
    inset = (stop - start) // 7
    head = np.abs(darkness[::4, start + inset : stop - inset])
    roughness = 1.48 * np.median(np.median(head, axis=0)) + LEAST_ROUGHNESS
    peaks = np.array([darkness[window_of(box)].max(initial=0) for box in strip.from_frame(xyxy)])
    evidence = (peaks / USUAL_DARKNESS) ** 2 * (peaks / roughness / USUAL_CONTRAST)
    return np.asarray(np.cbrt(evidence).clip(*WEIGHTS))
