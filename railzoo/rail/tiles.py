"""Cut a long strip into overlapping tiles, and join what was found on them."""

from collections.abc import Sequence

import cv2
import numpy as np

from railzoo.core.assignment import greedy_pairs
from railzoo.core.boxes import iou
from railzoo.core.detections import Array, Detections

MIN_OVERLAP = 1 / 8  # of a tile
MAX_PLAIN_END = 1 / 32  # of a tile, that is filled with each column's mean
SEAM_IOU = 0.3


def tile_starts(length: int, tile_length: int) -> list[int]:
    if length <= tile_length:
        return [0]
    steps = int(np.ceil((length - tile_length) / (tile_length * (1 - MIN_OVERLAP))))
    return [round(step * (length - tile_length) / steps) for step in range(steps + 1)]


def cut_tiles(strip: Array, tile_length: int) -> list[Array]:
    """A short strip goes on mirrored. Beside featureless rail, any speck passes for a defect."""
    missing = tile_length - len(strip)
    if missing > MAX_PLAIN_END * tile_length:
        strip = cv2.copyMakeBorder(strip, 0, missing, 0, 0, cv2.BORDER_REFLECT)
    elif missing > 0:
        strip = np.vstack([strip, cv2.reduce(strip, 0, cv2.REDUCE_AVG).repeat(missing, 0)])
    return [strip[start : start + tile_length] for start in tile_starts(len(strip), tile_length)]


def join_tiles(found: Sequence[Detections], length: int, tile_length: int) -> Detections:
    """Boxes of each tile as boxes of the strip, with one box for what crosses a seam."""
    starts = tile_starts(length, tile_length)
    finished, above = [], found[0]
    for previous, start, tile in zip(starts, starts[1:], found[1:], strict=False):
        below = tile.with_boxes(tile.xyxy + np.array([0, start, 0, start]))
        above, below = _join_seam(above, below, start, previous + tile_length)
        reaches_on = above.xyxy[:, 3] > start
        finished.append(above[~reaches_on])
        above = Detections.join([above[reaches_on], below])
    return Detections.join([*finished, above])


def _join_seam(
    above: Detections, below: Detections, top: int, bottom: int
) -> tuple[Detections, Detections]:
    """Pair boxes by what both tiles saw of them, rows `top` to `bottom`."""
    low, high = [-np.inf, top] * 2, [np.inf, bottom] * 2
    overlap = iou(above.xyxy.clip(low, high), below.xyxy.clip(low, high))
    overlap *= above.labels[:, None] == below.labels
    pairs = np.argwhere(overlap > SEAM_IOU)
    strength = above.scores[pairs[:, 0]] * below.scores[pairs[:, 1]]
    xyxy, scores = below.xyxy.copy(), below.scores.copy()
    used_above, used_below = np.zeros(len(above), bool), np.zeros(len(below), bool)
    for a, b in greedy_pairs(pairs, -strength):
        used_above[a] = used_below[b] = True
        xyxy[b, :2] = np.minimum(above.xyxy[a, :2], xyxy[b, :2])
        xyxy[b, 2:] = np.maximum(above.xyxy[a, 2:], xyxy[b, 2:])
        scores[b] = max(above.scores[a], scores[b])
    # An unpaired box that lies wholly at a tile's edge was seen better by the other tile.
    margin = (bottom - top) / 4
    keep_above = ~used_above & (above.xyxy[:, 1] < bottom - margin)
    keep_below = used_below | (below.xyxy[:, 3] > top + margin)
    return above[keep_above], Detections(xyxy, below.labels, scores)[keep_below]
