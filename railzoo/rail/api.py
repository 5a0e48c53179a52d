"""Inspect frames and write the results."""

import logging
from collections.abc import Generator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

from tqdm import tqdm

from railzoo.core.errors import InputError
from railzoo.core.findings import FEED, FINDINGS, REPORT, check_min_score, require_free
from railzoo.core.jobs import output_names
from railzoo.core.stopping import stop_on_signals
from railzoo.io.files import is_video
from railzoo.io.output import locked, replacing
from railzoo.rail.findings import Finding, Inspection
from railzoo.rail.inspection.frames import FrameJob
from railzoo.rail.inspection.journal import Journal
from railzoo.rail.inspection.ledger import ModelFacts
from railzoo.rail.inspection.live import Feed, Watch
from railzoo.rail.inspection.records import RecordSource
from railzoo.rail.inspection.run import Run
from railzoo.rail.inspection.sources import Frames, list_frames, watched_folder
from railzoo.rail.inspection.stages import make_stages
from railzoo.rail.predictor import RailDetector
from railzoo.rail.report.evidence import Evidence
from railzoo.rail.report.outputs import JOURNAL, summary, write_outputs
from railzoo.rail.survey.description import Survey, read_survey
from railzoo.runtime.loading import load

log = logging.getLogger(__name__)


def inspect_rail(
    frames: Frames,
    out: str | Path | None = None,
    model: RailDetector | str | Path | None = None,
    *,
    min_score: float | None = None,
    survey: Survey | str | Path | None = None,
    report: bool = True,
    overwrite: bool = False,
    ray: str | None = None,
    watch: bool = False,
    stop: Event | None = None,
    **settings: Any,
) -> Inspection:
    """Inspect a folder of frames, a video, or a list of files and folders.

    Args:
        frames: They are taken in natural order of their names.
        out: The folder to write to; a killed run in it resumes. With none, nothing is written.
        model: See `railzoo.load`.
        min_score: By default the threshold that was chosen with the model.
        survey: Where the run was and its scale, or a YAML file of that.
        report: Write `report.html` too.
        overwrite: Replace an earlier inspection in `out`, once the new one is whole.
        ray: The address of a Ray cluster to run on.
        watch: Go on inspecting the frames that arrive in the folder, until Ctrl-C or SIGTERM.
        stop: Ends a watch when it is set, in place of those signals.
        settings: Fields of `Survey`, which override those of `survey`.
    """
    findings = iter_rail(
        frames,
        out,
        model,
        min_score=min_score,
        survey=survey,
        report=report,
        overwrite=overwrite,
        ray=ray,
        watch=watch,
        stop=stop,
        **settings,
    )
    try:
        while True:
            next(findings)
    except StopIteration as end:
        inspection: Inspection = end.value
        return inspection


def iter_rail(
    frames: Frames,
    out: str | Path | None = None,
    model: RailDetector | str | Path | None = None,
    *,
    min_score: float | None = None,
    survey: Survey | str | Path | None = None,
    report: bool = True,
    overwrite: bool = False,
    ray: str | None = None,
    watch: bool = False,
    stop: Event | None = None,
    **settings: Any,
) -> Generator[Finding, None, Inspection]:
    """As `inspect_rail`, but yield each finding as soon as it is final.

    The generator's return value is the `Inspection`, which alone says what was not inspected. A
    watch that is started again does not yield what it had already yielded.
    """
    check_min_score(min_score)
    described = read_survey(survey, **settings)
    if watch and ray:
        raise InputError("A watched folder is inspected on this machine. Leave out --ray.")
    root, files = (watched_folder(frames), []) if watch else list_frames(frames)
    detector: RailDetector = load(model, job="rail")
    described.check(detector.classes)
    threshold = detector.card.threshold if min_score is None else min_score
    job = FrameJob(detector, root, threshold, described.head_px)
    start_wins = settings.get("start_chainage_m") is not None
    new_run = partial(Run, described, _facts(job), root, start_wins)
    new_run().check(files)

    with ExitStack() as stack:
        folder, journal, publish = None, None, None
        if out is not None:
            folder = stack.enter_context(locked(Path(out).expanduser()))
            journal = Journal(folder / JOURNAL, job, described if watch else None)
            _claim(folder, journal, overwrite)
            publish = partial(
                _publish, folder, Evidence(root, keep=watch) if report else None, watch
            )
        if watch:
            live = Watch(job, new_run, journal, Feed(folder and folder / FEED), publish)
            stop = stack.enter_context(stop_on_signals(stop))
            log.info("Watching %s. Ctrl-C finishes the run.", root)
            inspection = yield from live.until(stop)
        else:
            inspection = yield from _finished_files(
                files, new_run(), RecordSource(job, journal, ray)
            )
        if folder and journal and publish:
            publish(inspection)
            if not watch:
                journal.path.unlink()
            result = folder / (REPORT if report else FINDINGS)
            log.info("%s\n%s", summary(inspection), result.absolute())
    for warning in inspection.warnings:
        log.warning("%s", warning)
    return inspection


def _facts(job: FrameJob) -> ModelFacts:
    card = job.detector.card
    described = card.described(job.detector.digest, job.detector.engine_name, job.min_score)
    stages = partial(make_stages, card, job.min_score)
    return ModelFacts(described, card.not_defects, stages, card.weakness())


def _finished_files(
    files: list[str], run: Run, source: RecordSource
) -> Generator[Finding, None, Inspection]:
    videos = any(map(is_video, files))
    records, total = source.all_of(files), None if videos else len(files)
    for record in tqdm(records, total=total, unit="frame", delay=1, disable=None):
        yield from run.add(record)
    yield from run.finish()
    inspection = run.inspection()
    if videos and _shows_no_rail(inspection):
        if source.journal:
            source.journal.path.unlink()
        raise InputError(
            f"{source.job.root / files[0]}: it shows no rail. For a passing train, use "
            "`railzoo inspect bogie`."
        )
    return inspection


def _shows_no_rail(inspection: Inspection) -> bool:
    """Whether every frame could be read and was well lit, and yet held no rail."""
    causes = {gap.cause for gap in inspection.not_inspected} - {"not followed", "too small"}
    return causes == {"no rail"} and not inspection.coverage.inspected_px


def _claim(folder: Path, journal: Journal, overwrite: bool) -> None:
    """A folder may hold other files, or this same job unfinished, but no other job's results."""
    ours = journal.is_ours()
    taken = [name for name in (*output_names(), JOURNAL) if (folder / name).exists()]
    if not (overwrite or (ours and (journal.live or FINDINGS not in taken))):
        unfinished = set(taken) <= {JOURNAL, FEED} and JOURNAL in taken
        require_free(
            ["an unfinished inspection with other settings"] if unfinished else taken, folder
        )
    if journal.live and not ours:
        (folder / FEED).unlink(missing_ok=True)
        journal.begin()


def _publish(folder: Path, evidence: Evidence | None, live: bool, inspection: Inspection) -> None:
    replaced = [name for name in output_names() if not (live and name == FEED)]
    with replacing(folder, replaced) as staging:
        write_outputs(inspection, staging, evidence)
