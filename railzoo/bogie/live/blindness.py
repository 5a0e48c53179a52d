"""Whether a camera with no train in view would show one."""

import cv2

from railzoo.bogie.inspection.dropouts import BLIND
from railzoo.bogie.inspection.samples import is_flat, is_same, jumps
from railzoo.core.detections import Array
from railzoo.io.video import Problem

BLANK, STUCK = "the picture was blank", "the picture was frozen"
# Noise looks so, and so does a train that is too fast or too near to be followed.
RESTLESS = "the picture kept changing, but showed no train to follow"
MIN_BLIND_S = 0.7
MIN_STUCK_S = 300.0  # no live camera holds every pixel to within one grey level for so long


class Blindness:
    """Give it a few samples a second. `problems` gains each blind stretch once it has ended."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.is_stuck = False  # known to be, since it froze on a moving train
        self._before: Array | None = None  # the last sample that was a change
        self._exact: Array | None = None  # likewise, if the least change counts
        self._reason: str | None = None
        self._since_s = self._latest_s = 0.0

    @property
    def ongoing(self) -> tuple[str, float] | None:
        """Why the picture shows nothing now, and since when; None if it does, or only just."""
        least_s = MIN_STUCK_S if self._reason == STUCK and not self.is_stuck else MIN_BLIND_S
        is_long = self._latest_s - self._since_s >= least_s
        return (self._reason, self._since_s) if self._reason and is_long else None

    def check(self, sample: Array, seconds: float) -> bool:
        """Take in the next sample, and return whether the picture has changed."""
        before, exact = self._before, self._exact
        is_changed = before is not None and not is_same(before, sample)
        is_exact = not is_changed and exact is not None and cv2.absdiff(exact, sample).max() <= 1
        reason: str | None
        if is_flat(sample):
            reason = BLANK
        elif is_changed and before is not None:
            reason = RESTLESS if jumps(before, sample) else None
        else:
            reason = STUCK if is_exact or self.is_stuck else None
        if reason != self._reason:
            self._list(seconds)
            self._reason, self._since_s = reason, seconds
        self._latest_s, self.is_stuck = seconds, self.is_stuck and not is_changed
        self._before = sample if is_changed or before is None else before
        self._exact = exact if is_exact else sample
        return is_changed

    def end(self, seconds: float) -> None:
        """A train has come, or the frames have ended."""
        self._list(seconds)
        self._reason = self._before = self._exact = None

    def _list(self, until_s: float) -> None:
        if ongoing := self.ongoing:
            self.problems.append(Problem(0, ongoing[0], BLIND, (ongoing[1], until_s)))
