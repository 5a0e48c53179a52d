"""The bogies that are finished so far, on disk, so that a killed examination keeps them."""

import time
from collections.abc import Callable
from pathlib import Path

from railzoo.bogie.findings import Examination
from railzoo.core.findings import FINDINGS_FORMAT
from railzoo.io.documents import read_document, write_json

UNFINISHED = "unfinished.json"
TIME_SHARE = 0.01  # of a run, at most


class PartialResultWriter:
    def __init__(self, folder: Path) -> None:
        self.path, self._due = folder / UNFINISHED, 0.0
        self._earlier: Examination | None = None

    def takes_over(self, source: str, digest: str) -> bool:
        """Whether the folder holds a killed run of this video with this model."""
        if self.path.is_file():
            stored = read_document(self.path, Examination, FINDINGS_FORMAT)
            if (stored.source, stored.model.get("sha256")) == (source, digest):
                self._earlier = stored
        return self._earlier is not None

    def offer(self, bogies: int, examination: Callable[[], Examination], now: bool) -> None:
        """Write the result so far: `now`, or else if that takes little of the run's time.

        A repeated run leaves the earlier one's file until it has come further.
        """
        started = time.perf_counter()
        is_due = now or started >= self._due
        if is_due and bogies > len(self._earlier.bogies if self._earlier else ()):
            write_json(self.path, examination())
            self._due = started + (time.perf_counter() - started) / TIME_SHARE
