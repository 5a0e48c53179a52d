"""Examine a train's bogies and write the results."""

import logging
from functools import partial
from pathlib import Path

from railzoo.bogie.findings import Examination
from railzoo.bogie.inspection.partial import UNFINISHED, PartialResultWriter
from railzoo.bogie.inspection.rules import read_rules
from railzoo.bogie.inspection.run import Examiner
from railzoo.bogie.predictor import PartModel
from railzoo.bogie.report.annotated import write_annotated
from railzoo.bogie.report.outputs import train_summary, write_train_outputs
from railzoo.bogie.report.thumbnails import ThumbnailCache
from railzoo.core.errors import InputError
from railzoo.core.findings import FINDINGS, REPORT, check_min_score, require_free
from railzoo.core.jobs import job_of_images, output_names
from railzoo.io.documents import write_json
from railzoo.io.video import VideoReader
from railzoo.runtime.loading import load

log = logging.getLogger(__name__)


def inspect_bogie(
    video: str | Path,
    out: str | Path | None = None,
    model: PartModel | str | Path | None = None,
    *,
    px_per_m: float | None = None,
    fps: float | None = None,
    min_score: float = 0.5,
    rules: str | Path | None = None,
    report: bool = True,
    annotate: bool = False,
    overwrite: bool = False,
) -> Examination:
    """Examine one pass of a train.

    Args:
        video: A video, or a folder of its frames.
        out: The folder to write to. With none, nothing is written.
        model: See `railzoo.load`. By default the shipped bogie model.
        px_per_m: The scale on the side of the train, for its speed and length.
        fps: The rate of capture, for slow motion that is stored slower, and for a folder.
        min_score: The least chance of a fault that is reported.
        rules: A CSV file that says how urgent each fault is.
        report: Write `report.html` too.
        annotate: Write `annotated.mp4`, with the faults in red.
        overwrite: Replace an earlier inspection in `out`.
    """
    check_min_score(min_score)
    if px_per_m is not None and not 0 < px_per_m < 1e6:
        raise InputError(f"--px-per-m must be above 0, not {px_per_m}.")
    reader, folder = VideoReader(video, fps, sparse=True), Path(out).expanduser() if out else None
    predictor: PartModel = load(model, job="bogie")
    table, album = (
        read_rules(rules, predictor.card.classes),
        ThumbnailCache() if folder and report else None,
    )
    examiner = Examiner(predictor, reader, album, table, min_score, px_per_m)
    if not folder:
        return _of_a_train(examiner.run(), reader)

    keeper, ours = PartialResultWriter(folder), output_names()
    if reader.path.resolve() in [(folder / name).resolve() for name in ours]:
        raise InputError(f"{video} would be overwritten. Choose another --out.")
    taken = [name for name in (*ours, UNFINISHED) if (folder / name).exists()]
    if not (
        overwrite or (FINDINGS not in taken and keeper.takes_over(reader.title, predictor.digest))
    ):
        require_free(taken, folder)
    folder.mkdir(parents=True, exist_ok=True)  # a folder that cannot be made fails now
    run = _of_a_train(examiner.run(keeper), reader)
    write_json(keeper.path, run)  # the report and the video can take long, or fill the disk
    for name in ours:
        (folder / name).unlink(missing_ok=True)
    write_video = partial(write_annotated, run, reader, examiner.travels)
    write_train_outputs(run, folder, album, write_video if annotate and run.views else None)
    keeper.path.unlink()
    log.info("%s\n%s", train_summary(run), (folder / (REPORT if report else FINDINGS)).absolute())
    return run


def _of_a_train(run: Examination, reader: VideoReader) -> Examination:
    """Asked only when no bogie was found, since a post before a real train can pass for a rail."""
    few = reader.names[:: 1 + len(reader.names) // 8]
    if not run.bogies and (job := job_of_images([reader.path / name for name in few])):
        raise InputError(
            f"{reader.path}: these are frames of a {job.name}. Use `railzoo inspect {job.name}`."
        )
    return run
