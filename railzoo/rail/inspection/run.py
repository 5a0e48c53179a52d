"""Inspect a run of rail frames."""

import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
from tqdm import tqdm

from railzoo.core.errors import InputError
from railzoo.io.files import find_names, is_video, natural_key
from railzoo.io.images import IMAGE_SUFFIXES, RARE_SUFFIXES
from railzoo.rail.findings import FrameRecord, Inspection, PlacedFrame, RailRecord
from railzoo.rail.inspection.cluster import examine_on_ray
from railzoo.rail.inspection.frames import FrameJob, examine_here
from railzoo.rail.inspection.journal import Journal
from railzoo.rail.inspection.stages import Stage, StageChain, make_stages
from railzoo.rail.survey.coverage import CoverageLog
from railzoo.rail.survey.description import Survey
from railzoo.rail.survey.joining import Joiner
from railzoo.rail.survey.placing import Placer

Frames = str | Path | Sequence[str | Path]


def list_frames(frames: Frames) -> tuple[Path, list[str]]:
    """The folder that holds all the given files and folders, and each frame's name below it."""
    given = [frames] if isinstance(frames, str | Path) else frames
    paths = [Path(os.path.abspath(Path(path).expanduser())) for path in given]
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder.")
        if is_video(path) and path.is_file():
            raise InputError(f"{path}: a video. For a passing train, use `railzoo inspect bogie`.")
    if not paths:
        raise InputError("No frames given.")
    root = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))
    names = []
    for path in paths:
        here = path.relative_to(root).as_posix()
        below = find_names(path, IMAGE_SUFFIXES | RARE_SUFFIXES) if path.is_dir() else None
        if below == []:
            raise InputError(f"{path}: no pictures here ({', '.join(sorted(IMAGE_SUFFIXES))}).")
        names += [here] if not below else below if here == "." else [f"{here}/{n}" for n in below]
    return root, names if len(paths) == 1 else sorted(sorted(set(names)), key=natural_key)


def run_inspection(
    job: FrameJob, names: list[str], survey: Survey, journal: Journal | None, ray: str | None
) -> Inspection:
    card = job.detector.card
    survey.check(job.detector.classes)
    model = card.described(job.detector.digest, job.detector.engine_name, job.min_score)
    return assemble(
        _records(job, names, journal, ray),
        names,
        survey,
        model,
        card.not_defects,
        make_stages(card, job.min_score),
    )


def assemble(
    records: Iterator[FrameRecord],
    names: list[str],
    survey: Survey,
    model: dict[str, Any],
    not_defects: list[str],
    stages: list[Stage] | None = None,
) -> Inspection:
    """Place the result of each of `names` on the track, as it comes."""
    placer = Placer(names, survey)
    joiner = Joiner(placer, not_defects)
    coverage = CoverageLog(one_run=bool(survey.mm_per_px_along or survey.positions))
    started = time.perf_counter()
    placed: list[PlacedFrame] = []
    warnings: dict[str, None] = {}
    digests: dict[str, str] = {}

    def judged() -> Iterator[RailRecord]:
        chain = StageChain(stages or [])
        shown = tqdm(records, total=len(names), unit="frame", delay=1, disable=None)
        for frame, step in zip(shown, [None, *placer.steps], strict=True):
            digests[frame.name] = frame.digest
            rail = next(iter(frame.rails), RailRecord(frame=frame.name, problem=frame.problem))
            yield from chain.add(msgspec.structs.replace(rail, follows=step == 1))
        yield from chain.finish()

    for record in _with_lengths(judged()):
        place = placer.place(record.length_px)
        joiner.add(record, place)
        coverage.add(record, place)
        warnings |= dict.fromkeys(record.warnings)
        where = place.start_px, place.length_px, place.start_m, place.m_per_px, record.sideways
        heads = [None if record.problem else record.head]
        placed.append(PlacedFrame(record.frame, digests.pop(record.frame), *where, heads))
    findings = joiner.finish()
    return Inspection(
        status="incomplete" if coverage.not_inspected else "complete",
        frames=len(names),
        seconds=round(time.perf_counter() - started, 4),
        model=model | {"not_defects": not_defects},
        survey=placer.described(),
        coverage=coverage.finish(),
        warnings=list(warnings),
        placed_frames=placed,
        findings=findings,
        not_inspected=coverage.not_inspected,
    )


def _records(
    job: FrameJob, names: list[str], journal: Journal | None, ray: str | None
) -> Iterator[FrameRecord]:
    done = 0
    for record in journal.replay(names) if journal else ():
        done += 1
        yield record
    fresh = examine_on_ray(job, names[done:], ray) if ray else examine_here(job, names[done:])
    yield from journal.record(fresh) if journal else fresh


def _with_lengths(records: Iterator[RailRecord]) -> Iterator[RailRecord]:
    """A frame that was not inspected is taken to be as long as the nearest one before it."""
    waiting, length = [], 0
    for record in records:
        waiting.append(record)
        length = record.length_px or length
        if length:
            yield from (msgspec.structs.replace(r, length_px=length) for r in waiting)
            waiting.clear()
    yield from waiting
