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
# A mark keeps the network's score if it takes away this share of the light at its darkest, that
# is this many times the roughness around it, and it is this share of the head across.
USUAL_DARKNESS, USUAL_CONTRAST, USUAL_SIZE = 0.6, 6.0, 0.12
SIZES = 0.08, 0.3  # beyond which size counts no further
AROUND_PX = 40, 4  # along and across the rail
LEAST_ROUGHNESS = 0.03
WEIGHTS = 0.7, 1.3  # the least and the most, so that the network always has a say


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
    weights = np.where(preds.labels == defect, _weights(strip, preds.xyxy, card), 1)
    preds = replace(preds, scores=np.minimum(preds.scores * weights, 1).astype(np.float32))
    return preds[preds.scores >= min_score]


def _pooled(scores: Array, marks: list[int], defect: int) -> Array:
    pooled = scores.copy()
    pooled[:, defect] = np.minimum(scores[:, [defect, *marks]].sum(1), 1)
    pooled[:, marks] = 0
    return pooled


def _weights(strip: Strip, xyxy: Array, card: ModelCard) -> Array:
    """For each box, in frame pixels: above 1 for a dark mark on a clean stretch of head.

    A large box holds some dark pixel by chance, so it must be darker to weigh the same.
    """
    grey = cv2.GaussianBlur(strip.pixels.astype(np.float32), (0, 0), BLUR_PX) + FLOOR_GREY
    darkness = 1 - grey / np.median(grey[::4], axis=0)
    weights = []
    for box in strip.from_frame(xyxy):
        mark = darkness[window_of(box)]
        around = darkness[window_of(box + np.outer([-1, 1], AROUND_PX[::-1]).ravel())]
        peak = mark.max(initial=0)
        roughness = 1.48 * np.median(np.abs(around)) + LEAST_ROUGHNESS if peak else 1
        evidence = (peak / USUAL_DARKNESS) ** 2 * (peak / roughness / USUAL_CONTRAST)
        size = np.clip(np.sqrt(mark.size) / card.plan.head_width, *SIZES)
        weights.append(np.cbrt(evidence) * (USUAL_SIZE / size) ** 0.25)
    return np.clip(weights, *WEIGHTS)
