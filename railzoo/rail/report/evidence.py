"""Small pictures of findings, cut from their frames."""

from base64 import b64encode
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.core.errors import NotInspectable
from railzoo.core.parallel import on_all_cores
from railzoo.io.images import ImageReader, encode
from railzoo.rail.findings import Box, Finding, Inspection
from railzoo.rail.strips import shrink_for

CROP_PX = 160
CONTEXT = 1.3  # a crop is this much larger than its box, or than the head
MAX_PIECES = 3

Crop = tuple[str, list[float]]  # a JPEG in base 64, and the box's x, y, width and height in %


def evidence(inspection: Inspection, frames: Path) -> Iterator[list[Crop]]:
    """For each finding in turn, a crop from each of its first few frames that can still be read."""
    head = inspection.coverage.head_width_px or CROP_PX

    @lru_cache(4)
    def grey(name: str, shrink: int) -> Array:
        return ImageReader(frames / name).grey(shrink)

    def crop(box: Box) -> list[Crop]:
        x0, y0, x1, y1 = box.xyxy
        side = CONTEXT * max(head, x1 - x0, y1 - y0)
        shrink = shrink_for(0.6 * CROP_PX / side)
        try:
            return [_cut(grey(box.frame, shrink), np.array(box.xyxy) / shrink, side / shrink)]
        except NotInspectable:
            return []

    def crops(finding: Finding) -> list[Crop]:
        return [piece for box in finding.boxes[:MAX_PIECES] for piece in crop(box)]

    return on_all_cores(crops, inspection.findings)


def _cut(grey: Array, xyxy: Array, side: float) -> Crop:
    frame = np.array(grey.shape[::-1])
    size = np.minimum(int(np.ceil(side)), frame)
    corner = np.clip((xyxy[:2] + xyxy[2:] - size) / 2, 0, frame - size).astype(int)
    pixels = grey[corner[1] : corner[1] + size[1], corner[0] : corner[0] + size[0]]
    if size.max() > CROP_PX:
        shown = np.maximum(size * CROP_PX // size.max(), 1)
        pixels = cv2.resize(pixels, shown.tolist(), interpolation=cv2.INTER_AREA)
    # Line-scan frames are often dark; this curve lets the eye see what the network does.
    curve = 255 * (np.arange(256) / max(int(pixels.max()), 1)) ** 0.7
    image = encode(cv2.LUT(pixels, curve.clip(0, 255).astype(np.uint8)), quality=75)
    place = 100 * np.r_[xyxy[:2] - corner, xyxy[2:] - xyxy[:2]] / np.tile(size, 2)
    return b64encode(image).decode(), place.round(1).tolist()
