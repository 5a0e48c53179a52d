"""The frames of a watched folder, in their order and only once they are whole."""

import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from railzoo.core.errors import InputError, NotInspectable
from railzoo.io.files import natural_key, stamp_of
from railzoo.io.images import ImageReader
from railzoo.io.watching import FolderWatcher
from railzoo.rail.findings import FrameRecord
from railzoo.rail.inspection.sources import FRAME_SUFFIXES
from railzoo.rail.survey.numbering import frames_apart, in_run_order

SETTLE_S = 0.1
PATIENCE_S = 5.0  # with a half-written frame, once a later one is there
NEWEST = 8  # files that may still be open in the camera's software


class Arrivals:
    """Call `poll` again and again, and take frames from the left of `queue`.

    Args:
        known: The records of the frames that an earlier run examined. They may be gone.
    """

    def __init__(self, root: Path, out: Path | None, known: Iterable[FrameRecord]) -> None:
        self._examined: dict[str, tuple[int, int]] = {}  # with the stamp that each had then
        self._unreadable: set[str] = set()
        for record in known:
            self.note(record)
        self.root, self.names = root, list(self._examined)  # all that were queued, in order
        self.queue: deque[str] = deque()
        self._watcher = FolderWatcher(root, FRAME_SUFFIXES, SETTLE_S, out)
        self._known = set(self.names)
        self._settled: list[str] = []
        self._late: list[str] = []
        self._unfinished: dict[str, tuple[tuple[int, int], float]] = {}  # stamp, and since when
        self._changed: list[str] = []
        self._refuse_reuse(self._changed_of(self.names))

    def poll(self, last_call: bool = False) -> bool:
        """Queue what has arrived; on the `last_call`, whole or not.

        Returns true if a frame came late or has changed, so that the run must be put together anew.
        """
        given = self._watcher.poll(last_call)
        self._changed += self._changed_of(given + self._watcher.waiting * last_call)
        if fresh := [name for name in given if name not in self._known]:
            self._settled = in_run_order(self._settled + fresh)
        growing = [name for name in self._watcher.waiting if name not in self._known]
        if last_call:
            self._settled, growing = in_run_order(self._settled + growing), []
        ready = self._settled if last_call else self._settled[: self._count_ready(growing)]
        self._settled = self._settled[len(ready) :]
        idle = last_call or not self.queue
        for name in ready:
            if self.names and not _comes_after(self.names[-1], name):
                self._late.append(name)
            else:
                self.names.append(name)
                self.queue.append(name)
        self._known.update(ready)
        # Not while frames wait, or a steady trickle of late ones would keep them waiting for ever.
        if not (idle and (self._changed or self._late)):
            return False
        self._refuse_reuse(self._changed)
        self.names, self._late, self._changed = in_run_order(self.names + self._late), [], []
        return True

    def note(self, record: FrameRecord) -> None:
        """Remember an examined frame, in case it is still being written after all."""
        self._examined[record.name] = record.stamp
        if record.problem and record.problem[0] == "unreadable":
            self._unreadable.add(record.name)
        else:
            self._unreadable.discard(record.name)

    def _count_ready(self, growing: list[str]) -> int:
        """How many settled frames come before the first that is still being written."""
        for at, name in enumerate(self._settled):
            if growing and _comes_after(growing[0], name):
                return at
            later = len(self._settled) - 1 - at
            if later < NEWEST and self._is_unfinished(name, bool(later)):
                return at
        return len(self._settled)

    def _is_unfinished(self, name: str, holds_up_others: bool) -> bool:
        stamp, now = stamp_of(self.root / name), time.monotonic()
        if name not in self._unfinished or self._unfinished[name][0] != stamp:
            with suppress(NotInspectable):
                ImageReader(self.root / name).grey(8)
                self._unfinished.pop(name, None)
                return False
            self._unfinished[name] = stamp, now
        return not holds_up_others or now - self._unfinished[name][1] < PATIENCE_S

    def _changed_of(self, names: Iterable[str]) -> list[str]:
        examined = (name for name in names if name in self._examined)
        return [n for n in examined if stamp_of(self.root / n) not in (self._examined[n], (0, 0))]

    def _refuse_reuse(self, changed: list[str]) -> None:
        """Other track under the names of cleared frames would take the place of their results."""
        whole = [name for name in changed if name not in self._unreadable]
        if whole and not (self.root / self.names[-1]).exists():
            raise InputError(
                f"{self.root / whole[0]}: a frame of this name was inspected and cleared away, "
                "so the camera seems to count anew. Choose another --out for its new frames."
            )


def _comes_after(earlier: str, name: str) -> bool:
    if frames_apart(name, earlier):  # also across the wrap of a counter
        return False
    return bool(frames_apart(earlier, name)) or natural_key(name) > natural_key(earlier)
