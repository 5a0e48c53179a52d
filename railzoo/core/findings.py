"""What the results of every job share."""

from collections.abc import Sized
from pathlib import Path
from typing import Generic, TypeVar

from msgspec import Struct

from railzoo.core.errors import InputError

FINDINGS_FORMAT = 1
RAILS_FORMAT = 2  # of a run with several rails, which a reader of format 1 would take for one
FINDINGS, TABLE, GAPS, REPORT = "findings.json", "findings.csv", "not_inspected.csv", "report.html"
FEED = "findings.jsonl"

Name = TypeVar("Name", bound=str | int)  # of a frame: a file's name, or an index in a video


class FrameBox(Struct, Generic[Name]):
    """A box in one frame's pixels."""

    frame: Name
    xyxy: tuple[float, float, float, float]


class Gap(Struct, Generic[Name], kw_only=True):
    """Something that was not inspected. Each job adds where it lies."""

    frame: Name
    reason: str  # a sentence for people
    cause: str  # a few fixed words for programs


def status_of(not_inspected: Sized) -> str:
    return "incomplete" if len(not_inspected) else "complete"


def check_min_score(min_score: float | None) -> None:
    if min_score is not None and not 0 <= min_score <= 1:
        raise InputError(f"--min-score runs from 0 to 1, not {min_score}.")


def require_free(taken: list[str], folder: Path) -> None:
    if taken:
        raise InputError(
            f"{folder} already holds {taken[0]}. Choose another --out, or add --overwrite."
        )
