"""Find the rail heads in a frame."""

from dataclasses import replace

import cv2

from railzoo.core.detections import Array
from railzoo.core.errors import NotInspectable
from railzoo.rail.bands import upright_bands
from railzoo.rail.geometry import STRIP_ASPECT, Rail, lies_sideways
from railzoo.rail.tracing import trace_rails

HEAD_ONLY_WIDTH_PX = 512  # a long image that is no wider than this shows the head alone
SURE = 0.95  # of upright rails: sideways ones are then not looked for
INNER = 0.47  # of the frame from its middle, within which one sideways head must lie
MIN_CLARITY = 0.5  # of a band that the network did not take for a head
MAX_HEAD_LENGTHS = 4  # in a short frame, by which a head is told from a joint on a sideways one


def find_rails(grey: Array, size: tuple[int, int]) -> list[Rail]:
    """The heads in `grey`, an image of `size` pixels that may have been shrunk since.

    They come in their order across the frame. Raises `NotInspectable` if there is none.
    """
    if max(size) < STRIP_ASPECT * min(size) or min(size) > HEAD_ONLY_WIDTH_PX:
        if rails := _rails_on_track(grey):
            return rails
        raise NotInspectable("no rail", "no rail head runs the length of the frame")
    if not lies_sideways(size):
        return [Rail(0.0, 1.0)]
    # A short, wide line-scan frame has the same shape as a head that lies sideways.
    bands = upright_bands(grey)
    rails = bands.rails if bands.clarity > MIN_CLARITY else []
    wide = [rail for rail in rails if size[1] <= MAX_HEAD_LENGTHS * size[0] * rail.width]
    return wide or [Rail(0.0, 1.0, sideways=True)]


def _rails_on_track(grey: Array) -> list[Rail]:
    """A straight head on an unlit bed, as most line-scan cameras show it, needs no network."""
    bands = upright_bands(grey)
    if bands.plain:
        return bands.rails
    rails, confidence = trace_rails(grey)
    if confidence < SURE:
        turned = cv2.transpose(grey)
        sideways, turned_confidence = trace_rails(turned)
        if turned_confidence > confidence and any(map(_is_inner, sideways)):
            bands = upright_bands(turned)
            sideways = bands.rails if bands.plain else sideways
            return [replace(rail, sideways=True) for rail in sideways]
    if rails or bands.clarity > MIN_CLARITY:
        return rails or bands.rails
    # The network has not seen a head that fills half of the picture.
    bands = upright_bands(cv2.transpose(grey))
    inner = bands.plain and all(map(_is_inner, bands.rails))
    return [replace(rail, sideways=True) for rail in bands.rails if inner]


def _is_inner(rail: Rail) -> bool:
    """Along the top or bottom lie a band of glare, or the rail under a train seen from its side."""
    return abs(rail.centre - 0.5) + rail.width / 2 < INNER
