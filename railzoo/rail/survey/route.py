"""From pixels along the run to chainage and coordinates."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from railzoo.core.detections import Array
from railzoo.rail.findings import Span
from railzoo.rail.survey.description import Survey

EARTH_RADIUS_M = 6_371_008.8
STRIDE_M = 5.0  # shorter steps of a GPS track are mostly its jitter


@dataclass(frozen=True)
class Route:
    """Straight lines between known points.

    Attributes:
        m_per_px: Outside the known chainages; negative if chainage falls. None with no scale.
        chainages: (2, n): pixels along the run, rising, and the chainage at each.
        fixes: (3, n): pixels, latitude and longitude. They are not extended past their ends.
        by_table: The chainages are stated positions, and not counted from a start.
    """

    m_per_px: float | None = None
    chainages: Array | None = None
    fixes: Array | None = None
    by_table: bool = False

    @classmethod
    def by_scale(cls, survey: Survey, fixes: Array | None = None) -> "Route":
        """The route that a survey's scale and start give, if it has a scale."""
        if not survey.mm_per_px_along:
            return cls(fixes=fixes)
        start = np.array([[0.0], [survey.start_chainage_m or 0.0]])
        return cls(survey.sign * survey.mm_per_px_along / 1000, start, fixes)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Route":
        return self

    def chainage(self, along_px: float) -> float | None:
        if self.chainages is None or self.m_per_px is None:
            return None
        pixels, metres = self.chainages
        inside = min(max(along_px, pixels[0]), pixels[-1])
        known = np.interp(inside, pixels, metres) if len(pixels) > 1 else metres[0]
        return round(float(known + (along_px - inside) * self.m_per_px), 4)

    def span(self, along_px: Span) -> Span | None:
        start, stop = map(self.chainage, along_px)
        return None if start is None or stop is None else (start, stop)

    def coordinates(self, along_px: float) -> tuple[float | None, float | None]:
        if self.fixes is None or not self.fixes[0, 0] <= along_px <= self.fixes[0, -1]:
            return None, None
        latitude, longitude = (np.interp(along_px, self.fixes[0], row) for row in self.fixes[1:])
        return round(float(latitude), 7), round((float(longitude) + 180) % 360 - 180, 7)


def distance_m(a: Array, b: Array) -> Array:
    """Along the ground, between points whose last axis is latitude and longitude in degrees."""
    a, b = np.radians(a), np.radians(b)
    north, east = np.moveaxis(np.sin((b - a) / 2) ** 2, -1, 0)
    haversine = north + np.cos(a[..., 0]) * np.cos(b[..., 0]) * east
    return np.asarray(2 * EARTH_RADIUS_M * np.arcsin(np.sqrt(haversine.clip(0, 1))))


def path_m(points: Array) -> Array:
    """The distance travelled to each of (n, 2) latitudes and longitudes. Jitter adds none."""
    metres, stride_from = np.zeros(len(points)), 0
    for at in range(1, len(points)):
        step = float(distance_m(points[stride_from], points[at]))
        metres[at] = metres[stride_from] + step
        if step >= STRIDE_M:
            stride_from = at
    return np.maximum.accumulate(metres)
