"""Reviews that a report saved: what every job's have in common, and turning one into labels."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from railzoo.core.errors import InputError
from railzoo.core.jobs import DEFAULT_JOB, jobs
from railzoo.io.documents import read_document

REVIEW_FORMAT = 1


class ReviewedBox(Struct):
    frame: str | int
    xyxy: tuple[float, float, float, float]
    fingerprint: str | None = None  # of the frame's content; railzoo 0.2 saved none


class Verdict(Struct, kw_only=True):
    id: int
    verdict: Literal["accepted", "rejected"] | None
    label: str  # after any relabelling
    boxes: list[ReviewedBox]


class Review(Struct, kw_only=True):
    format: int
    job: str = DEFAULT_JOB


def labels_from_review(
    review: str | Path, frames: str | Path | None = None, out: str | Path = "reviewed"
) -> Path:
    """Write the reviewed frames and their labels to `out` for training, and return it.

    Args:
        review: The file that a rail's or a train's report saved.
        frames: The folder or video that was inspected. A train's review holds its own pictures.
        out: A new folder.
    """
    path = Path(review).expanduser()
    name = read_document(path, Review, REVIEW_FORMAT).job
    if not ((job := jobs().get(name)) and job.review):
        raise InputError(f"{path}: a review for {name!r}, which no installed job reads.")
    return Path(job.review(path, Path(frames).expanduser() if frames else None, out))
