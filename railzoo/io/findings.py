"""Read the result of any job's inspection."""

from pathlib import Path
from typing import Any

from railzoo.core.findings import FINDINGS, RAILS_FORMAT
from railzoo.core.jobs import DEFAULT_JOB, jobs
from railzoo.io.documents import read_document


def read_findings(path: str | Path) -> Any:
    """Read a `findings.json`, or the one in a folder: an `Inspection` or an `Examination`."""
    given = Path(path).expanduser()
    file = given / FINDINGS if given.is_dir() else given
    results = {job.result_key: job.result.resolve() for job in jobs().values()}
    return read_document(file, jobs()[DEFAULT_JOB].result.resolve(), RAILS_FORMAT, **results)
