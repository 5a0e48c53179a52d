"""Examine video files, each as one pass: those that are given, or those that arrive in a folder."""

import hashlib
import logging
import math
import os
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from railzoo.bogie.findings import Examination
from railzoo.bogie.inspection.partial import PartialResultWriter
from railzoo.bogie.inspection.saving import save_pass
from railzoo.bogie.live.cutting import Passage
from railzoo.bogie.live.records import BEGUN, BlindTime, PassRecord, VideoFile, iso_time
from railzoo.bogie.live.service import Service
from railzoo.core.errors import InputError
from railzoo.core.findings import FINDINGS, FINDINGS_FORMAT
from railzoo.io.documents import read_document
from railzoo.io.files import VIDEO_SUFFIXES, stamp_of
from railzoo.io.output import locked
from railzoo.io.video import Problem, VideoReader
from railzoo.io.watching import POLL_S, FolderWatcher

log = logging.getLogger(__name__)

SETTLE_S, DOUBTED_SETTLE_S = 1.0, 10.0  # unchanged for so long; and if it does not look whole
CUT_OFF = ("unreadable", "no train", "mid-train")  # how a video looks that is still being written
DIGESTED = range(4 << 10, 68 << 10)  # bytes
BEHIND = 3  # videos that wait


def examine_videos(paths: Sequence[Path], service: Service) -> Iterator[Examination]:
    """Yield each one's result. One that an earlier run finished is not examined again.

    All are entered first, so that the index names those that a stop or a kill leaves undone.
    """
    for path in paths:
        _stored_result(path, service)  # refuses other settings
    root = _common_folder(paths)
    for path in paths:
        _enter(path, root, service)
    service.logbook.publish()
    for path in paths:
        if service.stop.is_set():
            return
        if result := _stored_result(path, service):
            log.info("%s was examined before: %s", path.name, result.parent)
            yield read_document(result, Examination, FINDINGS_FORMAT)
        elif run := _examine(path, _enter(path, root, service), service):
            yield run


def watch_videos(root: Path, service: Service) -> Iterator[Examination | BlindTime]:
    """Yield the result of each video once it is whole, until the service is stopped."""
    watcher = FolderWatcher(root, VIDEO_SUFFIXES, SETTLE_S, ignore=service.logbook.folder)
    queue, warned_at = deque[str](), -math.inf
    log.info("Watching %s for videos.", root)
    while not service.stop.is_set():
        queue += watcher.poll()
        service.logbook.renew()
        if not queue:
            time.sleep(POLL_S)
            continue
        path = root / (name := queue.popleft())
        if not path.exists():
            log.warning("NOT INSPECTED: %s was removed before its turn.", path)
            yield service.logbook.add_blind_time(_unexamined(f"{name} was removed before its turn"))
            continue
        if _earlier_pass(path, service)[1]:
            continue
        if len(queue) >= BEHIND and time.monotonic() > warned_at + 60:
            warned_at = time.monotonic()
            log.warning("%d videos are waiting for this machine. None is skipped.", len(queue))
        if run := _examine(path, _enter(path, root, service), service):
            yield run
    waiting = (root / name for name in sorted({*queue, *watcher.poll(True), *watcher.waiting}))
    if left := [path for path in waiting if path.exists() and not _earlier_pass(path, service)[1]]:
        first, *more = (_enter(path, root, service).source for path in left)
        reason = f"left for the next start: {first}{f' and {len(more)} more' if more else ''}"
        log.warning("NOT INSPECTED: %s.", reason)
        yield _unexamined(reason)


def _common_folder(paths: Sequence[Path]) -> Path | None:
    with suppress(ValueError):  # they are on different drives
        return Path(os.path.commonpath([path.absolute().parent for path in paths]))
    return None


