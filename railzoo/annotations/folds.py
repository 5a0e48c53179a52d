"""Cross-validation: each run or train is scored once, by a model that never saw it."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from railzoo.annotations.splits import complete_splits, related_groups, source_folder
from railzoo.core.errors import InputError
from railzoo.core.samples import LabelledSet

log = logging.getLogger(__name__)


@dataclass
class Fold:
    """One fold of a cross-validation, which takes the place of the data's own split.

    Args:
        count: How many folds there are. With none, the data's own split holds.
        index: The one that is the test split, from 0.
        spare_test: Leave the data's own test images out of every fold, while still choosing.
    """

    count: int | None = None
    index: int = 0
    spare_test: bool = False


def pooled(labelled: LabelledSet, fold: Fold) -> LabelledSet:
    """The images that the folds share out, without their own splits."""
    kept = (s for s in labelled.samples if not (fold.spare_test and s.split == "test"))
    return replace(labelled, samples=[replace(sample, split=None) for sample in kept])


def split_by_fold(
    labelled: LabelledSet, seed: int, group: str | None, by_bogie: bool, fold: Fold
) -> LabelledSet:
    """Make `fold` the test split, and take train and val from the others.

    Runs are named by `group`, else by their folders. They are dealt out largest first, each to the
    fold with the fewest boxes, so the folds do not depend on `seed`.
    """
    count = fold.count or 0
    if not (count >= 2 and 0 <= fold.index < count):
        raise InputError("Cross-validation needs at least 2 folds, which are numbered from 0.")
    samples = pooled(labelled, fold).samples
    if not group and len(set(map(source_folder, samples))) < count:
        log.warning(
            "The folds are stretches of neighbouring images, which flatters scores. To leave "
            "whole runs out, name them with --data.group or give each a folder."
        )
    runs = related_groups(samples, group, by_bogie, folders=count)
    boxes = [sum(len(samples[index].target) for index in run) for run in runs]
    if np.count_nonzero(boxes) < count:
        raise InputError(
            f"{labelled.folder}: only {np.count_nonzero(boxes)} runs have boxes, too few for "
            f"{count} folds. Ask for fewer, or check --data.group."
        )
    loads, held_out = np.zeros((count, 2), int), set()  # each fold's boxes and images
    for number in np.argsort(np.negative(boxes), kind="stable"):
        lightest = loads[:, 0 if boxes[number] else 1].argmin()
        loads[lightest] += boxes[number], len(runs[number])
        held_out.update(runs[number] if lightest == fold.index else [])
    samples = [
        replace(s, split="test" if n in held_out else "train") for n, s in enumerate(samples)
    ]
    # Validation takes stretches of the training runs, since there may be no whole one to spare.
    return complete_splits(replace(labelled, samples=samples), seed, None, by_bogie)
