"""The files of a bogie inspection."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from railzoo.bogie.findings import (
    DOUBTFUL,
    Examination,
)
from railzoo.bogie.report.page import write_train_report
from railzoo.bogie.report.thumbnails import ThumbnailCache
from railzoo.core.findings import FINDINGS, GAPS, REPORT, TABLE
from railzoo.io.documents import write_json
from railzoo.io.tables import write_csv

PARTS, ANNOTATED = "parts.csv", "annotated.mp4"
TRAIN_OUTPUTS = (FINDINGS, TABLE, GAPS, PARTS, REPORT, ANNOTATED)
FIELDS = ["id", "label", "score", "bogie", "vehicle", "part", "part_number", "action"]
LAST_FIELDS = ["vehicle_id", "seconds", "time"]


def write_train_outputs(
    run: Examination,
    folder: Path,
    thumbnails: ThumbnailCache | None,
    write_video: Callable[[Path], None] | None,
) -> None:
    """With `thumbnails`, the report too. `findings.json` is last: it marks the end."""
    write_csv(
        folder / PARTS,
        ["bogie", "vehicle", "part", "part_number", "state", "bpas", "views"],
        (
            [b.number, b.vehicle, p.name, p.number, p.state, p.bpas, p.views]
            for b in run.bogies
            for p in b.parts
        ),
    )
    write_csv(
        folder / TABLE,
        [*FIELDS, "frame", "x0", "y0", "x1", "y1", *LAST_FIELDS],
        (
            [*(getattr(f, n) for n in FIELDS), f.boxes[0].frame, *f.boxes[0].xyxy]
            + [getattr(f, n) for n in LAST_FIELDS]
            for f in run.findings
        ),
    )
    write_csv(
        folder / GAPS,
        ["frame", "cause", "reason", "bogie", "from_s", "until_s"],
        (
            [gap.frame, gap.cause, gap.reason, gap.bogie, *(gap.seconds or (None, None))]
            for gap in run.not_inspected
        ),
    )
    if thumbnails:
        write_train_report(run, thumbnails, folder / REPORT)
    if write_video:
        write_video(folder / ANNOTATED)
    write_json(folder / FINDINGS, run)


def train_summary(run: Examination) -> str:
    """A few lines for the terminal. An unfamiliar site is said first."""
    lines = []
    if run.unfamiliar:
        lines += [f"{run.unfamiliar.reason.capitalize()}. Run:", f"  {run.unfamiliar.command}"]
    way = f", moving {run.train.direction}" if run.train.direction else ""
    speed = f" at {run.train.speed_mps:.1f} m/s" if run.train.speed_mps else ""
    text = f"{run.frames} frames in {run.seconds:.1f} s: {len(run.bogies)} bogies{way}{speed}."
    faults = Counter(finding.label for finding in run.findings if finding.action != DOUBTFUL)
    if faults or (run.bogies and not run.unfamiliar):
        text += (
            f" Faults: {', '.join(f'{n} {name}' for name, n in faults.items()) or 'none found'}."
        )
    if doubtful_findings := len(run.findings) - faults.total():
        text += f" Doubtful findings: {doubtful_findings}."
    if doubtful_parts := sum(p.state == DOUBTFUL for bogie in run.bogies for p in bogie.parts):
        text += f" Doubtful parts: {doubtful_parts}."
    lines.append(text)
    reasons = [
        g.reason for g in run.not_inspected if not (run.unfamiliar and g.cause == "unfamiliar")
    ]
    if reasons:
        more = f"; and {len(reasons) - 3} more" * (len(reasons) > 3)
        lines.append(f"NOT INSPECTED: {'; '.join(reasons[:3])}{more}.")
    return "\n".join(lines)
