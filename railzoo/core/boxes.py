"""Box arithmetic on `xyxy` arrays."""

import numpy as np

from railzoo.core.detections import Array, Detections

MIN_SCORE = 0.01  # below this a candidate changes no metric
MAX_CANDIDATES = 600  # per tile
SAME_THING_IOU = 0.35  # marks on a rail do not stand in front of each other, so this is low
VOTE_IOU, TWIN_IOU = 0.7, 0.6


def areas(xyxy: Array) -> Array:
    sides = xyxy[..., 2:] - xyxy[..., :2]
    return np.asarray(sides[..., 0] * sides[..., 1])


def intersections(a: Array, b: Array) -> Array:
    """Shared area of each box of `a` with each of `b`, (len(a), len(b))."""
    width = np.minimum(a[:, None, 2], b[:, 2]) - np.maximum(a[:, None, 0], b[:, 0])
    height = np.minimum(a[:, None, 3], b[:, 3]) - np.maximum(a[:, None, 1], b[:, 1])
    return np.asarray(np.maximum(width, 0) * np.maximum(height, 0))


def iou(a: Array, b: Array) -> Array:
    shared = intersections(a, b)
    return np.asarray(shared / np.maximum(areas(a)[:, None] + areas(b) - shared, 1e-9))


def clip(xyxy: Array, size: tuple[float, float]) -> Array:
    return np.asarray(np.minimum(np.maximum(xyxy, 0), np.array(size * 2, np.float32)))


def from_centres(cxcywh: Array) -> Array:
    return np.hstack([cxcywh[:, :2] - cxcywh[:, 2:] / 2, cxcywh[:, :2] + cxcywh[:, 2:] / 2])


def to_centres(xyxy: Array) -> Array:
    return np.hstack([(xyxy[:, :2] + xyxy[:, 2:]) / 2, xyxy[:, 2:] - xyxy[:, :2]])


def transposed(xyxy: Array) -> Array:
    return xyxy[:, [1, 0, 3, 2]]


def nms(
    boxes: Array, scores: Array, min_score: float = MIN_SCORE, max_iou: float = SAME_THING_IOU
) -> Detections:
    """Non-maximum suppression by class of `boxes` (k, 4) with `scores` (k, classes).

    Each kept box is the score-weighted mean of the candidates that agree with it. Those down to
    `MIN_SCORE` vote whatever `min_score` is, so a threshold never moves a box.
    """
    flat = scores.ravel()
    found = np.flatnonzero(flat >= min(MIN_SCORE, min_score))
    found = found[np.argsort(-flat[found], kind="stable")[:MAX_CANDIDATES]]
    values = flat[found]
    leaders = int(np.count_nonzero(values >= min_score))
    if not leaders:
        return Detections.of()
    cells, labels = np.divmod(found, scores.shape[1])
    xyxy = boxes[cells]
    overlap = iou(xyxy[:leaders], xyxy) * (labels[:leaders, None] == labels)
    np.fill_diagonal(overlap, 1)
    beaten = np.zeros(len(found), bool)
    keep = []
    for index in range(leaders):
        if not beaten[index]:
            keep.append(index)
            beaten |= overlap[index] > max_iou
    votes = (overlap[keep] > max(VOTE_IOU, min(max_iou, 0.999))) * np.maximum(values, 1e-6)
    return Detections(votes @ xyxy / votes.sum(1, keepdims=True), labels[keep], values[keep])


def cross_class_soft_nms(found: Detections) -> Detections:
    """One mark has one name: halve the score of a box that a surer one of any class covers."""
    surer = found.scores[:, None] < found.scores
    twin = ((iou(found.xyxy, found.xyxy) > TWIN_IOU) & surer).any(1)
    return Detections(found.xyxy, found.labels, np.where(twin, found.scores / 2, found.scores))


def clusters(boxes: Detections) -> list[Array]:
    """Indices of the parts of each bogie, from left to right: those that overlap in a chain."""
    order = np.argsort(boxes.xyxy[:, 0], kind="stable")
    reach = np.maximum.accumulate(boxes.xyxy[order, 2])
    breaks = boxes.xyxy[order[1:], 0] > reach[:-1] + 0.1 * boxes.sizes[:, 1].max(initial=0)
    return np.split(order, 1 + np.flatnonzero(breaks)) if len(order) else []
