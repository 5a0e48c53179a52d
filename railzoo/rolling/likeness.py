"""Find the odd one out: a place on a bogie that looks like that place on none of its like."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.core.examination import FrameBox
from railzoo.core.parts import NOT_PARTS
from railzoo.rolling.following import Sighting
from railzoo.rolling.judging import JUDGED_VIEWS, Judged

LENGTH_PX, BORDER_PX = 192, 8  # of a portrait
MIN_PEERS = 4
PATCH_PX = 9
ODD_FROM = 5.0  # times the usual difference at that place
MAX_ODD_SHARE = 0.2  # a bogie that differs in more of its area is of another build


@dataclass(frozen=True)
class Portrait:
    """One view of a bogie, cut to a standard size and facing the standard way."""

    features: Array  # (rows, columns) local contrast; NaN where the bogie is hidden or out of view
    slots: Array  # for each pixel the slot of the part there, or -1
    to_frame: Array  # (2, 3), from its pixels to the frame's
    frame: str | int


@dataclass(frozen=True)
class Oddity:
    strength: float
    slot: int
    boxes: list[FrameBox]


def portraits(judged: Judged, classes: Sequence[str]) -> list[Portrait]:
    fronts = [1 + n for n, name in enumerate(classes) if name in NOT_PARTS]
    return [_portrait(judged, sighting, fronts) for sighting in judged.sightings[:JUDGED_VIEWS]]


def _portrait(judged: Judged, sighting: Sighting, fronts: list[int]) -> Portrait:
    view, fit, unit = sighting.view, sighting.fit, judged.pattern.slots.xyxy
    shape = unit[:, 2:].max(0) - unit[:, :2].min(0)
    inner = np.rint(shape * LENGTH_PX / shape[0])
    low, high = fit.slots.xyxy[:, :2].min(0), fit.slots.xyxy[:, 2:].max(0)
    if judged.pattern.mirrored:
        low[0], high[0] = high[0], low[0]
    zoom = (high - low) / inner
    matrix, size = (
        np.column_stack([np.diag(zoom), low - BORDER_PX * zoom]),
        (inner + 2 * BORDER_PX).astype(int),
    )

    def cut(pixels: Array, how: int, outside: float) -> Array:
        return cv2.warpAffine(
            pixels, matrix, size, flags=how | cv2.WARP_INVERSE_MAP, borderValue=outside
        )

    grey = cv2.blur(cv2.cvtColor(view.picture, cv2.COLOR_RGB2GRAY), (1 + 2 * int(zoom[1] / 2),) * 2)
    logs = np.log(cut(grey, cv2.INTER_LINEAR, grey.mean()) + np.float32(8))
    detail = cv2.GaussianBlur(logs, (0, 0), 0.8) - cv2.GaussianBlur(logs, (0, 0), 4)
    features = np.tanh(detail / (2 * np.abs(detail).mean() + 0.01))
    unseen = np.isin(cut(view.class_map, cv2.INTER_NEAREST, 255), [*fronts, 255]).astype(np.uint8)
    features[cv2.dilate(unseen, np.ones((PATCH_PX, PATCH_PX), np.uint8)) > 0] = np.nan
    owners = np.full(view.class_map.shape, -1, np.int16)
    for slot in np.flatnonzero(fit.members >= 0):
        x0, y0, x1, y1 = view.parts.boxes.xyxy[fit.members[slot]].astype(int)
        owners[y0:y1, x0:x1][view.parts.masks[fit.members[slot]] > 0] = slot
    return Portrait(features, cut(owners, cv2.INTER_NEAREST, -1), matrix * view.zoom, view.name)
