"""Inspect a folder while it fills. The work is that of a finished run, fed as frames arrive."""

import logging
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from threading import Event

from railzoo.core.errors import InputError
from railzoo.core.findings import FEED
from railzoo.io.feed import append_lines, recover_lines
from railzoo.io.watching import POLL_S
from railzoo.rail.findings import Finding, FrameRecord, Inspection
from railzoo.rail.inspection.arrivals import Arrivals
from railzoo.rail.inspection.frames import FrameJob
from railzoo.rail.inspection.journal import Journal
from railzoo.rail.inspection.records import RecordSource
from railzoo.rail.inspection.run import Run

log = logging.getLogger(__name__)

WATCHING = "watching"  # the status of a run that may go on
STOPPED = "stopped", "stopped: the run was ended before this frame's turn. Start it again to go on"
BATCH_FRAMES = 64  # between two looks at the folder
GRACE_S = 5.0  # for the frames that still wait when the run is asked to stop
BEHIND_S, REMIND_S = 2.0, 30.0  # of waiting work, before it is said; and between two such warnings
UPDATE_SHARE, MIN_UPDATE_S = 0.25, 0.2  # of a core for rewriting results, and their least age
UNSETTLED_FRAMES = 16  # whose findings may still change, in a run with positions


class Feed:
    """Lets each finding through once, also across restarts. Its boxes tell it from the others."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        entries = recover_lines(path) if path else ()
        self._lines = [[(e["label"], b["frame"], *b["xyxy"]) for b in e["boxes"]] for e in entries]
        self._told = {key for keys in self._lines for key in keys}
        if path:
            append_lines(path, [])

    def tell(self, findings: Iterable[Finding]) -> Iterator[Finding]:
        """Append and yield those that are new, one by one: a reader who leaves loses none."""
        for finding in [each for each in findings if self._told.isdisjoint(_keys(each))]:
            if self.path:
                append_lines(self.path, [finding])
            self._lines.append(_keys(finding))
            self._told.update(self._lines[-1])
            yield finding

    def outdated(self, findings: Iterable[Finding]) -> list[str]:
        """A warning, if some that were let through are not among `findings` any more."""
        current = {key for finding in findings for key in _keys(finding)}
        gone = [keys[0][1] for keys in self._lines if current.isdisjoint(keys)]
        warning = (
            f"This result lacks {len(gone)} of the findings in {FEED}, since frames changed or "
            "came late after they were inspected. The first was in "
        )
        return [f"{warning}{frame}." for frame in gone[:1]]


def _keys(finding: Finding) -> list[tuple[object, ...]]:
    return [(finding.label, box.frame, *box.xyxy) for box in finding.boxes]


class Watch:
    """One run over a folder that fills.

    Args:
        new_run: Makes an empty `Run`. A frame that comes late starts another, from the journal.
        publish: Writes the result so far. It runs in a thread, so that it holds up no frame.
    """

    def __init__(
        self,
        job: FrameJob,
        new_run: Callable[[], Run],
        journal: Journal | None,
        feed: Feed,
        publish: Callable[[Inspection], None] | None,
    ) -> None:
        self.job, self.new_run, self.journal = job, new_run, journal
        self.feed, self.publish = feed, publish
        known = (record for record, _ in (journal.stored() if journal else ()))
        self._arrivals = Arrivals(job.root, journal.path.parent if journal else None, known)
        self._writing: Future[None] | None = None
        self._stale, self._update_due, self._remind_due = True, 0.0, 0.0
        self._frame_s = 0.0

    def until(self, stop: Event) -> Generator[Finding, None, Inspection]:
        """Yield each finding as it becomes final, and return the result once `stop` is set."""
        arrivals = self._arrivals
        with ThreadPoolExecutor(1) as writer:
            yield from self._start()
            while not stop.is_set():
                if arrivals.poll():
                    yield from self._start()
                if not arrivals.queue:
                    time.sleep(POLL_S)
                yield from self._examine_batch()
                yield from self._update(writer)
        if arrivals.poll(last_call=True):
            yield from self._start()
        deadline = time.monotonic() + GRACE_S
        while arrivals.queue and time.monotonic() < deadline:
            yield from self._examine_batch()
        yield from self._add(FrameRecord(name=name, problem=STOPPED) for name in arrivals.queue)
        yield from self.feed.tell(self._run.finish())
        inspection = self._run.inspection()
        inspection.warnings += self.feed.outdated(inspection.findings)
        return inspection

    def _start(self) -> Iterator[Finding]:
        """Put the run together from the journal, and queue the frames that it lacks."""
        self._run, self._source = self.new_run(), RecordSource(self.job, self.journal)
        yield from self._add(self._source.replay(self._arrivals.names))
        self._arrivals.queue.clear()
        self._arrivals.queue.extend(self._arrivals.names[self._run.frames :])

    def _examine_batch(self) -> Iterator[Finding]:
        queue, started = self._arrivals.queue, time.monotonic()
        if names := [queue.popleft() for _ in range(min(len(queue), BATCH_FRAMES))]:
            yield from self._add(self._source.examine(names))
            self._frame_s = (time.monotonic() - started) / len(names)
        if (behind := self._behind()) and started >= self._remind_due:
            log.warning("%s", behind)
            self._remind_due = started + REMIND_S

    def _add(self, records: Iterable[FrameRecord]) -> Iterator[Finding]:
        for record in records:
            self._arrivals.note(record)
            self._stale = True
            yield from self.feed.tell(self._run.add(record))

    def _behind(self) -> str | None:
        waiting = len(self._arrivals.queue)
        if waiting * self._frame_s < BEHIND_S:
            return None
        return (
            f"Frames have come faster than this machine inspects them: {waiting} are waiting, "
            f"about {waiting * self._frame_s:.0f} s of work. None is dropped."
        )

    def _update(self, writer: ThreadPoolExecutor) -> Iterator[Finding]:
        """Start rewriting the results, if they are out of date and the last writing has ended."""
        if self._writing and self._writing.done():
            writing, self._writing = self._writing, None
            writing.result()
        if self._writing or not self._stale or time.monotonic() < self._update_due:
            return
        self._stale, started = False, time.thread_time()
        try:
            inspection = self._run.preview()
        except InputError as error:
            if not self._run.survey.positions:
                raise
            return self._try_later(f"{error} The results wait for it.")  # it may be growing too
        inspection.status = WATCHING
        inspection.warnings += filter(None, [self._behind()])
        if self._run.survey.positions:
            newest = set(self._arrivals.names[max(0, self._run.frames - UNSETTLED_FRAMES) :])
            settled = (
                f for f in inspection.findings if newest.isdisjoint(b.frame for b in f.boxes)
            )
            yield from self.feed.tell(settled)
        self._writing = writer.submit(self._write, inspection, time.thread_time() - started)

    def _write(self, inspection: Inspection, preview_s: float) -> None:
        started, cpu_before = time.monotonic(), time.thread_time()
        try:
            if self.publish:
                self.publish(inspection)
        except PermissionError as error:  # as when a table is open in Excel
            return self._try_later(f"{error.filename} cannot be replaced. Close it.")
        took_s = preview_s + time.thread_time() - cpu_before
        self._update_due = started + max(MIN_UPDATE_S, took_s / UPDATE_SHARE)

    def _try_later(self, reason: str) -> None:
        now = time.monotonic()
        self._stale, self._update_due = True, now + 1
        if now >= self._remind_due:
            log.warning("%s", reason)
            self._remind_due = now + REMIND_S
