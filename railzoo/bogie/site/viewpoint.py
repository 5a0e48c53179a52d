"""Where a site's bogies pass through its camera's picture, and the view that shows them."""

from typing import Self

import msgspec
import numpy as np

from railzoo.bogie.site.perspective import mapped
from railzoo.core.detections import Array

VIEW_SIZE = WIDTH, HEIGHT = 768, 288  # in pixels, like all that follows
WHEEL_PX, AXLE_ROW = 96, 176
USABLE_ZOOM = (0.7, 1.45)  # against the picture's middle: further out, the angle differs too much
MIN_USABLE_PX, MAX_BEYOND_PX = 64, 3 * WIDTH

Row = tuple[float, float, float]


class Viewpoint(msgspec.Struct, frozen=True):
    """Leads from a camera's frames to views: level, square to the track and at one scale."""

    matrix: tuple[Row, Row, Row]  # a homography from picture widths to the view's pixels
    aspect: float  # the frames' height over their width
    columns: tuple[int, int]  # of the view, that one frame fills; the rest is stitched

    def __post_init__(self) -> None:
        regular = np.isfinite(self.matrix).all() and np.linalg.matrix_rank(self.matrix) == 3
        if not (regular and 0 <= self.columns[0] < self.columns[1] <= WIDTH):
            raise ValueError("its viewpoint leads to no view")

    @classmethod
    def around(cls, straight: Array, aspect: float, axle_row: float, wheel: float) -> Self:
        """From a straightening, with the axles' row and the wheels' diameter on its plane."""
        zoom = WHEEL_PX / wheel
        placed = np.array([[zoom, 0, WIDTH / 2], [0, zoom, AXLE_ROW - zoom * axle_row], [0, 0, 1]])
        matrix = placed @ straight
        return cls(_rows(matrix), aspect, _usable_columns(matrix, aspect, 0))

    @property
    def to_view(self) -> Array:
        return np.array(self.matrix)

    @property
    def to_frame(self) -> Array:
        return np.linalg.inv(self.matrix)

    @property
    def vanishing_point(self) -> Array:
        return self.to_frame[:, 0]

    @property
    def wheel(self) -> float:
        """A wheel's diameter in the middle of the view, in picture widths."""
        ends = np.array([[WIDTH / 2, AXLE_ROW + side * WHEEL_PX / 2] for side in (-1, 1)])
        return float(np.linalg.norm(np.diff(mapped(ends, self.to_frame), axis=0)))

    @property
    def reach(self) -> tuple[int, int]:
        """As `columns`, but on beyond the view's edges, for a frame that shows more than it."""
        return _usable_columns(self.to_view, self.aspect, MAX_BEYOND_PX)

    def from_column(self, left: int) -> Array:
        """As `to_view`, for a picture whose first column is that one of the view."""
        return np.asarray([[1, 0, -left], [0, 1, 0], [0, 0, 1]] @ self.to_view)

    def zoomed(self, factor: float) -> Self:
        """With everything that much larger, around the middle of the axles' row."""
        centred = np.array([[1, 0, -WIDTH / 2], [0, 1, -AXLE_ROW], [0, 0, 1]]) @ self.to_view
        return self.around(centred, self.aspect, 0, WHEEL_PX / factor)

    def mirrored(self) -> Self:
        """Of a camera that looks the other way along the track."""
        flip_frame = np.array([[-1, 0, 1], [0, 1, 0], [0, 0, 1]])
        flip_view = np.array([[-1, 0, WIDTH], [0, 1, 0], [0, 0, 1]])
        rows = _rows(flip_view @ self.to_view @ flip_frame)
        return type(self)(rows, self.aspect, (WIDTH - self.columns[1], WIDTH - self.columns[0]))

    def frame_box(self, xyxy: Array) -> Array:
        """The box, in picture widths and within the frame, around a box of the view."""
        box = np.clip(xyxy, 0, 2 * VIEW_SIZE)
        corners = mapped(box[[[0, 1], [2, 1], [2, 3], [0, 3]]], self.to_frame)
        corners = corners.clip(0, (1, self.aspect))
        return np.r_[corners.min(0), corners.max(0)]


def _rows(matrix: Array) -> tuple[Row, Row, Row]:
    first, second, third = ((a, b, c) for a, b, c in matrix.tolist())
    return first, second, third


def _usable_columns(matrix: Array, aspect: float, beyond: int) -> tuple[int, int]:
    """The run of columns around the middle in which the frame shows the axles at a fair scale."""
    columns = np.arange(-beyond, WIDTH + beyond)
    rows = AXLE_ROW + WHEEL_PX * np.array([-0.3, 0.3])
    points = mapped(np.stack(np.meshgrid(columns + 0.5, rows), 2), np.linalg.inv(matrix))
    inside = ((points > 0.01) & (points < np.array([1, aspect]) - 0.01)).all((0, 2))
    heights = np.linalg.norm(points[1] - points[0], axis=1)
    zoom, middle = heights / heights[len(columns) // 2], WIDTH // 2
    unusable = columns[~inside | (zoom < USABLE_ZOOM[0]) | (zoom > USABLE_ZOOM[1])]
    left = int(unusable[unusable < middle].max(initial=-beyond - 1)) + 1
    right = int(unusable[unusable >= middle].min(initial=WIDTH + beyond))
    return min(left, middle - MIN_USABLE_PX // 2), max(right, middle + MIN_USABLE_PX // 2)
