import numpy as np
import pytest

from railzoo.core.detections import Detections
from railzoo.engine.experiments import paired
from railzoo.engine.experiments.paired import Resampled, differences
from railzoo.metrics.evaluation import Evaluation, ImageResult

BOX = Detections.of([0, 0, 9, 9], [0])


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(paired, "RESAMPLES", 200)


def fold(hits, frames=60):
    """A box in each frame, found in the first `hits` of them: AP is that share, to 0.01."""
    nothing = Detections.of()
    results = [ImageResult(BOX if n < hits else nothing, BOX, nothing) for n in range(frames)]
    return Evaluation(results, ["defect"])


def test_pairing_tells_apart_models_whose_own_intervals_overlap():
    better, worse = Resampled([fold(36)]), Resampled([fold(30)])
    assert better.intervals()["mAP50"][0] < worse.intervals()["mAP50"][1]
    gain = differences([better], [worse])["mAP50"]
    # Six of sixty frames differ, so the gain is binomial: 0.1 with a deviation of 0.039.
    np.testing.assert_allclose([gain.value, gain.low, gain.high], [0.1, 0.033, 0.18], atol=0.025)
    assert gain.is_clear


def test_a_model_does_not_differ_from_itself():
    same = differences([Resampled([fold(30), fold(50)])], [Resampled([fold(30), fold(50)])])
    assert (same["mAP50"].low, same["mAP50"].high) == (0, 0)


def test_a_gain_on_one_fold_or_with_one_seed_is_not_clear():
    reference = [Resampled([fold(30), fold(30)])]
    on_one_fold = Resampled([fold(60), fold(30)])
    assert on_one_fold.values["mAP50"] == pytest.approx(0.75, abs=0.01)
    assert not differences([on_one_fold], reference)["mAP50"].is_clear
    lucky = Resampled([fold(60), fold(60)])
    assert not differences([lucky, *reference], reference)["mAP50"].is_clear
