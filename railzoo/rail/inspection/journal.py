"""Each frame's result as it is finished, so that a killed run resumes."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import msgspec

from railzoo.io.files import stamp_of, write_bytes
from railzoo.rail.findings import FrameRecord
from railzoo.rail.inspection.frames import FrameJob
from railzoo.rail.survey.numbering import split_name

JOURNAL_FORMAT = 3


class Journal:
    """One line that identifies the job, then a line for each frame in order.

    Args:
        live: For a watched run, its survey. Such a run keeps the results of frames that have since
            been cleared away, and its feed holds only for that survey.
    """

    def __init__(self, path: Path, job: FrameJob, live: object = None) -> None:
        self.path, self.root, self.live = path, job.root, live is not None
        model = [job.detector.digest, job.detector.engine_name, job.min_score, job.head_px]
        identity = [JOURNAL_FORMAT, *model, str(job.root), msgspec.to_builtins(live)]
        self._heading = (json.dumps(identity) + "\n").encode()
        self._good_bytes = 0
        self._cleared: dict[str, FrameRecord] = {}  # not replayed, and with no file to examine

    def is_ours(self) -> bool:
        """Whether this same job was started here before."""
        if not self.path.is_file():
            return False
        with self.path.open("rb") as lines:
            return lines.readline() == self._heading

    def begin(self) -> None:
        """Mark the folder as this job's, before it has a frame."""
        write_bytes(self.path, self._heading)

    def stored(self) -> Iterator[tuple[FrameRecord, int]]:
        """This job's records, up to the first that is cut short, each with its line's length."""
        if not self.is_ours():
            return
        with self.path.open("rb") as lines:
            lines.readline()
            for line in lines:
                try:
                    record = msgspec.convert(json.loads(line), FrameRecord)
                except ValueError:
                    return
                if line.endswith(b"\n"):
                    yield record, len(line)

    def replay(self, files: list[str]) -> Iterator[FrameRecord]:
        """Earlier results for the first of `files`, up to one that has changed.

        They end on a frame that later ones can be matched with. `record` goes on after it.
        """
        self._good_bytes = len(self._heading) * self.is_ours()
        at, held, stored = -1, [], self.stored()
        for record, size in stored:
            file = split_name(record.name)[0]
            at += at < 0 or file != files[at]
            held.append((record, size))
            if files[at : at + 1] != [file] or not self._unchanged(file, record):
                break
            if record.match and record.match.anchor:
                self._good_bytes += sum(size for _, size in held)
                yield from (record for record, _ in held)
                held = []
        if self.live:
            rest = (record for record, _ in chain(held, stored))
            self._cleared |= {r.name: r for r in rest if not (self.root / r.name).exists()}

    def record(self, records: Iterable[FrameRecord]) -> Iterator[FrameRecord]:
        """Pass `records` on, writing each after what was replayed or recorded."""
        with self.path.open("ab") as file:
            file.truncate(self._good_bytes)
            if not self._good_bytes:
                self._good_bytes = file.write(self._heading)
                file.flush()
            for examined in records:
                record = self._cleared.pop(examined.name, examined)
                line = json.dumps(msgspec.to_builtins(record)).encode() + b"\n"
                self._good_bytes += file.write(line)
                if self.live:
                    file.flush()  # before any of its findings reach the feed
                yield record

    def _unchanged(self, file: str, record: FrameRecord) -> bool:
        stamp = stamp_of(self.root / file)
        return stamp == record.stamp or (self.live and stamp == (0, 0))
