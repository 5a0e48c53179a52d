"""Compare two inspections of one rail."""

import logging
from pathlib import Path

from railzoo.core.errors import InputError
from railzoo.io.documents import write_json
from railzoo.io.files import new_folder
from railzoo.io.findings import read_findings
from railzoo.io.tables import write_csv
from railzoo.rail.findings import Inspection
from railzoo.rail.survey.changes import Change, Changes
from railzoo.rail.survey.pairing import compare

log = logging.getLogger(__name__)

SIDE_FIELDS = ("id", "chainage_m", "length_mm", "width_mm", "length_px", "width_px", "severity")


def diff(
    old: Inspection | str | Path, new: Inspection | str | Path, out: str | Path | None = None
) -> Changes:
    """Say of each finding whether it is new, grown, unchanged, not seen again or not inspected.

    Args:
        old: An inspection, its folder or its `findings.json`.
        new: The same, of a later run.
        out: A new folder for `changes.json` and `changes.csv`. With none, nothing is written.
    """
    folder = new_folder(out) if out else None
    runs = [read_findings(run) if isinstance(run, str | Path) else run for run in (old, new)]
    if not all(isinstance(run, Inspection) for run in runs):
        raise InputError("`diff` compares two inspections of a rail, not of trains.")
    changes = compare(*runs)
    log.info("Defects: %s.", ", ".join(f"{n} {state}" for state, n in changes.counts.items()))
    for warning in changes.warnings:
        log.warning("%s", warning)
    if changes.alignment == "unsure":
        log.warning(
            "Too few findings confirm how the runs line up. Check the pairs in the reports."
        )
    if folder:
        sides = [f"{side}_{name}" for side in ("old", "new") for name in (*SIDE_FIELDS, "frame")]
        headings = ["state", "label", "defect", "inspected_before", *sides]
        headings += ["old_rail_number", "new_rail_number"]
        write_csv(folder / "changes.csv", headings, map(_row, changes.changes))
        write_json(folder / "changes.json", changes)
        log.info("%s", (folder / "changes.csv").absolute())
    return changes


def _row(change: Change) -> list[object]:
    row: list[object] = [
        change.state,
        change.latest.label,
        change.latest.defect,
        change.inspected_before,
    ]
    for finding in (change.old, change.new):
        row += [finding and getattr(finding, name) for name in SIDE_FIELDS]
        row.append(finding and finding.boxes[0].frame)
    return row + [finding and finding.rail_number for finding in (change.old, change.new)]
