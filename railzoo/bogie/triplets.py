"""What the classifier sees of a part: its neighbourhood, and its mask in three views."""

from collections.abc import Sequence

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.core.instances import link
from railzoo.core.masks import Parts

SIDE = 64


def neighbour_masks(parts: Parts, others: Sequence[Parts | None], width: int) -> list[list[Array]]:
    """Each part's mask in the views before and after. Its own, where they do not show it whole."""
    columns = []
    for other in others:
        masks = list(parts.masks)
        if other:
            whole = other.whole_in((0, width))
            for own, theirs in enumerate(link(parts.boxes, other.boxes)):
                if theirs >= 0 and whole[theirs]:
                    masks[own] = other.masks[theirs]
        columns.append(masks)
    return [list(row) for row in zip(*columns, strict=True)]


def triplet(image: Array, box: Array, mask: Array, neighbours: Sequence[Array]) -> Array:
    """(6, SIDE, SIDE), uint8: red, green, blue, then the previous, current and next mask."""
    sides = box[2:] - box[:2]
    width, height = (1.2 * sides + 0.25 * np.sqrt(sides.prod()) + 10).astype(int).tolist()
    middle = (box[:2] + box[2:]) / 2 - 0.5
    how = cv2.INTER_AREA if max(width, height) > 2 * SIDE else cv2.INTER_LINEAR

    def cut(pixels: Array, centre: Sequence[float]) -> Array:
        around = cv2.getRectSubPix(pixels, (width, height), centre)
        return cv2.resize(around, (SIDE, SIDE), interpolation=how)

    def centred(shown: Array) -> Array:
        padded = cv2.copyMakeBorder(shown * np.uint8(255), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
        return cut(padded, ((padded.shape[1] - 1) / 2, (padded.shape[0] - 1) / 2))

    layers = np.empty((6, SIDE, SIDE), np.uint8)
    layers[:3], layers[3:] = cut(image, middle.tolist()).transpose(2, 0, 1), centred(mask)
    for layer, other in zip((3, 5), neighbours, strict=True):
        if other is not mask:
            layers[layer] = centred(other)
    return layers
