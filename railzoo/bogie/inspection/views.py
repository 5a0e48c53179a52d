"""Choose the few frames that the networks run on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from railzoo.bogie.entropy import entropy
from railzoo.bogie.findings import FrameName
from railzoo.bogie.inspection.dropouts import DropoutFilter
from railzoo.bogie.motion import THUMB_WIDTH, Motion
from railzoo.bogie.predictor import PartModel
from railzoo.core.detections import Array
from railzoo.core.masks import Parts
from railzoo.io.video import FrameSource, VideoFrame

SPACING = (0.1, 0.19)  # picture widths that the train moves from one view to the next
IDLE_S = 2.0  # with no motion measured, there is still a view this often


@dataclass(frozen=True)
class Moment:
    """A frame at which the train's motion was measured."""

    frame: VideoFrame
    travel: float  # of the train in the picture, in its widths: the camera's drift is part of it
    entropy: float
    panned: bool = False  # beside a site's view, at an angle that its model has not learnt


@dataclass(frozen=True)
class View:
    """A chosen frame at the network's scale, and its parts."""

    name: FrameName
    index: int
    seconds: float
    travel_px: float
    zoom: float  # frame pixels per pixel here
    image: Array
    class_map: Array
    parts: Parts
    spoiled: bool = False
    panned: bool = False  # a bogie in it is counted, and not judged

    @property
    def size(self) -> tuple[int, int]:
        return self.image.shape[1], len(self.image)


class KeyframeSelector:
    """Reads `source` once. Afterwards it knows the motion, the dropouts and the end frames."""

    def __init__(self, source: FrameSource) -> None:
        self.source, self.motion = source, Motion()
        self.dropouts = DropoutFilter(self.motion)
        self.first: VideoFrame | None = None
        self.last: VideoFrame | None = None

    def __iter__(self) -> Iterator[Moment]:
        """Of the frames at the right spacing, the one whose entropy lies furthest from theirs."""
        taken, moment, waiting, was_moving = None, None, list[Moment](), False
        for moment in self._moments():
            moved = abs(moment.travel - taken.travel) if taken else 0.0
            if moved > SPACING[1] and waiting:
                usual = np.mean([each.entropy for each in [*waiting, moment]])
                yield (taken := max(waiting, key=lambda each: abs(each.entropy - usual)))
                waiting = [m for m in waiting if abs(m.travel - taken.travel) >= SPACING[0]]
                moved = abs(moment.travel - taken.travel)
            is_due = not taken or was_moving or moment.frame.seconds - taken.frame.seconds > IDLE_S
            if moved > SPACING[1] or (is_due and not self.motion.speed):
                yield (taken := moment)
                waiting = []
            elif moved >= SPACING[0]:
                waiting = [*waiting[-3:], moment]
            was_moving = bool(self.motion.speed and self.motion.moving_s)
        if moment and moment is not taken:
            yield moment

    def _frames(self) -> Iterator[VideoFrame]:
        for frame in self.source:
            self.first, self.last = self.first or frame, frame
            yield frame

    def _moments(self) -> Iterator[Moment]:
        frame = measured = None
        for frame in self.dropouts.frames(self._frames()):
            if self.motion.due(frame.seconds) or not self.source.timed:
                yield self._measure(measured := frame)
        if frame and frame is not measured:
            yield self._measure(frame)

    def _measure(self, frame: VideoFrame) -> Moment:
        grey = frame.pixels(THUMB_WIDTH, False)
        self.motion.update(grey, frame.seconds)
        return Moment(frame, self.motion.travel + float(self.motion.camera[0]), entropy(grey))


def look(model: PartModel, moment: Moment) -> View:
    """Segment a chosen frame."""
    frame, width = moment.frame, model.card.spec.width
    image = frame.pixels(width, True)
    class_map, parts = model.segment(image)
    return View(
        name=frame.name,
        index=frame.index,
        seconds=frame.seconds,
        travel_px=moment.travel * width,
        zoom=frame.size[0] / width,
        image=image,
        class_map=class_map,
        parts=parts,
        spoiled=frame.spoiled,
        panned=moment.panned,
    )
