"""The pictures that a report needs, kept small while the video streams past."""

from dataclasses import dataclass, field

import cv2
import numpy as np
import simplejpeg

from railzoo.bogie.findings import FrameName
from railzoo.bogie.inspection.judging import Judged
from railzoo.bogie.inspection.views import SPACING, View
from railzoo.core.detections import Array
from railzoo.core.masks import window_of
from railzoo.io.images import encode

PANORAMA_ROWS = 110


@dataclass(frozen=True)
class Kept:
    jpeg: bytes
    zoom: float = 1  # frame pixels per pixel
    top: int = 0

    @property
    def pixels(self) -> Array:
        return np.asarray(simplejpeg.decode_jpeg(self.jpeg, "RGB"))


@dataclass
class ThumbnailCache:
    bands: dict[FrameName, Kept] = field(default_factory=dict)  # the rows that show a bogie
    slits: list[tuple[float, Kept]] = field(default_factory=list)  # by travel, in picture widths
    slit_scale: int = 0  # their pixels to a picture width

    def add_view(self, view: View) -> None:
        """The middle of it, wide enough to meet the next view's."""
        (width, height), travel = view.size, view.travel_px / view.size[0]
        if not self.slits or abs(travel - self.slits[-1][0]) > SPACING[0] / 2:
            small = cv2.resize(
                view.image,
                (width * PANORAMA_ROWS // height, PANORAMA_ROWS),
                interpolation=cv2.INTER_AREA,
            )
            self.slit_scale, quarter = small.shape[1], small.shape[1] // 4
            self.slits.append((travel, Kept(encode(small[:, quarter:-quarter]))))

    def add_bogie(self, judged: Judged) -> None:
        for observation in judged.observations:
            view, xyxy = observation.view, observation.fit.slots.xyxy
            top, bottom = xyxy[:, 1].min(), xyxy[:, 3].max()
            rows = window_of((0, top - 0.3 * (bottom - top), 0, bottom + 0.3 * (bottom - top)))[0]
            if view.name in self.bands:  # it shows a second bogie
                rows = slice(0, None)
            self.bands[view.name] = Kept(encode(view.image[rows]), view.zoom, rows.start)
