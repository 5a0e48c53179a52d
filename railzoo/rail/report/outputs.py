"""The files of an inspection."""

from collections import Counter
from pathlib import Path
from typing import Any

import msgspec

from railzoo.core.findings import FEED, FINDINGS, GAPS, REPORT, TABLE
from railzoo.io.documents import write_json
from railzoo.io.tables import write_csv
from railzoo.rail.findings import Finding, Inspection
from railzoo.rail.report.evidence import Evidence
from railzoo.rail.report.page import write_report

MAP = "findings.geojson"
OUTPUTS = (FINDINGS, TABLE, GAPS, MAP, REPORT, FEED)
JOURNAL = "unfinished.jsonl"
FIELDS = [name for name in Finding.__struct_fields__ if name not in ("boxes", "rail_number")]


def write_outputs(inspection: Inspection, folder: Path, frames: Path | Evidence | None) -> None:
    """Write the result files to an empty `folder`; given the folder of `frames`, the report too."""
    survey = inspection.survey
    write_csv(
        folder / TABLE,
        [*FIELDS, "line", "rail", "frame", "x0", "y0", "x1", "y1", "frames", "rail_number"],
        (
            [
                *_values(f).values(),
                survey["line"],
                survey["rail"],
                f.boxes[0].frame,
                *f.boxes[0].xyxy,
                len(f.boxes),
                f.rail_number,
            ]
            for f in inspection.findings
        ),
    )
    write_csv(
        folder / GAPS,
        ["frame", "cause", "reason", "from_m", "to_m", "from_px", "to_px", "rail_number"],
        (
            [
                gap.frame,
                gap.cause,
                gap.reason,
                *(gap.chainage_m or (None, None)),
                *gap.along_px,
                gap.rail_number,
            ]
            for gap in inspection.not_inspected
        ),
    )
    if survey["coordinates"]:
        write_json(
            folder / MAP,
            {"type": "FeatureCollection", "features": list(map(_feature, inspection.findings))},
        )
    if frames:
        write_report(inspection, frames, folder / REPORT)
    write_json(folder / FINDINGS, inspection)


def summary(inspection: Inspection) -> str:
    counts = Counter((not finding.defect, finding.label) for finding in inspection.findings)
    defects, others = (
        ", ".join(f"{n} {label}" for (other, label), n in sorted(counts.items()) if other == apart)
        for apart in (False, True)
    )
    of_rails = f" of {len(inspection.rails)} rails" if inspection.rails else ""
    text = f"{inspection.frames} frames{of_rails} in {inspection.seconds:.1f} s."
    text += f" Defects: {defects or 'none found'}."
    if others:
        text += f" Not defects: {others}."
    if causes := Counter(gap.cause for gap in inspection.not_inspected):
        text += f"\nNOT INSPECTED: {', '.join(f'{n} × {cause}' for cause, n in causes.items())}."
    return text


def _values(finding: Finding) -> dict[str, Any]:
    values = msgspec.structs.asdict(finding)
    return {name: values[name] for name in FIELDS}


def _feature(finding: Finding) -> dict[str, Any]:
    point = {"type": "Point", "coordinates": [finding.longitude, finding.latitude]}
    properties = _values(finding) | {
        "frame": finding.boxes[0].frame,
        "rail_number": finding.rail_number,
    }
    return {
        "type": "Feature",
        "geometry": None if finding.latitude is None else point,
        "properties": properties,
    }
