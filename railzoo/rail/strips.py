"""The one path between a frame and a network, for training, validation and inspection."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import cv2
import numpy as np

from railzoo.core.boxes import MIN_SCORE, areas, clip, cross_class_soft_nms, nms, transposed
from railzoo.core.card import StripPlan
from railzoo.core.detections import Array, Detections
from railzoo.core.errors import NotInspectable
from railzoo.io.images import ImageReader
from railzoo.rail.geometry import Rail, Straightening, across_and_along, lies_sideways
from railzoo.rail.localisation import find_rails
from railzoo.rail.quality import require_exposed
from railzoo.rail.tiles import cut_tiles, join_tiles

MAX_ZOOM = 4
SEARCH_PX = 448  # the shorter side at which another camera's frames are searched for rails
# A head's width as a share of the usual one: the least on the training camera, whose worn heads
# measure unevenly, and the range within which another camera's is not scaled.
WORN_WIDTH, LIKE_WIDTHS = 0.3, (0.75, 1.3)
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
    rgb: Array | None = None  # (length, width, 3), for a model that sees colour

    @property
    def network_pixels(self) -> Array:
        return self.pixels if self.rgb is None else self.rgb

    def tiles(self, plan: StripPlan) -> list[Array]:
        return cut_tiles(self.network_pixels, plan.tile_length)

    def detections(
        self, outputs: Iterable[tuple[Array, Array]], plan: StripPlan, min_score: float = MIN_SCORE
    ) -> Detections:
        """The network's boxes and scores for each tile, as final boxes in frame pixels."""
        raw = list(outputs)
        # A weak piece on one tile may belong to a strong one on the next.
        floor = min_score if len(raw) == 1 else min(min_score, MIN_SCORE)
        per_tile = [
            cross_class_soft_nms(nms(boxes, scores, floor, plan.nms_iou)) for boxes, scores in raw
        ]
        found = join_tiles(per_tile, len(self.pixels), plan.tile_length)
        if not len(found):
            return found
        real = (found.centres[:, 1] < len(self.pixels)) | (
            found.xyxy[:, 1] < len(self.pixels) - found.sizes[:, 1] / 4
        )  # not in the padding
        if plan.head_only:
            start, stop = self.head
            real &= on_head(found.xyxy, (start + stop) / 2, max(stop - start, plan.head_width))
        found = found.with_boxes(clip(self.to_frame(found.xyxy), self.frame_size))
        return found[real & (found.scores >= min_score) & (found.sizes > 0).all(1)]

    def to_frame(self, xyxy: Array) -> Array:
        upright = xyxy + np.array([self.left, 0] * 2)
        if not self.rail.straight:
            upright = self._straightening.boxes_to_frame(upright)
        upright = upright / np.array(self.zoom * 2)
        return transposed(upright) if self.rail.sideways else upright

    def from_frame(self, xyxy: Array) -> Array:
        upright = (transposed(xyxy) if self.rail.sideways else xyxy) * np.array(self.zoom * 2)
        if not self.rail.straight:
            upright = self._straightening.boxes_from_frame(upright)
        return np.asarray(upright - np.array([self.left, 0] * 2))

    @property
    def _straightening(self) -> Straightening:
        return Straightening(self.rail, *np.multiply(self.extent, self.zoom))

    def loses(self, xyxy: Array) -> int:
        """How many of these boxes, in frame pixels, lie mostly beside it."""
        boxes = self.from_frame(xyxy)
        return int((areas(clip(boxes, self.pixels.shape[::-1])) < MIN_KEPT * areas(boxes)).sum())

    @property
    def extent(self) -> tuple[int, int]:
        """The frame's size across and along the rail."""
        return across_and_along(self.frame_size, self.rail)

    @cached_property
    def head(self) -> tuple[int, int]:
        """The columns of `pixels` between which the head lies."""
        start, stop = (
            max(0, round(edge * self.extent[0] * self.zoom[0]) - self.left)
            for edge in (self.rail.start, self.rail.stop)
        )
        return start, stop


def on_head(xyxy: Array, centre: float | Array, width: float | Array) -> Array:
    """Which upright boxes lie mostly on a head of that `centre` and `width`, or cross it."""
    shared = np.minimum(xyxy[:, 2], centre + width / 2) - np.maximum(xyxy[:, 0], centre - width / 2)
    return np.asarray(shared >= MIN_KEPT * np.minimum(xyxy[:, 2] - xyxy[:, 0], width))


