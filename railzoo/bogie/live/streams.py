"""Examine each train in a camera's stream, and account for all the time between."""

import logging
import time
from collections.abc import Iterator
from dataclasses import replace

from railzoo.bogie.findings import Examination
from railzoo.bogie.inspection.dropouts import BLIND
from railzoo.bogie.inspection.partial import PartialResultWriter
from railzoo.bogie.inspection.saving import save_pass
from railzoo.bogie.live.cutting import LEAD_S, Passage, TrainCutter
from railzoo.bogie.live.logbook import SEEN_UNTIL
from railzoo.bogie.live.records import BlindTime, iso_time, local_time, timestamp_of
from railzoo.bogie.live.service import Service
from railzoo.io.files import read_text, write_text
from railzoo.io.video import Problem, VideoFrame
from railzoo.io.video.stream import Connection, Loss, StreamReader

log = logging.getLogger(__name__)

NOT_RUNNING = Loss("not running", "railzoo was not running")
NOTE_EVERY_S = 2.0  # how far the stream has been seen; a kill lists up to this much too much
BEHIND_S, WARN_EVERY_S = 3.0, 60.0
MIN_TRAIN = 1.5  # picture widths; whatever is shorter and has no bogie is a person or a bird


class StreamWatch:
    """Iterate it for each train once it has passed, and each blind time once it has ended."""

    def __init__(self, url: str, service: Service) -> None:
        self.service, self.logbook = service, service.logbook
        self.reader = StreamReader(url, service.fps, service.stop, patient=service.watch)
        self._seen_until = time.time()  # all before it was examined, or is listed
        self._loss: Loss | None = None  # why nothing has been seen since
        self._ended: list[BlindTime] = []  # entered, but not yet yielded
        self._warned = 0.0
        if (path := self.logbook.folder / SEEN_UNTIL).exists():
            ends = [
                read_text(path).strip(),
                *(blind.end for blind in self.logbook.blind_times[-1:]),
            ]
            self._seen_until, self._loss = max(map(timestamp_of, ends)), NOT_RUNNING
        self._note_seen(self._seen_until)  # or a kill before the first frame would leave no trace

    def __iter__(self) -> Iterator[Examination | BlindTime]:
        try:
            for item in self.reader:
                if isinstance(item, Loss):
                    self._lose(item)
                else:
                    yield from self._follow(item)
            if self._loss:
                self._regain(time.time())
            yield from self._drain()
        finally:
            if not self.reader.is_finite:
                self._show_blind(self._seen_until, NOT_RUNNING.cause, "railzoo is not running")

    def _lose(self, loss: Loss) -> None:
        self.logbook.renew()
        self._loss = self._loss or loss
        if not self.logbook.blind_now:
            log.warning("%s: %s. Trying again.", self.reader.title, loss.reason)
            self._show_blind(self._seen_until, self._loss.cause, self._loss.reason)

    def _regain(self, until: float) -> None:
        if loss := self._loss:
            self._loss = None
            self._list_blind(self._seen_until, until, loss.cause, loss.reason)
        self._note_seen(until)

    def _follow(self, connection: Connection) -> Iterator[Examination | BlindTime]:
        self._connection = connection
        cutter = self._cutter = TrainCutter(self._frames(connection))
        for lead in cutter:
            self._list_problems()
            if not lead:
                self._while_idle()
            yield from self._drain()
            if lead and (run := self._examine(lead)):
                yield run
        self._list_problems()
        if not self._loss:  # or it gave no frame at all
            self._note_seen(connection.arrived)
        yield from self._drain()

    def _frames(self, connection: Connection) -> Iterator[VideoFrame]:
        for number, frame in enumerate(connection):
            if not number:
                log.info("Watching %s.", self.reader.title)
                self._regain(connection.arrived)
            self.logbook.renew()
            now = time.time()
            if now - connection.arrived > BEHIND_S and now - self._warned > WARN_EVERY_S:
                self._warned = now
                log.warning(
                    "The stream outruns this machine, which is %.0f s behind. No frame has been "
                    "dropped; any that are will be listed.",
                    now - connection.arrived,
                )
            yield frame

    def _examine(self, lead: list[VideoFrame]) -> Examination | None:
        """Follow what has begun to move until it has gone. None if it was no train."""
        start = local_time(self._time_of(lead[0].seconds))
        record = self.logbook.begin(f"{start:%Y-%m-%d_%H-%M-%S}", self.reader.title)
        passage = Passage(self.reader.title, started=(start, "arrival"))
        examiner = self.service.examiner(passage, self.service.settings_for(record.name), live=True)
        passage.frames = self._from_zero(self._cutter.train(lead, examiner), lead[0], passage)
        writer = PartialResultWriter(self.logbook.folder / record.name)
        run = examiner.run(writer)
        if run.bogies or abs(examiner.selector.motion.travel) >= MIN_TRAIN:
            save_pass(run, writer, examiner)
            self.logbook.finish(record, run)
            self._note_seen(self._connection.arrived - LEAD_S)
            return run
        del self.logbook.passes[record.name]
        for problem in [*passage.problems, *examiner.selector.dropouts.problems]:
            first, last = (start.timestamp() + at for at in problem.seconds or (0, 0))
            self._list_blind(first, last, problem.cause, "the picture failed")
        return None

    def _from_zero(
        self, frames: Iterator[VideoFrame], first: VideoFrame, passage: Passage
    ) -> Iterator[VideoFrame]:
        """Frames and their problems, counted from the pass's first frame as in a video of it."""
        problems = self._connection.problems
        for frame in frames:
            index = frame.index - first.index
            yield replace(frame, index=index, name=index, seconds=frame.seconds - first.seconds)
            while problems:
                passage.problems.append(_since(problems.pop(0), first))
        passage.problems += [_since(problem, first) for problem in problems]
        problems.clear()

    def _while_idle(self) -> None:
        if blind := self._cutter.blindness.ongoing:
            if not self.logbook.blind_now:
                log.warning("%s: %s.", self.reader.title, blind[0])
                self._show_blind(self._time_of(blind[1]), BLIND, blind[0])
        elif self._connection.arrived - LEAD_S - self._seen_until > NOTE_EVERY_S:
            self._note_seen(self._connection.arrived - LEAD_S)

    def _list_problems(self) -> None:
        """Those from while no train was in view."""
        for problems in (self._connection.problems, self._cutter.blindness.problems):
            while problems:
                problem = problems.pop(0)
                start, end = map(self._time_of, problem.seconds or (0, 0))
                reason = problem.reason if problem.cause == BLIND else "frames were damaged or lost"
                self._list_blind(start, end, problem.cause, reason)

    def _time_of(self, seconds: float) -> float:
        """When the connection's frame of that time came."""
        return self._connection.arrived - (self._cutter.seconds - seconds)

    def _show_blind(self, start: float, cause: str, reason: str) -> None:
        self.logbook.blind_now = BlindTime(
            start=iso_time(start), end=None, cause=cause, reason=reason
        )
        self.logbook.publish()

    def _list_blind(self, start: float, end: float, cause: str, reason: str) -> None:
        blind = BlindTime(start=iso_time(start), end=iso_time(end), cause=cause, reason=reason)
        log.warning("NOT INSPECTED: %.1f s from %s: %s.", end - start, blind.start, reason)
        self._ended.append(self.logbook.add_blind_time(blind))

    def _note_seen(self, until: float) -> None:
        self._seen_until = max(self._seen_until, until)
        write_text(self.logbook.folder / SEEN_UNTIL, iso_time(self._seen_until))

    def _drain(self) -> Iterator[BlindTime]:
        while self._ended:
            yield self._ended.pop(0)


def _since(problem: Problem, first: VideoFrame) -> Problem:
    start, end = (max(at - first.seconds, 0) for at in problem.seconds or (0, 0))
    reason = f"frames were damaged or lost from {start:.1f} to {end:.1f} s"
    return Problem(max(int(problem.frame) - first.index, 0), reason, problem.cause, (start, end))
