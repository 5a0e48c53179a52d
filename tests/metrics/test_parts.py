import numpy as np
import pytest
import torch
from torchmetrics import MetricCollection

from railzoo.bogie.predictor import sigmoid
from railzoo.core.detections import Detections
from railzoo.losses import FocalDice
from railzoo.metrics import (
    BoxPrecision,
    BoxRecall,
    DetectionScore,
    MaskIoU,
    MeanFalseIdentification,
    MeanNonIdentification,
)
from railzoo.metrics.detection import as_pred
from railzoo.metrics.evaluation import Evaluation, ImageResult
from railzoo.tasks.calibration import platt


def boxes(*rows):
    """Ten-pixel squares, each from its left edge and label."""
    return Detections.of([(x, 0, x + 10, 10) for x, _ in rows], [label for _, label in rows])


def test_mfi_and_mni_by_hand():
    target = boxes((0, 0), (20, 0), (40, 1), (60, 2))
    found = boxes((0, 0), (40, 0), (80, 0), (62, 2))  # right, misnamed, stray, right but shifted
    frame = ImageResult(found, target, Detections.of())
    figures = Evaluation([frame], "abc").figures(0.5)
    assert figures["mFI"] == pytest.approx((2 / 3 + 0) / 2)  # b was never predicted
    assert figures["mNI"] == pytest.approx((1 / 2 + 0 + 0) / 3)  # b was found, if misnamed
    assert figures["box_IoU"] == pytest.approx((1 / 2 + 0 + 8 / 12) / 3)
    alone = MetricCollection(
        [
            kind(3)
            for kind in (BoxPrecision, BoxRecall, MeanFalseIdentification, MeanNonIdentification)
        ]
    )([as_pred(found)], [as_pred(target)])
    assert {name: float(value) for name, value in alone.items()} == pytest.approx(
        {
            "BoxPrecision": 2 / 4,
            "BoxRecall": 2 / 4,
            "MeanFalseIdentification": 1 / 3,
            "MeanNonIdentification": 1 / 6,
        }
    )


def test_no_images_and_no_true_boxes_score_0():
    metric = DetectionScore(2)
    metric.update([], [])
    assert metric.compute()["mAP50"] == 0
    assert metric([as_pred(boxes((0, 1)))], [as_pred(boxes())])["false_alarms_per_frame"] == 1


def test_mask_iou_by_hand():
    metric = MaskIoU(["wheel", "spring", "foreign object", "unused"])
    metric.update([np.array([1, 1, 0, 2, 3])], [np.array([1, 0, 1, 2, 3])])
    metric.update([np.array([1, 1, 4, 2])], [np.array([1, 255, 2, 2])])
    figures = {name: float(value) for name, value in metric.compute().items()}
    wheel, spring = 2 / 4, 2 / 3
    expected = {"IoU/wheel": wheel, "IoU/spring": spring, "IoU/foreign object": 1}
    expected |= {"Dice/wheel": 4 / 6, "Dice/spring": 4 / 5, "Dice/foreign object": 1}
    means = {"mIoU": (wheel + spring) / 2, "mDice": (4 / 6 + 4 / 5) / 2}
    assert figures == pytest.approx(expected | means)


def test_focal_plus_dice_by_hand():
    chances = torch.tensor([[0.8, 0.2], [0.4, 0.6], [0.5, 0.5]]).T.view(1, 2, 1, 3)
    terms = FocalDice(delta=0, sampled=1)(chances.log(), torch.tensor([[[0, 1, 255]]]))
    assert terms["focal"] == pytest.approx(-0.5 * (0.2 * np.log(0.8) + 0.4 * np.log(0.6)) / 2)
    assert terms["dice"] == pytest.approx(1 - (1.6 / 1.8 + 1.2 / 1.4) / 2)


def test_calibration_gives_true_chances_at_another_fault_rate():
    rng = np.random.default_rng(0)

    def parts(fault_rate):
        sound = rng.random(100_000) > fault_rate
        return 5 * rng.normal(np.where(sound, 1, -1)) + 2, sound  # overconfident and biased

    slope, offset = platt(*parts(0.3), fault_rate=0.03)
    logits, sound = parts(0.03)
    chances = sigmoid(slope * logits + offset)
    doubtful = (chances > 0.3) & (chances < 0.8)
    assert chances[doubtful].mean() == pytest.approx(sound[doubtful].mean(), abs=0.03)
