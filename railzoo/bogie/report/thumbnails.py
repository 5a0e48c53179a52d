"""The pictures that a report needs, kept small while the video streams past."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from railzoo.annotations.prelabels import PreLabel
from railzoo.bogie.findings import FrameBox, FrameName
from railzoo.bogie.inspection.judging import Judged
from railzoo.bogie.inspection.tracking import Observation
from railzoo.bogie.inspection.views import SPACING, View
from railzoo.core.detections import Array
from railzoo.core.masks import window_of
from railzoo.io.images import encode

PANORAMA_ROWS = 110
LIT, MAX_GAIN = 200, 3  # the level that highlights are brought up to, and by how much at most
ABOVE_AND_BELOW = 0.3  # of a bogie's height, kept with it


@dataclass(frozen=True)
class BogieView:
    """The rows of a view that show one bogie. All boxes are in the whole view's pixels."""

    frame: FrameName
    fingerprint: str  # of the view's pixels, which tells this pass from others
    zoom: float  # frame pixels per pixel
    jpeg: bytes
    at: tuple[int, int, int, int]  # what the JPEG covers
    extent: Array  # of the bogie's pattern
    slots: Array  # each slot's part, or where it should be
    shown: Array  # the share of each slot's width that lies in the view
    outlines: list[dict[str, Any]]  # of all parts in it: `label`, `slot` or None, xyxy, polygons
    gain: float = 1  # that makes a dark view fit to look at

    def locate(self, box: FrameBox) -> Array:
        """Where a box in this view's frame lies in the view."""
        return np.array(box.view_xyxy or box.xyxy) / self.zoom


@dataclass(frozen=True)
class BogiePictures:
    views: list[BogieView]  # the most central first
    facing: str  # the same for bogies of one type that face the same way


@dataclass
class ThumbnailCache:
    bogies: list[BogiePictures] = field(default_factory=list)
    slits: list[tuple[float, bytes]] = field(default_factory=list)  # by travel, in picture widths
    slit_scale: int = 0  # their pixels to a picture width

    def add_view(self, view: View) -> None:
        """Keep its middle for the panorama, wide enough to meet the next view's."""
        (width, height), travel = view.size, view.travel_px / view.size[0]
        if not self.slits or abs(travel - self.slits[-1][0]) > SPACING[0] / 2:
            size = width * PANORAMA_ROWS // height, PANORAMA_ROWS
            small = cv2.resize(view.image, size, interpolation=cv2.INTER_AREA)
            self.slit_scale, quarter = size[0], size[0] // 4
            self.slits.append((travel, encode(small[:, quarter:-quarter])))

    def add_bogie(self, judged: Judged) -> None:
        facing = _digest(judged.pattern.slots.xyxy)
        self.bogies.append(BogiePictures(list(map(_kept, judged.observations)), facing))


def _kept(observation: Observation) -> BogieView:
    view, fit, parts = observation.view, observation.fit, observation.view.parts
    extent = np.r_[fit.slots.xyxy[:, :2].min(0), fit.slots.xyxy[:, 2:].max(0)]
    margin = ABOVE_AND_BELOW * (extent[3] - extent[1])
    rows = window_of((0, extent[1] - margin, 0, extent[3] + margin))[0]
    band = view.image[rows]
    slots, seen = fit.slots.xyxy.copy(), fit.members >= 0
    slots[seen] = parts.boxes.xyxy[fit.members[seen]]
    slot_of = {member: slot for slot, member in enumerate(fit.members.tolist())}
    outlines = [
        {"label": label, "slot": slot_of.get(n), "xyxy": box, "polygons": _polygons(mask, box)}
        for n, (label, box, mask) in enumerate(
            zip(parts.boxes.labels.tolist(), parts.boxes.xyxy.tolist(), parts.masks, strict=True)
        )
    ]
    at = 0, rows.start, view.size[0], rows.start + len(band)
    fingerprint = _digest(view.image[::4, ::4])
    gain = round(float(np.clip(LIT / (np.percentile(band[::8, ::8], 99) + 1), 1, MAX_GAIN)), 1)
    return BogieView(
        view.name,
        fingerprint,
        view.zoom,
        encode(band),
        at,
        extent,
        slots,
        fit.shown,
        outlines,
        gain,
    )


def _polygons(mask: Array, xyxy: list[float]) -> list[Array]:
    return [(each + xyxy[:2]).astype(np.float32) for each in PreLabel.from_mask("", mask).polygons]


def _digest(array: Array) -> str:
    return hashlib.sha256(array.tobytes()).hexdigest()[:16]
