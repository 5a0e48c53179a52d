"""What the results of every job share."""

from pathlib import Path

from railzoo.core.errors import InputError

FINDINGS_FORMAT = 1


def check_min_score(min_score: float | None) -> None:
    if min_score is not None and not 0 <= min_score <= 1:
        raise InputError(f"--min-score runs from 0 to 1, not {min_score}.")


def require_free(taken: list[str], folder: Path) -> None:
    if taken:
        raise InputError(
            f"{folder} already holds {taken[0]}. Choose another --out, or add --overwrite."
        )


FINDINGS, TABLE, GAPS, REPORT = "findings.json", "findings.csv", "not_inspected.csv", "report.html"
