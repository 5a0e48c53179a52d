import pytest

from railzoo.annotations.splits import complete_splits, leave_out
from railzoo.core.detections import Detections
from railzoo.core.samples import LabelledSet, Sample


@pytest.fixture
def labelled(tmp_path):
    samples = []
    for run in range(10):
        for index in range(6):
            path = tmp_path / f"run{run}_{index}.png"
            path.write_text("a copy" if index == 0 and run in (2, 7) else path.name)
            samples.append(Sample(path, (9, 9), Detections.of([0, 0, 1, 1], [0])))
    return LabelledSet("test", ["a"], samples)


def splits(labelled):
    return [sample.split for sample in labelled.samples]


def test_a_split_repeats_with_its_seed_and_differs_with_another(labelled):
    assert splits(complete_splits(labelled, 1)) == splits(complete_splits(labelled, 1))
    assert splits(complete_splits(labelled, 1)) != splits(complete_splits(labelled, 2))


@pytest.mark.parametrize("seed", range(8))
def test_runs_and_copies_stay_on_one_side(labelled, seed):
    split_of = {s.image.stem: s.split for s in complete_splits(labelled, seed, r"run(\d+)").samples}
    assert set(split_of.values()) == {"train", "val", "test"}
    assert all(len({split_of[f"run{run}_{n}"] for n in range(1, 6)}) == 1 for run in range(10))
    assert split_of["run2_0"] == split_of["run7_0"]


def test_cross_validation_never_takes_test_pictures(labelled):
    whole = complete_splits(labelled)
    assert leave_out(whole, "run").split("test") == whole.split("test")
    assert not leave_out(whole, "run").split("train")
