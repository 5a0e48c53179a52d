import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from railzoo.core.boxes import from_centres
from railzoo.core.detections import Detections
from railzoo.metrics import DetectionScore
from railzoo.metrics.detection import as_pred, as_target
from railzoo.metrics.evaluation import Evaluation, ImageResult, OperatingPoint
from tests.coco_reference import coco_figures

NONE = Detections.of()


def random_frames(seed):
    rng, frames = np.random.default_rng(seed), []
    for count in [3, *rng.integers(0, 5, 6)]:
        shapes, labels = (
            rng.uniform([20, 20, 8, 8], [180, 180, 60, 60], (count + 1, 4)),
            rng.integers(0, 3, count + 1),
        )
        copies = rng.integers(0, count + 1, rng.integers(1, 9))
        guessed = np.abs(shapes[copies] + rng.normal(0, 3, (len(copies), 4)))
        target = Detections.of(from_centres(shapes), labels)
        frames.append(
            ImageResult(
                Detections.of(from_centres(guessed), labels[copies], rng.random(len(copies))),
                target[:count],
                target[count:][: rng.integers(2)],
            )
        )
    return frames


@given(st.integers(0, 9999))
def test_map_is_that_of_pycocotools(seed):
    frames = random_frames(seed)
    metric = DetectionScore("abc")
    for some in (frames[:2], [], frames[2:]):
        metric.update(
            [as_pred(f.preds) for f in some], [as_target(f.target, f.crowds) for f in some]
        )
    ours = metric.compute()
    assert (ours["mAP50"], ours["mAP50_95"]) == pytest.approx(coco_figures(frames, 3), abs=1e-6)


@pytest.fixture
def worked():
    """In order of score: a hit, a false alarm on a clean frame, a hit, a wrong name. One miss."""
    target = Detections.of([[0, 0, 10, 10], [20, 0, 60, 40], [70, 0, 110, 40]], [0, 0, 0])
    found = Detections.of(target.xyxy, [0, 0, 1], [0.9, 0.5, 0.3])
    clean = ImageResult(Detections.of([0, 0, 5, 5], [0], [0.7]), NONE, NONE)
    return Evaluation([ImageResult(found, target, NONE), clean], ["a", "b"])


def test_figures_worked_by_hand(worked):
    assert worked.average_precisions()["mAP50"] == pytest.approx((34 + 33 * 2 / 3) / 101)
    assert "AP50/b" not in worked.average_precisions()
    assert worked.at(0.4) == pytest.approx(
        {"precision": 2 / 3, "recall": 2 / 3, "F1": 2 / 3, "false_alarms_per_frame": 0.5}
    )
    assert worked.confusion(0.1).tolist() == [[2, 1, 0], [0, 0, 0], [1, 0, 0]]
    sizes = [(s["from"], s["boxes"], s["recall"]) for s in worked.recall_by_size(0.4, mm_per_px=2)]
    assert sizes == [(16, 1, 1), (64, 2, 0.5)]


@pytest.mark.parametrize(
    ("wish", "km", "threshold"),
    [
        (OperatingPoint(), None, 0.4),
        (OperatingPoint(recall=0.3), None, 0.8),
        (OperatingPoint(recall=1), None, 0.4),
        (OperatingPoint(false_alarms=0.4), None, 0.8),
        (OperatingPoint(false_alarms=10), 0.1, 0.4),
    ],
)
def test_the_threshold_meets_the_wish(worked, wish, km, threshold):
    assert worked.choose_threshold(wish, km) == pytest.approx(threshold)


def test_ciou_also_counts_the_distance_between_centres():
    frames = [
        ImageResult(
            Detections.of([1.7, 0, 11.7, 10], [0]), Detections.of([0, 0, 10, 10], [0]), NONE
        )
    ]
    # IoU is 8.3 / 11.7 = 0.709; CIoU takes off 1.7² / (11.7² + 10²) = 0.012.
    assert Evaluation(frames, "a", "iou", 0.7).at(0)["recall"] == 1
    assert Evaluation(frames, "a", "ciou", 0.7).at(0)["recall"] == 0


def test_a_bootstrap_draw_equals_repeating_the_frames():
    frames, counts = random_frames(0), [2, 0, 1, 3, 0, 0, 1]
    repeated = [frame for frame, count in zip(frames, counts, strict=True) for _ in range(count)]
    weighted = Evaluation(frames, "abc").average_precisions(np.array(counts))
    assert weighted == pytest.approx(Evaluation(repeated, "abc").average_precisions())
