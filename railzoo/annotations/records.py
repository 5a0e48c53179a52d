"""The split that a run made, so that pictures which are added later cannot shift it."""

import os
from dataclasses import replace
from pathlib import Path

from msgspec import Struct

from railzoo.core.samples import LabelledSet, Sample
from railzoo.io.documents import read_document

SPLIT, SPLIT_FORMAT = "split.json", 1
MIN_PRESENT = 0.5  # of the recorded pictures; with fewer, it is another data set


class SplitRecord(Struct, kw_only=True):
    format: int = SPLIT_FORMAT
    group: str | None
    seed: int
    pictures: dict[str, str]  # the split of each, by its path from the data's folder


def split_record(labelled: LabelledSet, group: str | None, seed: int) -> SplitRecord:
    pictures = {_name(sample, labelled): str(sample.split) for sample in labelled.samples}
    return SplitRecord(group=group, seed=seed, pictures=pictures)


def split_as_in(
    run: Path, labelled: LabelledSet, group: str | None, seed: int
) -> LabelledSet | None:
    """None if the data has a split of its own, or is not what `run` split in this way.

    A new picture goes to `train`, since it may lie beside one that was trained on.
    """
    if not (run / SPLIT).is_file() or labelled.split("val"):
        return None
    record = read_document(run / SPLIT, SplitRecord, SPLIT_FORMAT)
    recorded = [record.pictures.get(_name(sample, labelled)) for sample in labelled.samples]
    present = len(recorded) - recorded.count(None)
    if (record.group, record.seed) != (group, seed) or present < MIN_PRESENT * len(record.pictures):
        return None
    samples = []
    for sample, split in zip(labelled.samples, recorded, strict=True):
        if not (split or sample.split):
            labelled.note("pictures that are new since the run, which are not scored", sample.image)
        given = sample.split if sample.split == "test" else None
        samples.append(replace(sample, split=given or split or "train"))
    return replace(labelled, samples=samples)


def _name(sample: Sample, labelled: LabelledSet) -> str:
    return os.path.relpath(sample.image, labelled.folder).replace(os.sep, "/")
