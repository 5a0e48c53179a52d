"""A frame of footage, and a stretch of footage that could not be used."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol

import cv2
import numpy as np

from railzoo.core.detections import Array

SAMPLE_WIDTH = 96
UNREADABLE = "unreadable"
MISSING_BEFORE = "frames are missing before this one"


@dataclass(frozen=True)
class VideoFrame:
    """One frame, whose pixels are converted only if they are asked for."""

    index: int
    name: str | int  # as findings give it
    seconds: float
    size: tuple[int, int]  # upright, in square pixels
    pixels: Callable[[int, bool], Array]  # upright, from a width and whether in colour
    spoiled: bool = False  # by damage to it, or to a frame that it is coded from
    sampler: Callable[[], Array] | None = None

    def sample(self) -> Array:
        """About `SAMPLE_WIDTH` columns of grey, cheap enough to take from every frame."""
        return self.sampler() if self.sampler else self.pixels(SAMPLE_WIDTH, False)


@dataclass(frozen=True)
class Problem:
    """Footage that is missing or of no use, from or just before `frame`."""

    frame: str | int
    reason: str
    cause: str = UNREADABLE
    seconds: tuple[float, float] | None = None  # from and until, where they are known


class FrameSource(Protocol):
    """Frames in order, and what is known of them once they have been read."""

    @property
    def title(self) -> str: ...

    @property
    def timed(self) -> bool:
        """Whether the frames' seconds are real ones."""

    @property
    def count(self) -> int: ...

    @property
    def problems(self) -> list[Problem]: ...

    @property
    def started(self) -> tuple[datetime, str] | None:
        """The time of second 0, and what told it."""

    def __iter__(self) -> Iterator[VideoFrame]: ...


@dataclass(frozen=True)
class Geometry:
    """How a video's stored frames are shown."""

    pixel_aspect: float
    turns: int  # anticlockwise quarters

    def size(self, frame: Any) -> tuple[int, int]:
        """Upright width and height of a decoded frame, in square pixels."""
        width = max(1, round(frame.width * self.pixel_aspect))
        return (frame.height, width) if self.turns % 2 else (width, frame.height)

    def pixels(self, frame: Any, width: int, colour: bool) -> Array:
        """A decoded frame upright and `width` wide, as RGB or grey."""
        zoom = width / self.size(frame)[0]
        shown_width = round(frame.width * self.pixel_aspect)
        size = max(1, round(shown_width * zoom)), max(1, round(frame.height * zoom))
        pixels = frame.to_ndarray(
            width=size[0],
            height=frame.height if frame.interlaced_frame else size[1],
            format="rgb24" if colour else "gray",
            interpolation="AREA",
        )
        if frame.interlaced_frame:  # its two fields show a moving thing in two places
            pixels = cv2.resize(pixels[::2], size, interpolation=cv2.INTER_AREA)
        return np.ascontiguousarray(np.rot90(pixels, self.turns))

    def sample(self, frame: Any) -> Array:
        """Every few pixels of a decoded frame's own luma, upright, with no conversion."""
        layout = frame.format
        if not (layout.is_planar and layout.name.startswith("yuv")) or layout.is_big_endian:
            return self.pixels(frame, SAMPLE_WIDTH, False)
        plane, bits = frame.planes[0], layout.components[0].bits
        rows = np.frombuffer(plane, np.uint8 if bits == 8 else np.uint16).reshape(plane.height, -1)
        step = max(1, plane.width // SAMPLE_WIDTH)
        luma = rows[::step, : plane.width : step]
        if bits > 8:
            luma = luma >> (bits - 8)
        return np.ascontiguousarray(np.rot90(luma, self.turns) if self.turns else luma, np.uint8)
