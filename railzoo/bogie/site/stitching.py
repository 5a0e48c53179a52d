"""Straightened frames, widened or joined into a panorama by the train's motion."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from railzoo.bogie.motion import THUMB_WIDTH, Motion
from railzoo.bogie.site.perspective import warped
from railzoo.bogie.site.registering import edges
from railzoo.bogie.site.viewpoint import AXLE_ROW, HEIGHT, WHEEL_PX, WIDTH, Viewpoint
from railzoo.core.detections import Array
from railzoo.io.video import VideoFrame

GEAR_ROWS = np.s_[AXLE_ROW - WHEEL_PX : AXLE_ROW + WHEEL_PX // 3]
MAX_HELD = 64  # bands on either side of a view, so that a standing train takes no more memory
STANDING_PX = 4
# Of two bands' edges, where they should overlap. A train gives 0.5 to 0.9, and a jolt about 0.
MIN_AGREEMENT, SLACK_PX = 0.2, 8


@dataclass(frozen=True)
class Band:
    """The columns of a view that one frame fills."""

    index: int  # of the frame
    seconds: float
    image: Array
    left: int  # its first column in the view
    travel_px: float  # a point of the train at column x of this view lies at x - travel_px on it
    take: int = 0  # one more after each jump of the picture, across which nothing is stitched


def bands(
    frames: Iterable[VideoFrame], viewpoint: Viewpoint, every: bool
) -> Iterator[tuple[VideoFrame, Band]]:
    """Of `every` frame, or else of the last and those that the train's motion makes due."""
    (left, right), motion = viewpoint.columns, Motion()
    matrix = viewpoint.from_column(left)
    thumb_size = THUMB_WIDTH, min(THUMB_WIDTH, HEIGHT * THUMB_WIDTH // (right - left))
    previous: tuple[Band, Array] | None = None

    def measure(frame: VideoFrame) -> tuple[VideoFrame, Band]:
        nonlocal previous
        image = warped(frame, matrix, (right - left, HEIGHT), darkest=1)
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        motion.update(cv2.resize(grey, thumb_size, interpolation=cv2.INTER_AREA), frame.seconds)
        travel_px = (motion.travel + float(motion.camera[0])) * (right - left)
        gear, take = edges(cv2.pyrDown(image[GEAR_ROWS])), 0
        if previous:
            band, before = previous
            take = band.take + (not _continues(before, gear, (travel_px - band.travel_px) / 2))
        previous = Band(frame.index, frame.seconds, image, left, travel_px, take), gear
        return frame, previous[0]

    passed_over = None
    for frame in frames:
        passed_over = None if every or motion.due(frame.seconds) else frame
        if not passed_over:
            yield measure(frame)
    if passed_over:
        yield measure(passed_over)


def _continues(before: Array, after: Array, shift_px: float) -> bool:
    """Whether two pictures' edges, at half size, agree where that shift makes them overlap."""
    shift, slack = round(shift_px), SLACK_PX // 2
    shared = before.shape[1] - abs(shift)
    if shared <= 4 * slack:
        return False
    ours = before[:, max(-shift, 0) :][slack:-slack, slack : shared - slack]
    theirs = after[:, max(shift, 0) :][:, :shared]
    return bool(cv2.matchTemplate(theirs, ours, cv2.TM_CCORR_NORMED).max() > MIN_AGREEMENT)


def mosaic(pieces: Sequence[Band], start: int, wanted: Array) -> Array:
    """The train from place `start` on, each column from the band that shows it nearest to its
    `wanted` column of the view. What no band shows is black."""
    left, width = pieces[0].left, pieces[0].image.shape[1]
    offsets = np.rint([piece.travel_px for piece in pieces]).astype(int) + start
    columns = np.arange(len(wanted)) + offsets[:, None]  # (bands, places), in each one's view
    misses = np.where((columns >= left) & (columns < left + width), abs(columns - wanted), np.inf)
    owners = np.where(np.isfinite(misses.min(0)), misses.argmin(0), -1)
    image = np.zeros((HEIGHT, len(wanted), 3), np.uint8)
    seams = [0, *(np.flatnonzero(np.diff(owners)) + 1).tolist(), len(owners)]
    for first, stop in pairwise(seams):
        if (owner := owners[first]) >= 0:
            at = columns[owner, first] - left
            image[:, first:stop] = pieces[owner].image[:, at : at + stop - first]
    return image


def widened(band: Band, others: Iterable[Band]) -> Array:
    """The band's whole view. Beyond its edges, the train is as it looked when it crossed them."""
    width = band.image.shape[1]
    if width == WIDTH:
        return band.image
    near = [o for o in others if o.take == band.take and abs(o.travel_px - band.travel_px) < WIDTH]
    wanted = np.arange(WIDTH).clip(band.left, band.left + width - 1)
    return mosaic([band, *near], -round(band.travel_px), wanted)


def panorama(pieces: Sequence[Band]) -> tuple[Array, int]:
    """The whole train as it crossed the middle of the view, and the place of its first column."""
    travels, first = [piece.travel_px for piece in pieces], pieces[0]
    start = first.left - round(max(travels))
    length = first.image.shape[1] + round(max(travels)) - round(min(travels))
    starts = range(0, length, WIDTH)  # in stretches, since each weighs every band
    stretches = [mosaic(pieces, start + at, np.full(WIDTH, WIDTH // 2)) for at in starts]
    return np.hstack(stretches)[:, :length], start


def with_neighbours(
    pieces: Iterable[tuple[VideoFrame, Band]],
) -> Iterator[tuple[VideoFrame, Band, list[Band]]]:
    """Each, as soon as the train has moved far enough for its view to be whole."""
    waiting, moved = deque[tuple[VideoFrame, Band]](), deque[Band](maxlen=2 * MAX_HELD)
    for frame, band in pieces:
        waiting.append((frame, band))
        if not moved or abs(band.travel_px - moved[-1].travel_px) > STANDING_PX:
            moved.append(band)
        wing = max(band.left, WIDTH - band.left - band.image.shape[1])
        while waiting and (
            len(waiting) > MAX_HELD or abs(band.travel_px - waiting[0][1].travel_px) >= wing
        ):
            yield *waiting.popleft(), list(moved)
        while abs(band.travel_px - moved[0].travel_px) > 2 * WIDTH:
            moved.popleft()
    for frame, band in waiting:
        yield frame, band, list(moved)
