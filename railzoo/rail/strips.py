"""The one path between a frame and a network, for training, validation and inspection."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from railzoo.core.boxes import MIN_SCORE, areas, clip, cross_class_soft_nms, nms, transposed
from railzoo.core.card import StripPlan
from railzoo.core.detections import Array, Detections
from railzoo.core.errors import NotInspectable
from railzoo.io.images import ImageReader
from railzoo.rail.localisation import Rail, find_rail, lies_sideways
from railzoo.rail.quality import Stretch, blind_stretches, require_exposed
from railzoo.rail.tiles import cut_tiles, join_tiles

MAX_ZOOM = 4
MIN_KEPT = 0.5  # of a box's area
OFF_THE_RAIL = "pictures with boxes off the rail, which would be lost"


@dataclass(frozen=True)
class Strip:
    """The rail of one frame, upright and at the network's scale."""

    pixels: Array  # (length, width), uint8
    left: int  # its first column in the upright, scaled frame
    zoom: tuple[float, float]  # strip pixels per frame pixel, across and along
    rail: Rail
    frame_size: tuple[int, int]

    def tiles(self, plan: StripPlan) -> list[Array]:
        return cut_tiles(self.pixels, plan.tile_length)

    def detections(
        self, outputs: Iterable[tuple[Array, Array]], plan: StripPlan, min_score: float = MIN_SCORE
    ) -> Detections:
        """The network's boxes and scores for each tile, as final boxes in frame pixels."""
        raw = list(outputs)
        # A weak piece on one tile may belong to a strong one on the next.
        floor = min_score if len(raw) == 1 else min(min_score, MIN_SCORE)
        per_tile = [cross_class_soft_nms(nms(boxes, scores, floor)) for boxes, scores in raw]
        found = join_tiles(per_tile, len(self.pixels), plan.tile_length)
        if not len(found):
            return found
        real = (found.centres[:, 1] < len(self.pixels)) | (
            found.xyxy[:, 1] < len(self.pixels) - found.sizes[:, 1] / 4
        )  # not in the padding
        found = found.with_boxes(clip(self.to_frame(found.xyxy), self.frame_size))
        return found[real & (found.scores >= min_score) & (found.sizes > 0).all(1)]

    def to_frame(self, xyxy: Array) -> Array:
        upright = (xyxy + np.array([self.left, 0] * 2)) / np.array(self.zoom * 2)
        return transposed(upright) if self.rail.sideways else upright

    def from_frame(self, xyxy: Array) -> Array:
        upright = transposed(xyxy) if self.rail.sideways else xyxy
        return np.asarray(upright * np.array(self.zoom * 2) - np.array([self.left, 0] * 2))

    def loses(self, xyxy: Array) -> int:
        """How many of these boxes, in frame pixels, lie mostly beside it."""
        boxes = self.from_frame(xyxy)
        return int((areas(clip(boxes, self.pixels.shape[::-1])) < MIN_KEPT * areas(boxes)).sum())

    @property
    def extent(self) -> tuple[int, int]:
        """The frame's size across and along the rail."""
        return across_and_along(self.frame_size, self.rail)

    @property
    def head(self) -> tuple[int, int]:
        """The columns of `pixels` between which the head lies."""
        start, stop = (
            max(0, round(edge * self.extent[0] * self.zoom[0]) - self.left)
            for edge in (self.rail.start, self.rail.stop)
        )
        return start, stop

    def blind_stretches(self) -> list[Stretch]:
        """Stretches that show nothing, in frame pixels along the rail."""
        start, stop = self.head
        inset = (stop - start) // 8  # the found edges are a little outside the head
        return [
            Stretch(cause, round(a / self.zoom[1]), round(b / self.zoom[1]))
            for cause, a, b in blind_stretches(self.pixels[:, start + inset : stop - inset])
        ]


def across_and_along(size: tuple[int, int], rail: Rail) -> tuple[int, int]:
    return (size[1], size[0]) if rail.sideways else size


def shrink_for(scale: float) -> int:
    """The largest factor that a JPEG decoder can shrink by without going below `scale`."""
    return next(factor for factor in (8, 4, 2, 1) if factor * scale <= 1 or factor == 1)


def cut_strips(
    image: ImageReader, plan: StripPlan, margin: int = 0, head_px: float | None = None
) -> list[Strip]:
    """A strip for each rail in the frame, in their order across it."""
    return [cut_strip(image, plan, margin, head_px)]


def cut_strip(
    image: ImageReader, plan: StripPlan, margin: int = 0, head_px: float | None = None
) -> Strip:
    """Find the rail and cut it out, with `margin` more columns on each side than a tile has.

    `head_px` is the head's width in this picture, if the user knows it.
    """
    same_camera = plan.frame_width_px in image.size
    shrink = shrink_for(plan.scale if same_camera else 512 / min(image.size))
    grey = image.grey(shrink)
    require_exposed(grey)
    if plan.find_rail:
        rail = find_rail(grey, image.size)
    else:
        rail = Rail(0.0, 1.0, lies_sideways(image.size) and not plan.upright_only)

    across, _ = across_and_along(image.size, rail)
    scale, measured = plan.scale, (rail.stop - rail.start) * across
    # Worn heads measure unevenly, so only another camera's are made as wide as in training.
    if head_px or across != plan.frame_width_px or measured * scale > plan.tile_width:
        scale *= plan.rail_width_px / (head_px or measured)
        if scale > MAX_ZOOM * max(plan.scale, 1):
            raise NotInspectable("too small", f"the rail is only {measured:.0f} px wide")
        if shrink_for(scale) != shrink:
            shrink = shrink_for(scale)
            grey = image.grey(shrink)
    if rail.sideways:
        grey = cv2.transpose(grey)
    height, width = grey.shape
    if scale * shrink != 1:
        size = max(1, round(width * scale * shrink)), max(1, round(height * scale * shrink))
        grey = cv2.resize(
            grey, size, interpolation=cv2.INTER_AREA if size[0] < width else cv2.INTER_LINEAR
        )
    zoom = grey.shape[1] / width / shrink, grey.shape[0] / height / shrink

    columns = plan.tile_width + 2 * margin
    left = round(rail.centre * grey.shape[1] - columns / 2)
    pixels = np.zeros((len(grey), columns), np.uint8)
    seen = grey[:, max(left, 0) : left + columns]
    pixels[:, max(-left, 0) : max(-left, 0) + seen.shape[1]] = seen
    return Strip(pixels, left, zoom, rail, image.size)
