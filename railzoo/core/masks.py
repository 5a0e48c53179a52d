"""Bogie parts: their conditions, and their outlines in a picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from railzoo.core.detections import Array, Detections

CONDITIONS = ("sound", "broken", "hanging", "dragging")
DEFECT = "defect"  # what a part that is not sound is scored as
FOREIGN, OBSTRUCTION = NOT_PARTS = "foreign object", "obstruction"
IGNORED = 255  # in a class map, where 0 is the background and 1 the first class
PICTURE_WIDTH = 768  # in network pixels, by default

Window = tuple[slice, slice]


def split_label(label: str) -> tuple[str, int]:
    """A label such as `spring:broken`, as the part's name and the index of its condition."""
    name, _, condition = (word.strip() for word in label.rpartition(":"))
    if name and condition.casefold() in CONDITIONS:
        return name, CONDITIONS.index(condition.casefold())
    return label, 0


def joined_label(name: str, condition: str) -> str:
    return name if condition == CONDITIONS[0] else f"{name}:{condition}"


def window_of(xyxy: Sequence[float] | Array) -> Window:
    """The rows and columns that a box touches."""
    x0, y0, x1, y1 = (max(0.0, float(value)) for value in xyxy)
    return slice(int(y0), int(np.ceil(y1))), slice(int(x0), int(np.ceil(x1)))


@dataclass(frozen=True)
class Parts:
    """Boxes on whole pixels, each with a 0/1 mask of its own size."""

    boxes: Detections
    masks: list[Array]

    def __len__(self) -> int:
        return len(self.masks)

    def __getitem__(self, index: Array) -> Self:
        chosen = np.arange(len(self))[index]
        return type(self)(self.boxes[chosen], [self.masks[n] for n in chosen])

    @property
    def areas(self) -> Array:
        return np.array([np.count_nonzero(mask) for mask in self.masks], float)

    def whole_in(self, shape: Sequence[int]) -> Array:
        """Which do not touch the left or right edge of a picture of that shape."""
        return np.asarray((self.boxes.xyxy[:, 0] > 1) & (self.boxes.xyxy[:, 2] < shape[1] - 1))


@dataclass(frozen=True)
class MaskSample:
    """An RGB picture with its true parts."""

    image: Array
    parts: Parts
    conditions: Array  # of each part
    class_map: Array  # it also shows crowds and obstructions, which `parts` leaves out
