"""Choose the few frames that the networks run on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from railzoo.bogie.entropy import entropy
from railzoo.bogie.findings import FrameName
from railzoo.bogie.motion import THUMB_WIDTH, Motion
from railzoo.bogie.predictor import PartModel
from railzoo.core.detections import Array
from railzoo.core.masks import Parts
from railzoo.io.video import VideoFrame, VideoReader

SPACING = (0.1, 0.19)  # picture widths that the train moves from one view to the next
IDLE_S = 2.0  # with no motion measured, there is still a view this often


@dataclass(frozen=True)
class Moment:
    shot: VideoFrame
    travel: float  # of the train in the picture, in its widths: the camera's drift is part of it
    entropy: float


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

    @property
    def size(self) -> tuple[int, int]:
        return self.image.shape[1], len(self.image)


class KeyframeSelector:
    """One pass over footage. Afterwards it knows the motion, and the last frame."""

    def __init__(self, reader: VideoReader) -> None:
        self.reader, self.motion = reader, Motion()
        self.first: VideoFrame | None = None
        self.last: VideoFrame | None = None

    def __iter__(self) -> Iterator[Moment]:
        """Of the frames at the right spacing, the one whose entropy lies furthest from theirs."""
        taken, waiting = None, list[Moment]()
        for moment in self._moments():
            moved = abs(moment.travel - taken.travel) if taken else 0.0
            if moved > SPACING[1] and waiting:
                usual = np.mean([each.entropy for each in [*waiting, moment]])
                yield (taken := max(waiting, key=lambda each: abs(each.entropy - usual)))
                waiting = [m for m in waiting if abs(m.travel - taken.travel) >= SPACING[0]]
                moved = abs(moment.travel - taken.travel)
            idle = (
                not taken
                or moment.shot is self.last
                or moment.shot.seconds - taken.shot.seconds > IDLE_S
            )
            if moved > SPACING[1] or (idle and (not self.motion.speed or moment.shot is self.last)):
                yield (taken := moment)
                waiting = []
            elif moved >= SPACING[0]:
                waiting = [*waiting[-3:], moment]

    def _moments(self) -> Iterator[Moment]:
        shot = measured = None
        for shot in self.reader:
            self.first = self.first or shot
            if self.motion.due(shot.seconds) or not self.reader.timed:
                yield self._measure(measured := shot)
        self.last = shot
        if shot and shot is not measured:
            yield self._measure(shot)

    def _measure(self, shot: VideoFrame) -> Moment:
        grey = shot.pixels(THUMB_WIDTH, False)
        self.motion.update(grey, shot.seconds)
        return Moment(shot, self.motion.travel + float(self.motion.camera[0]), entropy(grey))


def look(model: PartModel, moment: Moment) -> View:
    shot, width = moment.shot, model.card.spec.width
    image = shot.pixels(width, True)
    travel_px, zoom = moment.travel * width, shot.size[0] / width
    return View(shot.name, shot.index, shot.seconds, travel_px, zoom, image, *model.segment(image))
