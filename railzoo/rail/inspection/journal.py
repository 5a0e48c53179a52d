"""Each frame's result as it is finished, so that a killed run resumes."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from railzoo.io.files import stamp_of
from railzoo.rail.findings import FrameRecord
from railzoo.rail.inspection.frames import FrameJob

JOURNAL_FORMAT = 2


class Journal:
    """One line that identifies the job, then a line for each frame in order."""

    def __init__(self, path: Path, job: FrameJob) -> None:
        self.path, self.root = path, job.root
        detector = job.detector
        identity = [
            JOURNAL_FORMAT,
            detector.digest,
            detector.engine_name,
            job.min_score,
            job.head_px,
        ]
        self._heading = (json.dumps([*identity, str(job.root)]) + "\n").encode()
        self._good_bytes = 0

    def is_ours(self) -> bool:
        """Whether this same job was started here before."""
        if not self.path.is_file():
            return False
        with self.path.open("rb") as lines:
            return lines.readline() == self._heading

    def replay(self, names: list[str]) -> Iterator[FrameRecord]:
        """Earlier results, up to the first that is cut short or whose file has changed."""
        if not self.is_ours():
            return
        with self.path.open("rb") as lines:
            self._good_bytes = len(lines.readline())
            for name, line in zip(names, lines, strict=False):
                try:
                    record = msgspec.convert(json.loads(line), FrameRecord)
                except ValueError:
                    return
                same = record.name == name and record.stamp == stamp_of(self.root / name)
                if not (same and line.endswith(b"\n")):
                    return
                self._good_bytes += len(line)
                yield record

    def record(self, records: Iterable[FrameRecord]) -> Iterator[FrameRecord]:
        """Pass `records` on, writing each after what was replayed."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.truncate(self._good_bytes)
            if not self._good_bytes:
                file.write(self._heading)
                file.flush()
            for record in records:
                file.write(json.dumps(msgspec.to_builtins(record)).encode() + b"\n")
                yield record
