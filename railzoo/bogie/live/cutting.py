"""Cut a stream's frames into trains, at little cost while there is none."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from railzoo.bogie.inspection.coverage import MAX_GAP
from railzoo.bogie.inspection.dropouts import BLIND
from railzoo.bogie.inspection.run import Examiner
from railzoo.bogie.inspection.samples import is_flat, is_same, jumps, take_sample
from railzoo.bogie.motion import THUMB_WIDTH, Motion
from railzoo.core.detections import Array
from railzoo.io.video import Problem, VideoFrame

CHECK_S = 0.25  # between looks at a stream with no train
LEAD_S, LEAD_FPS, LEAD_CHECKS = 1.0, 70, 16  # kept for a fast train; and for a slow one
MIN_BLIND_S = 0.7
# A train is over after so long without motion: at least; at most; if the picture failed on it;
# and if it stands in view.
QUIET_S, MAX_QUIET_S, INTERRUPTED_S, STANDING_S = 2.0, 30.0, 10.0, 600.0
USUAL_BOGIE = 0.6  # picture widths, until one has been seen
BLANK, RESTLESS = (
    "the picture was blank",
    "the picture kept changing, but showed no train to follow",
)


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
    """Call `wait`, then read `train`, and so on in turns.

    Args:
        on_check: Is called a few times a second while no train is in view.
    """

    def __init__(self, frames: Iterable[VideoFrame], on_check: Callable[[], None]) -> None:
        self.problems: list[Problem] = []  # from while no train was in view
        self.seconds = 0.0  # of the latest frame
        self._on_check, self._frames = on_check, self._remembering(frames)
        self._recent = deque[VideoFrame]()
        self._blind: tuple[str, VideoFrame] | None = None

    def wait(self) -> list[VideoFrame] | None:
        """Read until something moves like a train. Return the frames that led up to it."""
        motion, checked = Motion(), deque[VideoFrame](maxlen=LEAD_CHECKS)
        before, is_probing = None, False
        for frame in self._frames:
            if is_probing and motion.due(frame.seconds):
                motion.update(frame.pixels(THUMB_WIDTH, False), frame.seconds)
                is_probing = bool(motion.speed)
            if not checked or frame.seconds - checked[-1].seconds >= CHECK_S:
                checked.append(frame)
                sample = take_sample(frame)
                is_changed = before is not None and not is_same(before, sample)
                self._note_blindness(frame, _blindness(before if is_changed else None, sample))
                if is_changed and not is_probing:
                    motion.update(frame.pixels(THUMB_WIDTH, False), frame.seconds)
                    is_probing = True
                before = sample if is_changed or before is None else before
                self._on_check()
            if motion.moving_s:
                self._note_blindness(frame, None)
                older = [each for each in checked if each.index < self._recent[0].index]
                return [*older, *self._recent]
        if checked:
            self._note_blindness(checked[-1], None)
        return None

    def train(self, lead: list[VideoFrame], examiner: Examiner) -> Iterator[VideoFrame]:
        """The frames of `lead` and after it, until `examiner` has seen the train go."""
        yield from lead
        noticed_s = checked_s = lead[-1].seconds
        for frame in self._frames:
            yield frame
            if frame.seconds - checked_s >= CHECK_S and not frame.spoiled:
                checked_s = frame.seconds
                moved_s = lead[0].seconds + examiner.selector.dropouts.last_moved_s
                if _has_gone(examiner, frame.seconds - max(noticed_s, moved_s)):
                    return

    def _remembering(self, frames: Iterable[VideoFrame]) -> Iterator[VideoFrame]:
        for frame in frames:
            self.seconds = frame.seconds
            if not self._recent or frame.seconds - self._recent[-1].seconds >= 1 / LEAD_FPS:
                self._recent.append(frame)
                while frame.seconds - self._recent[0].seconds > LEAD_S:
                    self._recent.popleft()
            yield frame

    def _note_blindness(self, frame: VideoFrame, reason: str | None) -> None:
        if self._blind and self._blind[0] != reason:
            (why, first), self._blind = self._blind, None
            if frame.seconds - first.seconds >= MIN_BLIND_S:
                span = first.seconds - CHECK_S, frame.seconds
                self.problems.append(Problem(first.name, why, BLIND, span))
        if reason and not self._blind:
            self._blind = reason, frame

    @property
    def blind_since(self) -> tuple[str, float] | None:
        """Why the picture shows nothing now, and since when; None if it does, or only just."""
        if self._blind and self.seconds - self._blind[1].seconds >= MIN_BLIND_S:
            return self._blind[0], self._blind[1].seconds
        return None


def _blindness(before: Array | None, sample: Array) -> str | None:
    """Noise looks restless, and so does a train that is too fast or too near to be followed."""
    if is_flat(sample):
        return BLANK
    return RESTLESS if before is not None and jumps(before, sample) else None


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
