"""The frames' records in order: from the journal as far as it goes, and then freshly examined."""

from collections.abc import Iterator

from railzoo.io.files import is_video
from railzoo.rail.findings import FrameRecord
from railzoo.rail.inspection.cluster import examine_on_ray
from railzoo.rail.inspection.frames import FrameJob, examine_here
from railzoo.rail.inspection.journal import Journal
from railzoo.rail.inspection.motion import Matcher
from railzoo.rail.survey.numbering import split_name


class RecordSource:
    """Call `all_of` for finished files. For a growing list, call `replay` and then `examine`."""

    def __init__(self, job: FrameJob, journal: Journal | None, ray: str | None = None) -> None:
        self.job, self.journal, self.ray = job, journal, ray
        self._matcher = Matcher()
        self._last: FrameRecord | None = None  # replayed, and not yet shown to the matcher
        self._file, self._done = "", 0  # its file, and how many records of that were replayed

    def all_of(self, files: list[str]) -> Iterator[FrameRecord]:
        yield from self.replay(files)
        yield from self.examine(files[files.index(self._file) + 1 :] if self._last else files)

    def replay(self, files: list[str]) -> Iterator[FrameRecord]:
        for record in self.journal.replay(files) if self.journal else ():
            file = split_name(record.name)[0]
            self._done = self._done + 1 if file == self._file else 1
            self._last, self._file = record, file
            yield record

    def examine(self, files: list[str]) -> Iterator[FrameRecord]:
        """The rest of a video that was replayed in part, and then `files`."""
        last, self._last = self._last, None
        # The last replayed frame is examined again, since the next is matched with its pixels.
        files = [self._file, *files] if last else files
        if self.ray:
            fresh = examine_on_ray(self.job, files, self.ray)
        else:
            fresh = examine_here(
                self.job, files, self._done - 1 if last and is_video(files[0]) else 0
            )
        if last:
            self._matcher.resume(last, next(fresh).grains)
        matched = map(self._matcher.add, fresh)
        return self.journal.record(matched) if self.journal else matched
