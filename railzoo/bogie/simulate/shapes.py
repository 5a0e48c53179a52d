"""Flat pieces that a train is drawn from. Metres: x along the track, y up from the rail."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from railzoo.core.detections import Array

Point = tuple[float, float]


@dataclass(frozen=True)
class Piece:
    name: str | None  # of the part; None is background
    depth: float  # towards the camera, from the near wheels' faces
    solids: list[Array]  # polygons
    holes: list[Array] = field(default_factory=list)
    relief: list[tuple[Array, float]] = field(default_factory=list)  # polygon, and -1 to 1
    condition: str = "sound"
    paint: str = "bogie"  # or `body`, `shadow` or `any`

    def mapped(self, move: Callable[[Array], Array]) -> Self:
        return replace(
            self,
            solids=list(map(move, self.solids)),
            holes=list(map(move, self.holes)),
            relief=[(move(polygon), height) for polygon, height in self.relief],
        )

    def shifted(self, x: float, y: float = 0) -> Self:
        return self.mapped(lambda points: points + np.array([x, y]))

    def mirrored(self) -> Self:
        return self.mapped(lambda points: points * np.array([-1, 1]))

    def turned(self, pivot: Array, radians: float) -> Self:
        cos, sin = np.cos(radians), np.sin(radians)
        return self.mapped(lambda p: (p - pivot) @ np.array([[cos, sin], [-sin, cos]]) + pivot)

    @property
    def bounds(self) -> Array:
        """The lowest and the highest corner, (2, 2)."""
        points = np.vstack(self.solids)
        return np.array([points.min(0), points.max(0)])


def rect(x0: float, y0: float, x1: float, y1: float) -> Array:
    return np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]])


def arc(x: float, y: float, radius: float, start: float, stop: float) -> Array:
    angles = np.linspace(start, stop, 40)
    return np.column_stack([x + radius * np.cos(angles), y + radius * np.sin(angles)])


def disc(x: float, y: float, radius: float) -> Array:
    return arc(x, y, radius, 0, 2 * np.pi)


def bar(start: Point | Array, stop: Point | Array, width: float) -> Array:
    a, b = np.array(start), np.array(stop)
    side = (b - a)[::-1] * (1, -1) * width / 2 / np.linalg.norm(b - a)
    return np.array([a + side, b + side, b - side, a - side])


def both_sides(half: list[Point]) -> Array:
    """A polygon from its right half."""
    return np.array([*half, *((-x, y) for x, y in reversed(half))])


def coil(name: str, depth: float, x: float, low: float, high: float, width: float) -> Piece:
    turns = max(4, round((high - low) / 0.065))
    pitch, half = (high - low) / turns, width / 2
    wires = [
        bar((x - half, y + 0.3 * pitch), (x + half, y + 0.7 * pitch), 0.55 * pitch)
        for y in low + pitch * np.arange(turns)
    ]
    core = rect(x - half + 0.015, low, x + half - 0.015, high)
    return Piece(name, depth, [core, *wires], relief=[(core, -1), *((w, 0.4) for w in wires)])


def blob(x: float, y: float, size: float, rng: np.random.Generator) -> Array:
    angles = np.linspace(0, 2 * np.pi, rng.integers(6, 14), endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(0.6, 1, (len(angles), 1))
    return np.asarray(ring * size / 2 * rng.uniform(0.6, 1.2, 2) + (x, y))
