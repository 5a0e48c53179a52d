"""The whole train as one long picture."""

from collections.abc import Iterator

import numpy as np
import simplejpeg

from railzoo.bogie.report.thumbnails import PANORAMA_ROWS, ThumbnailCache
from railzoo.core.detections import Array

TILE_WIDTH = 2000
SLIT_HALF_WIDTH = 0.25  # in picture widths


class Panorama:
    """The slits side by side. Columns count from the train's front, whichever way it moved."""

    def __init__(self, thumbnails: ThumbnailCache, direction: str) -> None:
        self.way, self.scale = 1 if direction == "right" else -1, thumbnails.slit_scale
        self.slits = sorted((self.way * travel, jpeg) for travel, jpeg in thumbnails.slits)
        self.start = self.slits[0][0] - SLIT_HALF_WIDTH
        self.width = self.column(self.slits[-1][0] + SLIT_HALF_WIDTH)

    def column(self, along: float) -> int:
        """Of what was in the middle when the train had moved by `along` picture widths."""
        return int((along - self.start) * self.scale)

    def tiles(self) -> Iterator[Array]:
        """RGB pieces of it as the camera saw them, the front first."""
        middles = np.array([self.column(along) for along, _ in self.slits])
        borders = (middles[1:] + middles[:-1]) / 2
        for left in range(0, self.width, TILE_WIDTH):
            columns = np.arange(left, min(left + TILE_WIDTH, self.width))
            owners = np.searchsorted(borders, columns)
            tile = np.empty((PANORAMA_ROWS, len(columns), 3), np.uint8)
            for owner in np.unique(owners):
                slit = simplejpeg.decode_jpeg(self.slits[owner][1], "RGB")[:, :: -self.way]
                own = columns[owners == owner]
                source = own - middles[owner] + slit.shape[1] // 2
                tile[:, own - left] = slit[:, source.clip(0, slit.shape[1] - 1)]
            yield np.ascontiguousarray(tile[:, :: -self.way])
