"""Trace heads with a small network: slanted, bent or in perspective, and on any track bed."""

import threading
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.rail.edges import fit_rail, sharpened
from railzoo.rail.geometry import Rail
from railzoo.runtime.engines import Graph, start_graph

WEIGHTS = Path(__file__).parents[1] / "weights/rail-localiser.onnx"
THUMBNAIL_ROWS, ROWS, COLUMNS = 128, 16, 160  # the network's input and output; columns of both
MIN_ROWS = 9  # that show a head
# The mean along a rail of the best chance in each row: of a frame's first head, and of a second.
MIN_CONFIDENCE, MIN_SECOND_CONFIDENCE = 0.9, 0.8
MIN_GREY = 12  # of a head or its bed; in a dimmer frame, streaks of lamplight pass for heads
MAX_UNLIKE = 2  # the ratio of two heads' widths, and of the roots of their grey levels

_starting = threading.Lock()


class _Head(NamedTuple):
    rail: Rail
    confidence: float
    level: float  # its median grey


def thumbnail(grey: Array) -> Array:
    return cv2.resize(grey, (COLUMNS, THUMBNAIL_ROWS), interpolation=cv2.INTER_AREA)


@cache
def _localiser() -> Graph:
    graph = start_graph("openvino-f32", WEIGHTS.read_bytes())
    graph(np.zeros((1, 1, THUMBNAIL_ROWS, COLUMNS), np.uint8))  # threads must not race to be first
    return graph


def trace_rails(grey: Array) -> tuple[list[Rail], float]:
    """The heads that run down `grey`, from left to right, and the best's confidence."""
    with _starting:
        localiser = _localiser()
    small = thumbnail(grey)
    chances = localiser(small[None, None])[0][0]
    # A narrow, slanted head moves by more than its own width from one row to the next.
    count, owners = cv2.connectedComponents(
        cv2.dilate((chances > 0.5).astype(np.uint8), np.ones((3, 5), np.uint8))
    )
    rows = small[THUMBNAIL_ROWS // ROWS // 2 :: THUMBNAIL_ROWS // ROWS]
    heads = []
    for owner in range(1, count):
        own = chances * (owners == owner)
        if fit := _fit(own):
            heads.append(_Head(*fit, level=float(np.median(rows[own > 0.5])) + 1))
    heads = [head for head in heads if max(head.level, rows.mean()) >= MIN_GREY]
    if not any(head.confidence >= MIN_CONFIDENCE for head in heads):
        return [], 0.0
    first, *others = sorted(heads, key=lambda head: -head.confidence)
    rails = [sharpened(head.rail, grey) for head in (first, *others) if _alike(first, head)]
    return sorted(rails, key=lambda rail: rail.centre), first.confidence


def _alike(a: _Head, b: _Head) -> bool:
    """Whether two heads could be those of one track."""
    ratios = np.array([a.rail.width / b.rail.width, np.sqrt(a.level / b.level)])
    return bool(np.maximum(ratios, 1 / ratios).max() <= MAX_UNLIKE)


def _fit(chances: Array) -> tuple[Rail, float] | None:
    """Smooth edges through one head's chances (ROWS, COLUMNS), and its confidence."""
    peaks = chances.max(1)
    shown = peaks > 0.5
    if shown.sum() < MIN_ROWS or peaks.mean() < MIN_SECOND_CONFIDENCE:
        return None
    t = (np.flatnonzero(shown) + 0.5) / ROWS - 0.5
    cover = np.clip(2 * chances[shown] - 0.5, 0, 1)
    widths = cover.sum(1) / COLUMNS
    centres = cover @ (np.arange(COLUMNS) + 0.5) / cover.sum(1) / COLUMNS
    return fit_rail(t, centres, widths), float(peaks.mean())
