"""The folder of a service: a folder for each pass, their index, and the feed of their findings.

A pass is entered as begun, then its result is written, then its findings are fed, and then it is
entered as done. Wherever a kill falls, the next run can tell what is left to do.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import Any

import msgspec

from railzoo.bogie.findings import Examination
from railzoo.bogie.inspection.partial import UNFINISHED, PartialResultWriter
from railzoo.bogie.inspection.saving import save_pass
from railzoo.bogie.live.index import INDEX, PASSES_TABLE, RENEW_S, write_index
from railzoo.bogie.live.records import BEGUN, BlindTime, PassRecord
from railzoo.core.errors import InputError
from railzoo.core.findings import FEED, FINDINGS, FINDINGS_FORMAT, GAPS, REPORT
from railzoo.core.jobs import output_names
from railzoo.io.documents import read_document
from railzoo.io.feed import append_lines, recover_lines

PASSES, BLIND, SEEN_UNTIL = "passes.jsonl", "blind.jsonl", "seen_until.txt"
LOGBOOK_FILES = (PASSES, BLIND, SEEN_UNTIL, FEED, INDEX, PASSES_TABLE, GAPS)
SAME_FINDING = ("bogie", "part", "part_number", "label")


class Logbook:
    """Takes up what earlier runs left in `folder`. Hold `locked(folder)` while it is in use."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not (folder / PASSES).exists():
            names = (*output_names(), *LOGBOOK_FILES, UNFINISHED)
            for name in (name for name in names if (folder / name).exists()):
                raise InputError(
                    f"{folder} already holds another run's {name}. Choose another --out."
                )
        self.passes = {record.name: record for record in _read(folder / PASSES, PassRecord)}
        self.blind_times: list[BlindTime] = list(_read(folder / BLIND, BlindTime))
        self.blind_now: BlindTime | None = None
        self._is_watching, self._renew_due = False, 0.0
        self._fed = defaultdict[str, Counter[tuple[Any, ...]]](Counter)  # by pass
        for line in recover_lines(folder / FEED):
            self._fed[line["pass"]][tuple(line[key] for key in SAME_FINDING)] += 1

    @contextmanager
    def running(self, watching: bool) -> Iterator[None]:
        """The index says whether input is being watched for, and shows what is left at the end."""
        self._is_watching = watching
        self.publish()
        try:
            yield
        finally:
            self._is_watching = False
            self.publish()

    def recover(self) -> Iterator[Examination]:
        """Finish the stream's passes that a kill cut off, from what is on disk, and yield them."""
        for record in [r for r in self.passes.values() if r.status == BEGUN and not r.file]:
            folder = self.folder / record.name
            if (folder / FINDINGS).exists():
                (folder / UNFINISHED).unlink(missing_ok=True)
            elif (folder / UNFINISHED).exists():
                save_pass(_read_result(folder / UNFINISHED), PartialResultWriter(folder))
            else:
                del self.passes[record.name]
                continue
            yield self.finish(record, _read_result(folder / FINDINGS))

    def begin(self, wanted_name: str, source: str, **more: Any) -> PassRecord:
        """Enter a new pass, under that name or with a number added if the name is taken."""
        names = chain([wanted_name], (f"{wanted_name}-{number}" for number in count(2)))
        taken = {name.casefold() for name in (*self.passes, *LOGBOOK_FILES)}
        name = next(
            n for n in names if n.casefold() not in taken and not (self.folder / n).exists()
        )
        record = self.passes[name] = PassRecord(name=name, source=source, **more)
        append_lines(self.folder / PASSES, [record])
        return record

    def finish(self, record: PassRecord, run: Examination) -> Examination:
        """Feed and index a pass whose result is on disk. What was fed before is not fed again."""
        fed, lines = self._fed[record.name].copy(), []
        for finding in run.findings:
            key = tuple(getattr(finding, name) for name in SAME_FINDING)
            fed[key] -= 1
            if fed[key] < 0:
                self._fed[record.name][key] += 1
                origin = {"format": FINDINGS_FORMAT, "pass": record.name, "source": run.source}
                lines.append(origin | msgspec.to_builtins(finding))
        append_lines(self.folder / FEED, lines)
        record.fill(run, (self.folder / record.name / REPORT).exists())
        append_lines(self.folder / PASSES, [record])
        self.publish()
        return run

    def add_blind_time(self, blind: BlindTime) -> BlindTime:
        """Enter one that has ended."""
        append_lines(self.folder / BLIND, [blind])
        self.blind_times.append(blind)
        self.blind_now = None
        self.publish()
        return blind

    def renew(self) -> None:
        """Call it often. A page that is not renewed warns its reader, as a killed run cannot."""
        if time.monotonic() >= self._renew_due:
            with suppress(PermissionError):  # on Windows, while a browser reads it
                self.publish(tables=False)

    def publish(self, tables: bool = True) -> None:
        """Bring the index up to date."""
        self._renew_due = time.monotonic() + RENEW_S
        for name in (PASSES, FEED):
            append_lines(self.folder / name, [])  # for those who follow them from the start
        now = [self.blind_now] if self.blind_now else []
        passes, blind_times = list(self.passes.values()), self.blind_times + now
        write_index(self.folder, passes, blind_times, self._is_watching, tables)


def _read(path: Path, kind: Any) -> Iterator[Any]:
    for number, line in enumerate(recover_lines(path), 1):
        try:
            entry = msgspec.convert(line, kind)
        except msgspec.ValidationError as error:
            raise InputError(f"{path}, line {number}: not railzoo's: {error}.") from error
        if entry.format != FINDINGS_FORMAT:
            raise InputError(f"{path}: format {entry.format} is later than this. Upgrade railzoo.")
        yield entry


def _read_result(path: Path) -> Examination:
    return read_document(path, Examination, FINDINGS_FORMAT)
