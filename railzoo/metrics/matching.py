"""Match one frame's detections to its true boxes, as COCO does."""

from typing import Literal

import numpy as np
import torch
from torchvision.ops import complete_box_iou

from railzoo.core.assignment import greedy_pairs
from railzoo.core.boxes import areas, intersections, iou
from railzoo.core.detections import Array, Detections

Rule = Literal["iou", "ciou"]
MAX_PER_CLASS = 100
FALSE_ALARM, IGNORED = -1, -2


def best_first(preds: Detections) -> Detections:
    """In order of score, with no more of a class than COCO counts."""
    preds = preds[np.argsort(-preds.scores, kind="stable")]
    rank = np.zeros(len(preds), int)
    for label in np.unique(preds.labels):
        rank[preds.labels == label] = 1 + np.arange(np.count_nonzero(preds.labels == label))
    return preds[rank <= MAX_PER_CLASS]


def match(
    preds: Detections, target: Detections, crowds: Detections, levels: Array, rule: Rule = "iou"
) -> Array:
    """For each detection, best first, and each overlap level: the index of its true box.

    Or `FALSE_ALARM`, or `IGNORED` for one that lies in a crowd of its class.
    """
    if rule == "ciou":
        overlap = complete_box_iou(torch.tensor(preds.xyxy), torch.tensor(target.xyxy)).numpy()
    else:
        overlap = iou(preds.xyxy.astype(float), target.xyxy.astype(float))
    overlap = np.where(preds.labels[:, None] == target.labels, overlap, -np.inf)
    inside = intersections(preds.xyxy, crowds.xyxy) / np.maximum(areas(preds.xyxy), 1e-9)[:, None]
    inside = (inside * (preds.labels[:, None] == crowds.labels)).max(1, initial=0)
    result = np.where(inside[:, None] >= levels, IGNORED, FALSE_ALARM)
    pairs = np.argwhere(overlap >= levels.min())
    pairs = pairs[np.lexsort((-overlap[*pairs.T], pairs[:, 0]))]  # each one's best overlap first
    for column, level in enumerate(levels if len(pairs) else ()):
        for index, partner in greedy_pairs(pairs[overlap[*pairs.T] >= level]):
            result[index, column] = partner
    return result
