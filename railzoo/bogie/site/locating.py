"""Find a camera's viewpoint: its angle from the train's motion, and its wheels with a teacher."""

from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct

from railzoo.bogie.site.axles import Teacher, depth_below, find_axles
from railzoo.bogie.site.perspective import (
    NOISE,
    FlowSampler,
    Straightening,
    mapped,
    misfit,
    straightenings,
    vanishing_point,
    warped,
)
from railzoo.bogie.site.viewpoint import AXLE_ROW, HEIGHT, WHEEL_PX, Viewpoint
from railzoo.core.detections import Array
from railzoo.core.errors import NotInspectable
from railzoo.io.video import VideoFrame

REST_S, MAX_PAIRS, MIN_PAIRS = 0.15, 200, 4  # between pairs of frames that show motion
KEPT_FRAMES = 24
# Pixels along the track, how many frames, and what share of the moving rows from the lowest up.
# The teacher sees wheels of 48 to 160 pixels, so these cover a thirtieth of the picture to half.
SEARCHES = ((336, 16, 1.0), (728, 8, 1.0), (1568, 4, 0.5))
REFINEMENTS, REFINED_ON, SETTLED = 3, 10, 0.15


class Camera(Struct, frozen=True):
    viewpoint: Viewpoint
    oblique_degrees: float  # if its lens is a usual one
    on_its_side: bool

    def zoomed(self, factor: float) -> "Camera":
        return Camera(self.viewpoint.zoomed(factor), self.oblique_degrees, self.on_its_side)


def locate(frames: Iterable[VideoFrame], teacher: Teacher) -> Camera:
    """Raises `NotInspectable` if no train moves, or the teacher finds no wheel."""
    moves, stills = _sample(frames)
    aspect, point = stills[0].size[1] / stills[0].size[0], vanishing_point(moves)
    on_train = moves[np.abs(misfit(moves, point)) < 3 * NOISE].mean(1)
    readings = straightenings(point, aspect)
    votes = [_consensus(_search(stills, each, on_train, teacher)) for each in readings]
    straight, (support, row, wheel) = max(zip(readings, votes, strict=True), key=lambda v: v[1])
    for _ in range(REFINEMENTS if support else 0):
        viewpoint = Viewpoint.around(straight.matrix, aspect, row, wheel)
        support, lower, larger = _consensus(_in_views(stills, viewpoint, teacher))
        if not support:
            break
        row, wheel = row + lower * wheel, larger * wheel
        if abs(np.log(larger)) < SETTLED:
            break
    if not support:
        raise NotInspectable("no wheel", "something moves, but no wheel with an axle box is on it")
    viewpoint = Viewpoint.around(straight.matrix, aspect, row, wheel)
    return Camera(viewpoint, straight.oblique_degrees, bool(straight.turns))


def _sample(frames: Iterable[VideoFrame]) -> tuple[Array, list[VideoFrame]]:
    """The moves of points on the train, and frames from all over the time that it moves."""
    sampler, rng = FlowSampler(), np.random.default_rng(0)
    moves, stills = list[Array](), list[VideoFrame]()
    for frame in frames:
        if (pair := sampler.update(frame, REST_S)) is not None:
            moves.append(pair)
            stills.append(frame)
            if len(stills) > KEPT_FRAMES:  # at random, since a train repeats itself
                stills.pop(min(int(rng.integers(len(moves))), KEPT_FRAMES))
            if len(moves) == MAX_PAIRS:
                break
    if len(moves) < MIN_PAIRS:
        raise NotInspectable("no train", "nothing moves through the picture")
    return np.concatenate(moves), stills


def _spread(stills: Sequence[VideoFrame], count: int) -> list[VideoFrame]:
    return [stills[n] for n in np.unique(np.linspace(0, len(stills) - 1, count).astype(int))]


def _search(
    stills: Sequence[VideoFrame], straight: Straightening, on_train: Array, teacher: Teacher
) -> list[tuple[float, float, float]]:
    """Each axle's score, row and wheel diameter on the straightened plane, at every scale."""
    aspect = stills[0].size[1] / stills[0].size[0]
    along, across = (aspect, 1) if straight.turns else (1, aspect)
    points = mapped(on_train, straight.matrix)
    top, bottom = np.percentile(points[:, 1], (2, 98))
    bottom = min(bottom + max(0.3 * (bottom - top), 0.1 * across), 0.55 * across)
    top = min(max(top, -0.55 * across), bottom - 0.25 * across)
    votes = []
    for width, count, share in SEARCHES:
        zoom, first = width / max(along, across), bottom - share * (bottom - top)
        size = round(zoom * along), round(zoom * (bottom - first))
        placed = np.array([[zoom, 0, size[0] / 2], [0, zoom, -zoom * first], [0, 0, 1]])
        for frame in _spread(stills, count):
            reading = teacher(warped(frame, placed @ straight.matrix, size))
            votes += [
                (axle.score, first + axle.y / zoom, axle.wheel_px / zoom)
                for guess in (64, 128)
                for axle in find_axles(reading, guess)
            ]
    return votes


def _in_views(
    stills: Sequence[VideoFrame], viewpoint: Viewpoint, teacher: Teacher
) -> list[tuple[float, float, float]]:
    """Each axle's score, and its row and wheel against those expected, in wheel diameters."""
    left, right = viewpoint.columns
    matrix = viewpoint.from_column(left)
    count = REFINED_ON * (1 + (right - left < 4 * WHEEL_PX))
    images = (warped(frame, matrix, (right - left, HEIGHT)) for frame in _spread(stills, count))
    return [
        (axle.score, (axle.y - AXLE_ROW) / WHEEL_PX, 2 * depth_below(reading, axle) / WHEEL_PX)
        for reading in map(teacher, images)
        for axle in find_axles(reading, WHEEL_PX)
    ]


def _consensus(votes: Sequence[tuple[float, float, float]]) -> tuple[float, float, float]:
    """The support, row and diameter of the axles that agree most. Sure ones count far more."""
    if not votes:
        return 0, 0, 0
    scores, rows, wheels = np.array(votes, float).T
    level = np.abs(rows[:, None] - rows) < 0.35 * wheels[:, None]
    weights = level * (np.abs(np.log(wheels[:, None] / wheels)) < 0.45) * scores**4
    best = weights[weights.sum(1).argmax()]
    wheel = np.exp(np.average(np.log(wheels), weights=best))
    return float(best.sum()), float(np.average(rows, weights=best)), float(wheel)
