"""Examine a pass into a folder, so that neither a kill nor a full disk loses a result."""

import logging
from functools import partial

from railzoo.bogie.findings import Examination
from railzoo.bogie.inspection.partial import PartialResultWriter
from railzoo.bogie.inspection.run import Examiner
from railzoo.bogie.report.annotated import write_annotated
from railzoo.bogie.report.outputs import train_summary, write_train_outputs
from railzoo.core.findings import FINDINGS, REPORT
from railzoo.core.jobs import output_names
from railzoo.io.documents import write_json
from railzoo.io.output import replacing
from railzoo.io.video import VideoReader

log = logging.getLogger(__name__)


def save_pass(
    run: Examination,
    writer: PartialResultWriter,
    examiner: Examiner | None = None,
    annotate: VideoReader | None = None,
) -> None:
    """Replace the results in the folder of `writer` with those of `run`, once they are whole.

    Args:
        examiner: That made `run`. If it kept thumbnails, there is a report.
        annotate: The video, to write a copy with the faults in red.
    """
    folder, thumbnails = writer.path.parent, examiner.thumbnails if examiner else None
    write_json(writer.path, run)  # the report and the video can take long, or fill the disk
    write_video = None
    if examiner and annotate and run.views:
        write_video = partial(write_annotated, run, annotate, examiner.travels, examiner.site)
    with replacing(folder, output_names()) as staging:
        write_train_outputs(run, staging, thumbnails, write_video)
    writer.path.unlink()
    shown = folder / (REPORT if thumbnails else FINDINGS)
    log.info("%s\n%s", train_summary(run), shown.absolute())
