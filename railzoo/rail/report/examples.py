"""A stretch of a strip with its boxes, for the sample plots."""

import numpy as np

from railzoo.core.detections import Detections
from railzoo.rail.strips import Strip
from railzoo.report.plots import EXAMPLE_ASPECT, Example


def strip_example(name: str, strip: Strip, target: Detections, found: Detections) -> Example:
    """Of a long strip, a stretch from just before its first box."""
    length = min(len(strip.pixels), EXAMPLE_ASPECT * strip.pixels.shape[1])
    first = strip.from_frame(target.xyxy)[:, 1].min(initial=len(strip.pixels))
    top = int(np.clip(first - length / 4, 0, len(strip.pixels) - length))
    target, found = (
        b.with_boxes(strip.from_frame(b.xyxy) - (0, top, 0, top)) for b in (target, found)
    )
    lit = np.sqrt(strip.pixels[top : top + length], dtype=np.float32)
    return Example(name, (lit * 255 / max(lit.max(), 1)).astype(np.uint8), target, found)