def shrink_for(scale: float) -> int:
    """The largest factor that a JPEG decoder can shrink by without going below `scale`."""
    return next(factor for factor in (8, 4, 2, 1) if factor * scale <= 1 or factor == 1)


def search_shrink(size: tuple[int, int]) -> int:
    """How much an image of unknown scale is shrunk to be searched for rails."""
    return shrink_for(SEARCH_PX / min(size))


def cut_strips(
    image: ImageReader, plan: StripPlan, margin: int = 0, head_px: float | None = None
) -> list[Strip]:
    """A straight strip for each rail in the frame, in their order across it.

    Each has `margin` more columns on each side than a tile has. `head_px` is the head's width in
    this image, if the user knows it. Raises `NotInspectable` if the frame shows no rail.
    """
    decoded = cache(image.grey)
    same_camera = plan.frame_width_px in image.size
    grey = decoded(shrink_for(plan.scale) if same_camera else search_shrink(image.size))
    require_exposed(grey)
    if plan.find_rail:
        rails = find_rails(grey, image.size)
    else:
        rails = [Rail(0.0, 1.0, lies_sideways(image.size) and not plan.upright_only)]
    strips = []
    for rail in rails:
        across, _ = across_and_along(image.size, rail)
        scale = plan.scale * head_zoom(
            rail, across, len(rails), plan.frame_width_px, plan.rail_width_px, head_px
        )
        if not head_px and rail.width * across * scale > plan.tile_width:
            scale = plan.head_width / (rail.width * across)
        if scale > MAX_ZOOM * max(plan.scale, 1):
            raise NotInspectable("too small", f"the rail is only {rail.width * across:.0f} px wide")
        shrink, columns = shrink_for(scale), plan.tile_width + 2 * margin
        strip = _cut(decoded(shrink), shrink, scale, rail, columns, image.size)
        if plan.channels == 3:
            planes = [ImageReader(plane).grey(shrink) for plane in cv2.split(image.rgb())]
            cuts = [_cut(plane, shrink, scale, rail, columns, image.size) for plane in planes]
            strip = replace(strip, rgb=cv2.merge([cut.pixels for cut in cuts]))
        strips.append(strip)
    return strips


def cut_strip(
    image: ImageReader, plan: StripPlan, margin: int = 0, head_px: float | None = None
) -> Strip:
    """As `cut_strips`, for the rail that is nearest the frame's middle."""
    strips = cut_strips(image, plan, margin, head_px)
    return min(strips, key=lambda strip: abs(strip.rail.centre - 0.5))


def head_zoom(
    rail: Rail,
    across: int,
    rails: int,
    usual_frame_px: int,
    usual_head_px: float,
    head_px: float | None = None,
) -> float:
    """The factor that makes one of a frame's `rails` heads as wide as the training camera's."""
    share = (head_px or rail.width * across) / usual_head_px
    same_camera = usual_frame_px in (across, across / rails) and share >= WORN_WIDTH
    like_camera = rail.width < 1 and LIKE_WIDTHS[0] <= share <= LIKE_WIDTHS[1]
    return 1.0 if (same_camera or like_camera) and not head_px else 1 / share


def _cut(
    grey: Array, shrink: int, scale: float, rail: Rail, columns: int, size: tuple[int, int]
) -> Strip:
    """`grey` is the frame at 1/`shrink` of its `size`; the strip is at `scale` of that size."""
    if rail.sideways:
        grey = cv2.transpose(grey)
    height, width = grey.shape
    if scale * shrink != 1:
        scaled = max(1, round(width * scale * shrink)), max(1, round(height * scale * shrink))
        how = cv2.INTER_AREA if scaled[0] < width else cv2.INTER_LINEAR
        grey = cv2.resize(grey, scaled, interpolation=how)
    zoom = grey.shape[1] / width / shrink, grey.shape[0] / height / shrink
    left = round(rail.centre * grey.shape[1] - columns / 2)
    if rail.straight:
        pixels = np.zeros((len(grey), columns), np.uint8)
        seen = grey[:, max(left, 0) : left + columns]
        pixels[:, max(-left, 0) : max(-left, 0) + seen.shape[1]] = seen
    else:
        extent = np.multiply(across_and_along(size, rail), zoom)
        pixels = Straightening(rail, *extent).pixels(grey, left, columns)
    return Strip(pixels, left, zoom, rail, size)
