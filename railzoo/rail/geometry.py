"""Where a rail head lies in a frame, and the mapping that makes it straight."""

from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np

from railzoo.core.detections import Array

STRIP_ASPECT = 3  # an image this many times as long as wide shows which way the rail runs

Share = TypeVar("Share", float, Array)


@dataclass(frozen=True)
class Rail:
    """A head's edges half way along the frame, as shares of the frame's extent across the rail.

    At `t`, which runs from -0.5 to 0.5 along the frame, its middle lies at `centre + slant * t +
    bend * t**2`, and it is `1 + taper * t` times as wide.
    """

    start: float
    stop: float
    sideways: bool = False
    slant: float = 0.0
    bend: float = 0.0
    taper: float = 0.0

    @property
    def centre(self) -> float:
        return (self.start + self.stop) / 2

    @property
    def width(self) -> float:
        return self.stop - self.start

    @property
    def straight(self) -> bool:
        """Whether it runs along the frame's own axis, so that a plain crop holds it."""
        return not (self.slant or self.bend or self.taper)

    @property
    def is_cut_off(self) -> bool:
        """Whether it has slid to the side of a picture of the track, so that some may be hidden."""
        return self.width < 0.5 and min(self.start, 1 - self.stop) < 0.03 * self.width

    def centre_at(self, t: Array) -> Array:
        return self.centre + self.slant * t + self.bend * t**2

    def width_at(self, t: Array) -> Array:
        return self.width * (1 + self.taper * t)


@dataclass(frozen=True)
class Straightening:
    """Maps between an upright frame of `width` × `length` pixels and its copy with `rail` straight.

    The copy's rows cross the head squarely, and keep their place along its middle.
    """

    rail: Rail
    width: float
    length: float

    @property
    def _slope(self) -> float:
        return float(self.rail.slant * self.width / self.length)

    def to_frame(self, x: Array, y: Array) -> tuple[Array, Array]:
        t = y / self.length - 0.5
        offset = (x - self.rail.centre * self.width) * (1 + self.rail.taper * t)
        offset = offset / (1 + self._slope**2)
        return self.rail.centre_at(t) * self.width + offset, y - offset * self._slope

    def from_frame(self, x: Array, y: Array) -> tuple[Array, Array]:
        row, secant = y, 1 + self._slope**2
        for _ in range(6):  # Newton's method; the last rounds are for a bend
            t = row / self.length - 0.5
            offset = x - self.rail.centre_at(t) * self.width
            row = row + (y + offset * self._slope - row) / secant
        return self.rail.centre * self.width + offset * secant / (1 + self.rail.taper * t), row

    def boxes_to_frame(self, xyxy: Array) -> Array:
        return _bounds(*self.to_frame(*_side_middles(xyxy)))

    def boxes_from_frame(self, xyxy: Array) -> Array:
        return _bounds(*self.from_frame(*_side_middles(xyxy)))

    def pixels(self, frame: Array, left: int, columns: int) -> Array:
        """That many columns of the copy, from `left`. It is black beside the frame."""
        x = np.arange(left, left + columns, dtype=np.float32)[None] + 0.5
        x, y = self.to_frame(x, np.arange(len(frame), dtype=np.float32)[:, None] + 0.5)
        maps = (np.asarray(m - 0.5, np.float32) for m in (x, y.clip(0.5, len(frame) - 0.5)))
        return cv2.remap(frame, next(maps), next(maps), cv2.INTER_LINEAR)


def _side_middles(xyxy: Array) -> tuple[Array, Array]:
    """x and y, each (n, 4). A turned box would grow if it were carried by its corners."""
    x0, y0, x1, y1 = xyxy.T
    x, y = (x0 + x1) / 2, (y0 + y1) / 2
    return np.column_stack([x0, x1, x, x]), np.column_stack([y, y, y0, y1])


def _bounds(x: Array, y: Array) -> Array:
    return np.column_stack([x.min(1), y.min(1), x.max(1), y.max(1)])


def ground_share(share: Share, taper: float) -> Share:
    """How far along the rail in view a line lies, from how far along the frame; both 0 to 1.

    They differ in perspective, where the narrow end of the head is foreshortened.
    """
    return share * (1 + taper / 2) / (1 + taper * (share - 0.5))


def lies_sideways(size: tuple[int, int]) -> bool:
    """Whether an image of the head alone shows it running from side to side."""
    return size[0] >= STRIP_ASPECT * size[1]


def across_and_along(size: tuple[int, int], rail: Rail) -> tuple[int, int]:
    """An image's width and height as its extents across and along `rail`."""
    return (size[1], size[0]) if rail.sideways else size
