from collections import Counter

import pytest

from railzoo.annotations.folds import Fold, split_by_fold
from railzoo.core.detections import Detections
from railzoo.core.errors import InputError
from railzoo.core.samples import LabelledSet, Sample

RUNS = {"a": 40, "b": 30, "c": 20, "d": 12, "e": 8}


def runs_in(folder, pattern):
    """The last fifth of each run is the data's own test split."""
    samples = []
    for run, count in RUNS.items():
        for number in range(count):
            split = "test" if number >= 0.8 * count else "train"
            image = folder / pattern.format(run=run, split=split, number=number)
            image.parent.mkdir(parents=True, exist_ok=True)
            image.write_text(str(image))
            samples.append(Sample(image, (9, 9), Detections.of([0, 0, 5, 5], [0]), split=split))
    return LabelledSet("test", ["defect"], samples)


@pytest.mark.parametrize(
    ("pattern", "group"), [("{run}_{number}.png", "^."), ("{split}/{run}/{run}{number}.png", None)]
)
def test_each_run_is_tested_once_and_whole(pattern, group, tmp_path):
    labelled, tested = runs_in(tmp_path, pattern), []
    for index in range(3):
        fold = split_by_fold(labelled, index, group, False, Fold(3, index))
        tested.append(Counter(sample.image.name[0] for sample in fold.split("test")))
        assert 0 < len(fold.split("val")) < len(fold.split("train"))
    assert tested == [{"a": 40}, {"b": 30, "e": 8}, {"c": 20, "d": 12}]


def test_the_own_test_split_can_be_spared(tmp_path):
    labelled = runs_in(tmp_path, "{run}_{number}.png")
    fold = split_by_fold(labelled, 0, "^.", False, Fold(2, 0, spare_test=True))
    used = {sample.image for sample in fold.samples}
    assert used == {sample.image for sample in labelled.split("train")}


def test_too_few_runs_are_refused(tmp_path):
    labelled = runs_in(tmp_path, "{run}_{number}.png")
    with pytest.raises(InputError, match="only 5 runs have boxes"):
        split_by_fold(labelled, 0, "^.", False, Fold(6))
