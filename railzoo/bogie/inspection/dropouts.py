"""Stretches in which the camera did not show the train: blank, frozen, skipped or garbled."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from railzoo.bogie.inspection.samples import (
    WIDE_EXTENT,
    change_extent,
    changed_all_over,
    is_flat,
    is_same,
    jumps,
    take_sample,
)
from railzoo.bogie.motion import MEMORY_S, THUMB_WIDTH, Motion
from railzoo.core.detections import Array
from railzoo.io.video import Problem, VideoFrame
from railzoo.io.video.frames import UNREADABLE

BLIND, FROZEN = "blind", "frozen"
HOLD_S = 0.3  # a picture that is held for less is a doubled frame
CONFIRM_S = 0.15  # after a jump: a train goes on changing the picture, a lamp does not
# Distances are in picture widths, and speeds in those a second.
LOST = 0.6  # a bogie can cross the middle unseen within it
LOST_UNTRACKED = 1.2
CRAWL = 0.25  # a faster train cannot stop or start between two looks
MARK_STEP, MARKS = 0.04, 4
CONTINUES = 0.4  # the most of a change that one step of the train may leave unexplained


@dataclass(frozen=True)
class _Seen:
    frame: VideoFrame
    sample: Array


class DropoutFilter:
    """Passes on the frames that show something new, and lists the dropouts in `problems`.

    The caller updates `motion` with each frame before it asks for the next. Across a dropout the
    filter moves it on by the distance that the train ran unseen.
    """

    def __init__(self, motion: Motion) -> None:
        self.motion, self.problems = motion, list[Problem]()
        self.starts_in_view = False  # the train was across the picture when it first moved
        self._shown: _Seen | None = None  # the last frame that differed from the one before
        self._speed = self._step_s = 0.0  # the train's then, and the time since the one before
        self._held = False  # whether it has been repeated
        self._blank: _Seen | None = None  # the first of the flat frames since
        self._jump: tuple[Problem, _Seen] | None = None  # a freeze, if a train proves to be there
        self._marks = deque[tuple[float, Array]](maxlen=2 * MARKS)  # samples, by travel
        self._marked, self._first_speed = 0, 0.0
        self._tracked = 0.0, 0.0  # when motion was last confirmed, and at what speed
        self._lost_in_view: bool | None = None  # whether it was since lost, rather than left

    @property
    def last_moved_s(self) -> float:
        """When the train was last seen to move, or came out of a dropout."""
        return self._tracked[0]

    @property
    def last_speed(self) -> float:
        """The train's speed when it was last seen to move."""
        return abs(self._tracked[1])

    @property
    def is_standing(self) -> bool:
        """Whether the train last moved slowly, and was then still across the picture."""
        return self.last_speed < CRAWL and self._is_in_view()

    @property
    def is_interrupted(self) -> bool:
        """Whether the picture went blank or froze on a moving train, and still is so."""
        return bool(self._blank or self._held) and abs(self._speed) > CRAWL and self._is_in_view()

    def frames(self, frames: Iterable[VideoFrame]) -> Iterator[VideoFrame]:
        """Leave out flat frames and repeats. A standing picture is passed on every `HOLD_S`."""
        frame, passed_s = None, 0.0
        for frame in frames:
            seen = _Seen(frame, take_sample(frame))
            if self._shown and not self._blank and is_same(self._shown.sample, seen.sample):
                self._held = True
                if frame.seconds - passed_s >= HOLD_S:
                    passed_s = frame.seconds
                    if abs(self.motion.speed) > CRAWL:  # or it would be taken to have run on
                        self.motion.resume(self.motion.travel, 0, frame.seconds)
                    yield frame
            elif is_flat(seen.sample):
                self._blank = self._blank or seen
            else:
                self._close(seen)
                passed_s = frame.seconds
                yield frame
                self._note(seen)
        if frame:
            self._close_at_end(frame)

    def _close(self, seen: _Seen) -> None:
        """List what lay between the last new picture and this one, and bridge it."""
        shown, now = self._shown, seen.frame.seconds
        gap_s = now - shown.frame.seconds if shown else now
        ran_unseen = abs(self._speed) * gap_s > LOST
        if not (ran_unseen or gap_s >= HOLD_S):
            return
        if self._blank:
            is_lost = self._is_blind(self._blank, [shown, seen])
            problem = self._blind(self._blank, now)
        elif shown and self._held:
            jumped, problem = jumps(shown.sample, seen.sample), self._frozen(shown, now)
            was_fast = ran_unseen and abs(self._speed) > CRAWL
            is_lost = bool(self._speed) and (jumped or was_fast) and self._is_in_view()
            if jumped and not is_lost:
                self._jump = problem, seen
        elif shown:
            is_lost = ran_unseen and self._is_in_view()
            problem = _stretch(
                seen.frame, "frames are missing", UNREADABLE, shown.frame.seconds, now
            )
        else:
            return
        if is_lost:
            self.problems.append(problem)
            if shown and self._speed:
                self._bridge(shown.frame, seen.frame)

    def _close_at_end(self, last: VideoFrame) -> None:
        shown = self._shown
        gap_s = last.seconds - shown.frame.seconds if shown else np.inf
        ran_unseen = abs(self._speed) * gap_s > LOST
        if self._blank:
            if (ran_unseen or gap_s >= HOLD_S) and self._is_blind(self._blank, [shown]):
                self.problems.append(self._blind(self._blank, last.seconds))
        elif shown and self.is_interrupted:
            self.problems.append(self._frozen(shown, last.seconds))

    def _note(self, seen: _Seen) -> None:
        """Remember a new picture, now that the motion has taken it in."""
        self._step_s = seen.frame.seconds - self._shown.frame.seconds if self._shown else 0.0
        self._shown, self._speed, self._held, self._blank = seen, self.motion.speed, False, None
        if self._jump and seen.frame.seconds - self._jump[1].frame.seconds >= CONFIRM_S:
            (problem, after), self._jump = self._jump, None
            if changed_all_over(after.sample, seen.sample):
                self.problems.append(problem)
        self._first_speed = self._first_speed or abs(self._speed)
        self._check_tracking(seen.frame)
        if abs(self.motion.travel - (self._marks[-1][0] if self._marks else 0)) >= MARK_STEP:
            self._marks.append((self.motion.travel, seen.sample))
            self._marked += 1
            if self._marked == MARKS and self._first_speed < CRAWL:
                self.starts_in_view = self._is_in_view()

    def _check_tracking(self, frame: VideoFrame) -> None:
        """Noise, haze or a cover show as a fast train that is lost for a while, and found again."""
        then, speed = self._tracked
        now = self.motion.moving_s[1] if self.motion.moving_s else 0
        if now > then:
            slower = min(abs(speed), abs(self.motion.speed))
            is_long = now - then > MEMORY_S and slower * (now - then) > LOST_UNTRACKED
            if self._lost_in_view and slower > CRAWL and is_long:
                what = "the train cannot be made out"
                self.problems.append(_stretch(frame, what, BLIND, then, now))
            self._tracked, self._lost_in_view = (now, self.motion.speed), None
        elif self._lost_in_view is None and frame.seconds - then > HOLD_S:
            self._lost_in_view = self._is_in_view()

    def _bridge(self, before: VideoFrame, after: VideoFrame) -> None:
        """Move the train on, unless the picture goes on from where it stopped."""
        step = _next_step(before, after, abs(self._speed) * self._step_s)
        speed = float(np.copysign(self._speed, step)) if step else self._speed
        unseen = step or speed * (after.seconds - before.seconds)
        since = self._marks[-1][0] if self._marks else self.motion.travel
        self.motion.resume(since + unseen, speed, after.seconds)
        self._tracked = after.seconds, speed

    def _is_in_view(self) -> bool:
        """Whether the train was across the picture over the last stretch that it moved."""
        if len(self._marks) < 2:
            return False
        travel, latest = self._marks[-1]
        far_enough = (s for at, s in reversed(self._marks) if abs(travel - at) >= MARKS * MARK_STEP)
        return changed_all_over(next(far_enough, self._marks[0][1]), latest)

    def _is_blind(self, blank: _Seen, beside: list[_Seen | None]) -> bool:
        """A plain backdrop is flat too, but a train comes and goes on it from one side."""
        extents = [change_extent(blank.sample, seen.sample) for seen in beside if seen]
        return not extents or not all(0 < extent <= WIDE_EXTENT for extent in extents)

    def _blind(self, blank: _Seen, until_s: float) -> Problem:
        return _stretch(blank.frame, "the picture is blank", BLIND, blank.frame.seconds, until_s)

    def _frozen(self, shown: _Seen, until_s: float) -> Problem:
        return _stretch(shown.frame, "the picture is frozen", FROZEN, shown.frame.seconds, until_s)


def _stretch(frame: VideoFrame, what: str, cause: str, start_s: float, stop_s: float) -> Problem:
    reason = f"{what} from {start_s:.1f} to {stop_s:.1f} s: vehicles may have passed unseen"
    return Problem(frame.name, reason, cause, (start_s, stop_s))


def _next_step(before: VideoFrame, after: VideoFrame, step: float) -> float:
    """`step` or `-step` if `after` shows the train that far on from `before`, and else 0."""
    old, new = (cv2.blur(frame.pixels(THUMB_WIDTH, False), (3, 3)) for frame in (before, after))
    if old.shape != new.shape:
        return 0.0
    change = cv2.absdiff(old, new)

    def unexplained(shift: float) -> float:
        matrix = np.array([[1, 0, shift * THUMB_WIDTH], [0, 1, 0]])
        moved = cv2.warpAffine(old, matrix, old.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        return float(np.minimum(cv2.absdiff(moved, new), change).sum())

    best = min(step, -step, key=unexplained)
    return best if unexplained(best) < CONTINUES * change.sum() else 0.0
