"""A camera's angle to the track, from the way that points on a train move in its picture.

They all move along lines that meet in one vanishing point. Turning the camera until that point
lies infinitely far to the right gives the picture of a camera that stands square to the track.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.io.video import VideoFrame

FLOW_WIDTH = 480
MIN_MOVE_PX, MIN_POINTS = 6, 20  # at that width, for a pair of frames to show a moving train
STEP_S, PATIENCE_S = 1 / 31, 1.0  # between the frames of a pair, at least and at most
FOCAL = 0.85  # in lengths of the picture's longer side: a lens of 60°, since none is recorded
USUAL_ROLL, USUAL_PITCH = 3, 12  # degrees: people level a camera better than they aim it
NOISE = 0.02  # radians, of a point's direction


class FlowSampler:
    """Follows corners from one frame to a later one. Give it frames in order."""

    def __init__(self) -> None:
        self._anchor: tuple[float, Array, Array | None] | None = None
        self._due_s = -np.inf

    def update(self, frame: VideoFrame, rest_s: float = 0) -> Array | None:
        """Moves (n, 2 ends, xy) in picture widths, if a train has moved. It then rests a while."""
        if frame.seconds < self._due_s:
            return None
        self._due_s = frame.seconds + STEP_S
        grey = cv2.createCLAHE(4).apply(frame.pixels(FLOW_WIDTH, False))
        if self._anchor and self._anchor[1].shape == grey.shape:
            seconds, before, corners = self._anchor
            moves = _moves(before, grey, corners)
            if len(moves) >= MIN_POINTS:
                self._anchor, self._due_s = None, frame.seconds + rest_s
                return moves / FLOW_WIDTH
            if frame.seconds - seconds < PATIENCE_S:
                return None
        self._anchor = frame.seconds, grey, cv2.goodFeaturesToTrack(grey, 400, 0.003, 10)
        return None


def _moves(before: Array, after: Array, corners: Array | None) -> Array:
    """Of the corners that moved and could be followed back, less the camera's own sway."""
    if corners is None:
        return np.zeros((0, 2, 2))
    there, found, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, None, maxLevel=4)
    back, found_back, _ = cv2.calcOpticalFlowPyrLK(after, before, there, None, maxLevel=4)
    sure = np.logical_and(found, found_back)[:, 0] & (np.abs(back - corners).max((1, 2)) < 0.7)
    starts, shifts = corners[sure, 0], (there - corners)[sure, 0]
    if len(starts) < MIN_POINTS:
        return np.zeros((0, 2, 2))
    lengths = np.linalg.norm(shifts, axis=1)
    still = lengths < 0.25 * np.percentile(lengths, 90)
    if still.sum() >= MIN_POINTS:
        shifts = shifts - np.median(shifts[still], 0)
    moved = np.linalg.norm(shifts, axis=1) > MIN_MOVE_PX
    return np.stack([starts, starts + shifts], 1)[moved].astype(float)


def misfit(moves: Array, vanishing_point: Array) -> Array:
    """For each move, the sine of its angle to the line towards a homogeneous point."""
    towards = vanishing_point[:2] - vanishing_point[2] * moves.mean(1)
    shifts = moves[:, 1] - moves[:, 0]
    crossed = towards[:, 0] * shifts[:, 1] - towards[:, 1] * shifts[:, 0]
    return np.asarray(crossed / (np.hypot(*towards.T) * np.hypot(*shifts.T) + 1e-12))


def vanishing_point(moves: Array) -> Array:
    """Homogeneous, in picture widths: its last value is 0 for a camera square to the track."""
    ends = np.concatenate([moves, np.ones((len(moves), 2, 1))], 2)
    lines = np.cross(ends[:, 0], ends[:, 1])
    pairs = np.random.default_rng(0).integers(len(lines), size=(2, 200))
    guesses = [point for point in np.cross(*lines[pairs]) if point.any()]
    best = min(guesses, key=lambda point: np.minimum(np.abs(misfit(moves, point)), 0.05).mean())

    def residuals(point: Array) -> Array:
        return np.r_[misfit(moves, point), point @ point - 1]

    from scipy.optimize import least_squares  # slow to load, and inspection needs none

    fitted = least_squares(residuals, best / np.linalg.norm(best), loss="cauchy", f_scale=NOISE)
    return np.asarray(fitted.x)


@dataclass(frozen=True)
class Straightening:
    """One reading of a camera's angle."""

    matrix: Array  # (3, 3), from picture widths to a plane on which the track runs level
    oblique_degrees: float
    turns: int  # quarter turns clockwise that set the picture upright


def straightenings(point: Array, aspect: float) -> list[Straightening]:
    """One; or two for a camera on its side, since motion does not tell which side is up.

    The picture's middle goes to (0, 0), where a picture width of height stays 1 high.
    `aspect` is its height over its width.
    """
    focal = FOCAL * max(1, aspect)
    to_rays = np.linalg.inv(np.array([[focal, 0, 0.5], [0, focal, aspect / 2], [0, 0, 1]]))
    track = to_rays @ point
    readings = []
    for turns in (0,) if abs(track[0]) >= abs(track[1]) else (1, 3):
        upright = np.linalg.matrix_power(np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]]), turns)
        along = upright @ track
        along = along / np.linalg.norm(along) * np.sign(along[0])
        matrix = _square_to(along) @ upright @ to_rays
        middle = matrix @ (0.5, aspect / 2, 1)
        zoom = focal * middle[2]
        x, y = middle[:2] / middle[2]
        centred = np.array([[zoom, 0, -zoom * x], [0, zoom, -zoom * y], [0, 0, 1]]) @ matrix
        degrees = float(np.degrees(np.arcsin(abs(along[2]))))
        readings.append(Straightening(centred / middle[2], degrees, turns))
    return readings


def _square_to(along: Array) -> Array:
    """The rotation whose x is `along` the track, with the least unusual roll and pitch."""
    spread = np.array([USUAL_ROLL, USUAL_PITCH]) ** 2 * along[[0, 2]]
    roll, pitch = -along[1] * spread / (spread @ along[[0, 2]])
    down = np.array([roll, 1, pitch]) / np.linalg.norm([roll, 1, pitch])
    return np.array([along, down, np.cross(along, down)])


def mapped(points: Array, matrix: Array) -> Array:
    """Points (..., 2) through a homography."""
    whole = points @ matrix[:, :2].T + matrix[:, 2]
    return np.asarray(whole[..., :2] / whole[..., 2:])


def warped(frame: VideoFrame, matrix: Array, size: tuple[int, int], darkest: int = 0) -> Array:
    """A picture of `size`, to which `matrix` leads from picture widths.

    It is 0 outside the frame. With a `darkest` of 1 it is so nowhere else.
    """
    ends = np.array([[0.5 * size[0], 0], [0.5 * size[0], size[1]]])
    needed = size[1] / np.linalg.norm(np.diff(mapped(ends, np.linalg.inv(matrix)), axis=0))
    width = int(min(frame.size[0], max(32, 1.3 * needed)))  # shrunk first, so that nothing aliases
    from_centres = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, width]]) / width
    to_centres = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
    pixels = np.maximum(frame.pixels(width, True), darkest)
    return cv2.warpPerspective(pixels, to_centres @ matrix @ from_centres, size)
