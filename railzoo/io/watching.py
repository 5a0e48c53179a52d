"""Notice the files that arrive in a folder, and tell when each has stopped growing."""

import logging
import os
import time
from collections.abc import Collection
from pathlib import Path

from railzoo.io.files import is_system_folder, natural_key, stamp_of

log = logging.getLogger(__name__)

POLL_S = 0.05  # between two calls of `poll`, in a run that has nothing to do
COARSE_CLOCK_S = 2.5  # FAT keeps a folder's time only to two seconds
RECHECK_S, RECHECK_SLICE_S = 0.5, 0.001  # between rounds of the settled files; and of each poll


class FolderWatcher:
    """Call `poll` again and again. It asks the file system, so network shares work too.

    Args:
        root: Watched with its subfolders, but for `ignore`.
        suffixes: In lower case. Hidden and system files are left out.
        settle_s: For how long a file's size and time must stay the same.
        ignore: A folder to leave out, such as the run's own output.
    """

    def __init__(
        self, root: Path, suffixes: Collection[str], settle_s: float, ignore: Path | None = None
    ) -> None:
        self.root, self.suffixes, self.settle_s = root, suffixes, settle_s
        self._ignore = ignore and ignore.resolve()
        self._known: set[str] = set()
        # Each folder's stamp when it was last listed, and since when it has had that stamp.
        self._folders: dict[str, tuple[tuple[int, int], float]] = {"": ((0, 0), 0.0)}
        self._waiting: dict[str, tuple[tuple[int, int], float]] = {}
        self._given: dict[str, tuple[int, int]] = {}  # with the stamp that each had then
        self._round: list[str] = []  # those that are yet to be looked at again
        self._round_due = 0.0
        self._unlisted: set[str] = set()

    @property
    def waiting(self) -> list[str]:
        """The files that were seen but have not settled, in natural order."""
        return sorted(self._waiting, key=natural_key)

    def poll(self, last_call: bool = False) -> list[str]:
        """Relative POSIX names of the files that have settled since the last call.

        A name comes again if its file has grown or was written anew, as recorders reuse names.
        Looking for those is spread over many calls, but the `last_call` looks at everything.
        """
        now = time.monotonic()
        for prefix in list(self._folders):
            self._list(prefix, now, last_call)
        self._recheck(now, last_call)
        settled = []
        for name, (stamp, since) in list(self._waiting.items()):
            if not (self.root / name).exists():  # it was renamed into place, or removed
                del self._waiting[name]
                self._known.remove(name)
            elif (latest := stamp_of(self.root / name)) != stamp:
                self._waiting[name] = latest, now
            elif now - since >= self.settle_s:
                del self._waiting[name]
                self._given[name] = stamp
                settled.append(name)
        return sorted(settled, key=natural_key)

    def _recheck(self, now: float, every_one: bool) -> None:
        if every_one or (not self._round and now >= self._round_due):
            self._round, self._round_due = list(self._given), now + RECHECK_S
        until = time.monotonic() + RECHECK_SLICE_S
        while self._round and (every_one or time.monotonic() < until):
            name = self._round.pop()  # the newest first
            if (stamp := stamp_of(self.root / name)) != self._given[name]:
                del self._given[name]
                self._waiting[name] = stamp, now

    def _list(self, prefix: str, now: float, anyway: bool = False) -> None:
        """List a folder, unless it has long been unchanged."""
        folder = self.root / prefix
        stamp, (listed, since) = stamp_of(folder), self._folders[prefix]
        if stamp == listed and now - since > COARSE_CLOCK_S and not anyway:
            if now - since < 2 * COARSE_CLOCK_S:
                return
            since = now - COARSE_CLOCK_S  # now and then anyway: some shares keep no folder times
        self._folders[prefix] = stamp, since if stamp == listed else now
        try:
            entries = os.listdir(folder)
        except OSError as error:
            was_cleared = prefix and isinstance(error, FileNotFoundError)
            if not was_cleared and prefix not in self._unlisted:
                self._unlisted.add(prefix)
                log.warning("%s cannot be read (%s). Trying again.", folder, error.strerror)
            return
        self._unlisted.discard(prefix)
        for entry in entries:
            if (name := prefix + entry) in self._known or entry.startswith("."):
                continue
            self._known.add(name)
            if (folder / entry).is_dir():
                self._enter(name, now)
            elif os.path.splitext(entry)[1].lower() in self.suffixes:
                self._waiting[name] = stamp_of(folder / entry), now

    def _enter(self, name: str, now: float) -> None:
        child = self.root / name
        if not is_system_folder(child) and child.resolve() != self._ignore:
            self._folders[f"{name}/"] = (0, 0), now
            self._list(f"{name}/", now)
