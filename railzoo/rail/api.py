"""Inspect frames and write the results."""

import logging
from pathlib import Path
from typing import Any

from railzoo.core.findings import FINDINGS, REPORT, check_min_score, require_free
from railzoo.core.jobs import output_names
from railzoo.io.output import locked, replacing
from railzoo.rail.findings import Inspection
from railzoo.rail.inspection.frames import FrameJob
from railzoo.rail.inspection.journal import Journal
from railzoo.rail.inspection.run import Frames, list_frames, run_inspection
from railzoo.rail.predictor import RailDetector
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
    **settings: Any,
) -> Inspection:
    """Inspect a folder of frames, or a list of files and folders.

    Args:
        frames: They are taken in natural order of their names.
        out: The folder to write to; a killed run in it resumes. With none, nothing is written.
        model: See `railzoo.load`.
        min_score: By default the threshold that was chosen with the model.
        survey: Where the run was and its scale, or a YAML file of that.
        report: Write `report.html` too.
        overwrite: Replace an earlier inspection in `out`.
        ray: The address of a Ray cluster to run on.
        settings: Fields of `Survey`, which override those of `survey`.
    """
    check_min_score(min_score)
    described = read_survey(survey, **settings)
    root, names = list_frames(frames)
    detector: RailDetector = load(model, job="rail")
    threshold = detector.card.threshold if min_score is None else min_score
    job = FrameJob(detector, root, threshold, described.head_px)
    if out is None:
        return run_inspection(job, names, described, None, ray)

    folder = Path(out).expanduser()
    journal = Journal(folder / JOURNAL, job)
    with locked(folder):
        if not overwrite:
            require_free(_taken(folder, journal), folder)
        inspection = run_inspection(job, names, described, journal, ray)
        with replacing(folder, output_names()) as staging:
            write_outputs(inspection, staging, root if report else None)
        journal.path.unlink()
    log.info("%s\n%s", summary(inspection), (folder / (REPORT if report else FINDINGS)).absolute())
    return inspection


def _taken(folder: Path, journal: Journal) -> list[str]:
    """A folder may hold other files, or this same job unfinished, but no other job's results."""
    taken = [name for name in (*output_names(), JOURNAL) if (folder / name).exists()]
    if taken and FINDINGS not in taken and journal.is_ours():
        return []
    return ["an unfinished inspection with other settings"] if taken == [JOURNAL] else taken
