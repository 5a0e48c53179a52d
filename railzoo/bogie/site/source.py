"""A camera's frames as the views that its site model was trained on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import chain

import numpy as np

from railzoo.bogie.findings import Examination, FrameBox
from railzoo.bogie.site.perspective import NOISE, FlowSampler, misfit, warped
from railzoo.bogie.site.stitching import Band, bands, widened, with_neighbours
from railzoo.bogie.site.viewpoint import HEIGHT, VIEW_SIZE, WHEEL_PX, WIDTH, Viewpoint
from railzoo.core.detections import Array
from railzoo.core.errors import InputError
from railzoo.io.images import scaled
from railzoo.io.video import FrameSource, Problem, VideoFrame

SAME_SHAPE = 0.02
DECIDING_PAIRS, MAX_HELD, HELD_STEP_S = 4, 48, 1 / 61
CLEARLY_BETTER = 0.8
PAN_STEP_PX = 0.25 * WIDTH  # so that some view holds the whole of the longest bogie


@dataclass(frozen=True, kw_only=True)
class _View(VideoFrame):
    camera: VideoFrame  # that it is cut from


class SiteSource:
    """Wraps a `FrameSource`. Its frames are views, sized so that a wheel keeps its pixels.

    If the train's motion shows that the camera looks the other way along the track than it did,
    `viewpoint` becomes its mirror image.
    """

    def __init__(self, source: FrameSource, viewpoint: Viewpoint) -> None:
        self.source, self.viewpoint, self._frame_width = source, viewpoint, 1

    @property
    def title(self) -> str:
        return self.source.title

    @property
    def timed(self) -> bool:
        return self.source.timed

    @property
    def count(self) -> int:
        return self.source.count

    @property
    def problems(self) -> list[Problem]:
        return self.source.problems

    @property
    def started(self) -> tuple[datetime, str] | None:
        return self.source.started

    def __iter__(self) -> Iterator[VideoFrame]:
        for frame, band, others in with_neighbours(self.bands()):
            size = round(WIDTH * self._zoom), round(HEIGHT * self._zoom)
            view = replace(frame, size=size, pixels=partial(_pixels, band, others))
            yield _View(**vars(replace(view, sampler=frame.sample)), camera=frame)

    def panned(self, view: VideoFrame, rightwards: bool) -> Iterator[tuple[int, VideoFrame]]:
        """Further views of the frame of one of its own, out to that frame's edge, nearest first.

        Each comes with the column of the first at which it starts.
        """
        assert isinstance(view, _View)
        left, right = self.viewpoint.reach
        furthest = max(right - WIDTH, 0) if rightwards else min(left, 0)
        steps = int(np.ceil(abs(furthest) / PAN_STEP_PX))
        for column in np.linspace(0, furthest, steps + 1)[1:].astype(int).tolist():
            pixels = partial(_panned_pixels, view.camera, self.viewpoint.from_column(column))
            yield column, replace(view, pixels=pixels)

    def bands(self) -> Iterator[tuple[VideoFrame, Band]]:
        """The frames that are needed to follow the train, each with its band."""
        frames, held = self._checked(), list[VideoFrame]()
        yield from bands(self._until_decided(frames, held), self.viewpoint, not self.timed)
        yield from bands(chain(held, frames), self.viewpoint, not self.timed)

    def frame_box(self, view_xyxy: Array) -> Array:
        """From the pixels of one of its frames to those of the camera's."""
        return self.viewpoint.frame_box(view_xyxy / self._zoom) * self._frame_width

    def move_boxes_to_frames(self, run: Examination) -> None:
        """Give every box of `run` in the camera's pixels, and keep the view's as `view_xyxy`."""

        def moved(box: FrameBox) -> FrameBox:
            x0, y0, x1, y1 = self.frame_box(np.array(box.xyxy)).round(1).tolist()
            return FrameBox(box.frame, (x0, y0, x1, y1), box.xyxy)

        for finding in run.findings:
            finding.boxes = [moved(box) for box in finding.boxes]
        for part in (part for bogie in run.bogies for part in bogie.parts):
            part.box = part.box and moved(part.box)

    @property
    def _zoom(self) -> float:
        return self.viewpoint.wheel * self._frame_width / WHEEL_PX

    def _checked(self) -> Iterator[VideoFrame]:
        for frame in self.source:
            (width, height), aspect = frame.size, self.viewpoint.aspect
            if abs(height / width / aspect - 1) > SAME_SHAPE:
                raise InputError(
                    f"{self.title}: its frames are {width}×{height}, but the site's camera gives "
                    f"{width}×{round(width * aspect)} at that width. Run `railzoo adapt bogie` for "
                    "each camera on its own."
                )
            self._frame_width = width
            yield frame

    def _until_decided(
        self, frames: Iterator[VideoFrame], held: list[VideoFrame]
    ) -> Iterator[VideoFrame]:
        """Pass on the frames before the train. Those in which it starts to move go to `held`."""
        sampler, moves = FlowSampler(), list[Array]()
        for frame in frames:
            if (pair := sampler.update(frame)) is not None:
                moves.append(pair)
            if not (held and self.timed) or frame.seconds - held[-1].seconds >= HELD_STEP_S:
                held.append(frame)
            if len(moves) == DECIDING_PAIRS:
                self.viewpoint = _facing(self.viewpoint, np.concatenate(moves))
                return
            if len(held) > MAX_HELD:
                yield held.pop(0)


def _facing(viewpoint: Viewpoint, moves: Array) -> Viewpoint:
    """It, or its mirror image if the points move towards that one's vanishing point."""
    ours, other = (
        np.median(np.abs(misfit(moves, each.vanishing_point))) + NOISE / 4
        for each in (viewpoint, viewpoint.mirrored())
    )
    return viewpoint.mirrored() if other < CLEARLY_BETTER * ours else viewpoint


def _pixels(band: Band, others: list[Band], width: int, colour: bool) -> Array:
    return scaled(widened(band, others), width, colour)


def _panned_pixels(frame: VideoFrame, matrix: Array, width: int, colour: bool) -> Array:
    return scaled(warped(frame, matrix, VIEW_SIZE, darkest=1), width, colour)
