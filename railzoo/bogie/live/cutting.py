"""Cut a stream's frames into trains, at little cost while there is none."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from railzoo.bogie.inspection.coverage import MAX_GAP
from railzoo.bogie.inspection.run import Examiner
from railzoo.bogie.inspection.samples import take_sample
from railzoo.bogie.live.blindness import Blindness
from railzoo.bogie.motion import THUMB_WIDTH, Motion
from railzoo.io.video import Problem, VideoFrame

CHECK_S = 0.25  # between looks at a stream with no train
LEAD_S, LEAD_FPS, LEAD_CHECKS = 1.0, 70, 16  # kept for a fast train; and for a slow one
# A train is over after so long without motion: at least; at most; if the picture failed on it;
# and if it stands in view.
QUIET_S, MAX_QUIET_S, INTERRUPTED_S, STANDING_S = 2.0, 30.0, 10.0, 600.0
USUAL_BOGIE = 0.6  # picture widths, until one has been seen


@dataclass
class Passage:
    """The frames of one train, as a `FrameSource`. They can be read once."""

    title: str
    frames: Iterable[VideoFrame] = ()
    started: tuple[datetime, str] | None = None
    problems: list[Problem] = field(default_factory=list)
    count: int = 0
    timed: bool = True

    def __iter__(self) -> Iterator[VideoFrame]:
        for frame in self.frames:
            self.count = frame.index + 1
            yield frame


class TrainCutter:
    """Iterate it for the frames that lead up to each train, and read `train` after each such list.

    While no train is in view it yields an empty list a few times a second.
    """

    def __init__(self, frames: Iterable[VideoFrame]) -> None:
        self.seconds = 0.0  # of the latest frame
        self.blindness = Blindness()
        self._frames, self._recent = self._remembering(frames), deque[VideoFrame]()

    def __iter__(self) -> Iterator[list[VideoFrame]]:
        motion, checked = Motion(), deque[VideoFrame](maxlen=LEAD_CHECKS)
        is_probing = False
        for frame in self._frames:
            if is_probing and motion.due(frame.seconds):
                motion.update(frame.pixels(THUMB_WIDTH, False), frame.seconds)
                is_probing = bool(motion.speed)
            if not checked or frame.seconds - checked[-1].seconds >= CHECK_S:
                checked.append(frame)
                if self.blindness.check(take_sample(frame), frame.seconds) and not is_probing:
                    motion.update(frame.pixels(THUMB_WIDTH, False), frame.seconds)
                    is_probing = True
                yield []
            if motion.moving_s:
                self.blindness.end(frame.seconds)
                yield [*(f for f in checked if f.index < self._recent[0].index), *self._recent]
                motion, is_probing = Motion(), False
                checked.clear()
        self.blindness.end(self.seconds)

    def train(self, lead: list[VideoFrame], examiner: Examiner) -> Iterator[VideoFrame]:
        """The frames of `lead` and after it, until `examiner` has seen the train go."""
        yield from lead
        dropouts = examiner.selector.dropouts
        noticed_s = checked_s = lead[-1].seconds
        for frame in self._frames:
            yield frame
            if frame.seconds - checked_s >= CHECK_S and not frame.spoiled:
                checked_s, moved_s = frame.seconds, lead[0].seconds + dropouts.last_moved_s
                if _has_gone(examiner, frame.seconds - max(noticed_s, moved_s)):
                    self.blindness.is_stuck = dropouts.is_interrupted
                    return

    def _remembering(self, frames: Iterable[VideoFrame]) -> Iterator[VideoFrame]:
        for frame in frames:
            self.seconds = frame.seconds
            if not self._recent or frame.seconds - self._recent[-1].seconds >= 1 / LEAD_FPS:
                self._recent.append(frame)
                while frame.seconds - self._recent[0].seconds > LEAD_S:
                    self._recent.popleft()
            yield frame


def _has_gone(examiner: Examiner, quiet_s: float) -> bool:
    """Whether so long has passed without motion that no more bogies can belong to the train."""
    dropouts = examiner.selector.dropouts
    if quiet_s < QUIET_S or not examiner.selector.motion.moving_s:
        return quiet_s >= QUIET_S
    if dropouts.is_standing:
        return quiet_s > STANDING_S
    if dropouts.is_interrupted:
        return quiet_s > INTERRUPTED_S
    bogie_length = examiner.passed[-1].length if examiner.passed else USUAL_BOGIE
    return quiet_s > MAX_QUIET_S or quiet_s * dropouts.last_speed > MAX_GAP * bogie_length - 1