def _enter(path: Path, root: Path | None, service: Service) -> PassRecord:
    """Its earlier pass, or else a new one, which is named with the folders below `root`."""
    source = (path.absolute().relative_to(root.absolute()) if root else path).as_posix()
    return _earlier_pass(path, service)[0] or service.logbook.begin(
        path.stem.strip(". ") or "pass", source, file=_identify(path)
    )


def _stored_result(path: Path, service: Service) -> Path | None:
    """Its `findings.json`, if nothing is left to do for it."""
    record, is_done = _earlier_pass(path, service)
    if not (record and is_done and (service.logbook.folder / record.name / FINDINGS).exists()):
        return None
    folder = service.logbook.folder / record.name
    if record.settings != service.digest(service.settings_for(path.stem)):
        raise InputError(
            f"{folder} already holds {path.name}, examined with another model or other settings. "
            "Choose another --out, or add --overwrite."
        )
    return folder / FINDINGS


def _unexamined(reason: str) -> BlindTime:
    now = iso_time(time.time())
    return BlindTime(start=now, end=now, cause="not examined", reason=reason)


def _identify(path: Path) -> VideoFile:
    """A folder of frames is known by its names and sizes."""
    if path.is_dir():
        sizes = sorted((child.name, stamp_of(child)[0]) for child in path.rglob("*"))
        size, content = sum(size for _, size in sizes), ascii(sizes).encode()
    else:
        size, content = stamp_of(path)[0], b""
        try:
            with path.open("rb") as file:
                content = file.read(DIGESTED.stop)[DIGESTED.start :]
        except OSError:  # reading it as a video will say why
            size = 0
    return VideoFile(str(path.resolve()), size, hashlib.sha256(content).hexdigest()[:16])


def _earlier_pass(path: Path, service: Service) -> tuple[PassRecord | None, bool]:
    """The pass that this video was taken for before, and whether nothing is left to do for it."""
    file = _identify(path)
    for record in reversed(service.logbook.passes.values()):
        if not (then := record.file):
            continue
        if (then.size, then.digest) == (file.size, file.digest):
            is_the_same = (
                Path(then.path).name == Path(file.path).name or not Path(then.path).exists()
            )
            if is_the_same:
                return record, record.status != BEGUN and not service.overwrite
        was_a_stub = then.size < DIGESTED.stop and record.status != "complete"
        has_grown = then.size <= file.size and (then.digest == file.digest or was_a_stub)
        if then.path == file.path and has_grown:
            return record, False
    return None, False


def _examine(path: Path, record: PassRecord, service: Service) -> Examination | None:
    """Examine one video, and enter its result. None if it proved to be still growing."""
    logbook, stamp, file = service.logbook, stamp_of(path), _identify(path)
    settings = service.settings_for(path.stem, str(path))
    with locked(logbook.folder / record.name) as folder:
        writer, reader = PartialResultWriter(folder), None
        try:
            reader = VideoReader(path, service.fps, sparse=True, spoiled=True)
            run = (examiner := service.examiner(reader, settings)).run(writer)
        except InputError as error:  # one bad file must not hold up the others
            unreadable = Passage(path.name, problems=[Problem(0, str(error))])
            run = (examiner := service.examiner(unreadable, settings)).run()
        looks_cut_off = any(gap.cause in CUT_OFF for gap in run.not_inspected)
        if service.watch and _is_growing(path, stamp, looks_cut_off, service):
            return None
        save_pass(run, writer, examiner, reader if service.annotate else None)
    record.file, record.settings = file, service.digest(settings)
    return logbook.finish(record, run)


def _is_growing(path: Path, stamp: tuple[int, int], looks_cut_off: bool, service: Service) -> bool:
    """A writer can pause, so a fresh video that looks cut off is given longer to change."""
    age_s = max(time.time() - stamp[1] / 1e9, 0)
    until = time.monotonic() + (DOUBTED_SETTLE_S - age_s) * looks_cut_off
    while stamp_of(path) == stamp and time.monotonic() < until and not service.stop.is_set():
        time.sleep(POLL_S)
    return stamp_of(path) not in (stamp, (0, 0))
