"""Examine a train's bogies and write the results."""

from pathlib import Path

from railzoo.bogie.findings import Examination
from railzoo.bogie.inspection.assembly import Settings
from railzoo.bogie.inspection.consist import consist_of
from railzoo.bogie.inspection.partial import UNFINISHED, PartialResultWriter
from railzoo.bogie.inspection.rules import read_rules
from railzoo.bogie.inspection.run import Examiner
from railzoo.bogie.inspection.saving import save_pass
from railzoo.bogie.predictor import PartModel
from railzoo.bogie.report.thumbnails import ThumbnailCache
from railzoo.core.errors import InputError
from railzoo.core.findings import FINDINGS, require_free
from railzoo.core.jobs import job_of_images, output_names
from railzoo.io.output import locked
from railzoo.io.video import VideoReader
from railzoo.runtime.loading import load


def inspect_bogie(
    video: str | Path,
    out: str | Path | None = None,
    model: PartModel | str | Path | None = None,
    *,
    px_per_m: float | None = None,
    fps: float | None = None,
    min_score: float = 0.5,
    rules: str | Path | None = None,
    consist: str | Path | None = None,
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
        consist: A file with the vehicles' numbers, in the order in which they pass.
        report: Write `report.html` too.
        annotate: Write `annotated.mp4`, with the faults in red.
        overwrite: Replace an earlier inspection in `out`.
    """
    reader = VideoReader(video, fps, sparse=True, spoiled=True)
    predictor: PartModel = load(model, job="bogie")
    table, vehicles = (
        read_rules(rules, predictor.card.classes),
        consist_of(consist, reader.path.stem),
    )
    settings = Settings(predictor, table, min_score, px_per_m, vehicles, str(video))
    if not out:
        return _of_a_train(Examiner(reader, settings).run(), reader)

    folder = Path(out).expanduser()
    if reader.path.resolve() in [(folder / name).resolve() for name in output_names()]:
        raise InputError(f"{video} would be overwritten. Choose another --out.")
    examiner = Examiner(reader, settings, ThumbnailCache() if report else None)
    writer = PartialResultWriter(folder)
    with locked(folder):
        taken = [name for name in (*output_names(), UNFINISHED) if (folder / name).exists()]
        if not overwrite and (
            FINDINGS in taken or not writer.takes_over(reader.title, predictor.digest)
        ):
            require_free(taken, folder)
        run = _of_a_train(examiner.run(writer), reader)
        save_pass(run, writer, examiner, reader if annotate else None)
    return run


def _of_a_train(run: Examination, reader: VideoReader) -> Examination:
    """Asked only when no bogie was found, since a post before a real train can pass for a rail."""
    few = reader.names[:: 1 + len(reader.names) // 8]
    if not run.bogies and (job := job_of_images([reader.path / name for name in few])):
        raise InputError(
            f"{reader.path}: these are frames of a {job.name}. Use `railzoo inspect {job.name}`."
        )
    return run
