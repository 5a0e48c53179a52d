"""The HTML report: one file that works offline."""

from pathlib import Path

import jinja2
import msgspec

from railzoo.core.findings import Inspection
from railzoo.io.files import whole_file
from railzoo.report.evidence import evidence
from railzoo.survey.review import REVIEW_FORMAT


def write_report(inspection: Inspection, frames: Path, path: Path) -> None:
    """Crops are written as they are cut, so memory does not grow with them."""
    environment = jinja2.Environment(loader=jinja2.PackageLoader("railzoo.report"), autoescape=True)
    parts = environment.get_template("rail.html").generate(
        run=msgspec.to_builtins(inspection),
        crops=evidence(inspection, frames),
        review_format=REVIEW_FORMAT,
    )
    with whole_file(path) as partial, partial.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(parts)
