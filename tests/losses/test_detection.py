"""Two cells at stride 8, centred on (4, 4) and (12, 4), with all logits 0. The box is the first."""

from math import exp, log

import pytest
import torch

from railzoo.losses import AnchorLoss, CentreLoss
from railzoo.models import Candidates

TARGETS = [{"boxes": torch.tensor([[0.0, 0, 8, 8]]), "labels": torch.tensor([1])}]
CLEAN = [{"boxes": torch.zeros(0, 4), "labels": torch.zeros(0, dtype=torch.int64)}]
PREDS = Candidates(
    boxes=torch.tensor([[[0.0, 0, 8, 4], [8, 0, 16, 8]]]),  # IoU 1/2, and 0
    logits=torch.zeros(1, 2, 2),
    points=torch.tensor([[4.0, 4], [12, 4]]),
    strides=torch.tensor([8.0, 8]),
    objectness=torch.zeros(1, 2),
    anchors=torch.full((2, 2), 8.0),
)


def terms(loss, targets):
    return {name: float(value) for name, value in loss(PREDS, targets).items()}


def test_anchor_loss_by_hand():
    # Only the first cell is near. Its objectness, 1/2, is its IoU; the other's is 1/2 too high.
    expected = {"box": 2 * (1 - 1 / 2), "object": 2 * log(2) / 4, "class": 2 * log(2) / 2}
    assert terms(AnchorLoss("giou"), TARGETS) == pytest.approx(expected)
    assert terms(AnchorLoss(), CLEAN) == pytest.approx({"box": 0, "object": log(2), "class": 0})


def test_centre_loss_by_hand():
    # A spread of one side puts the second cell one deviation down the hill.
    height = exp(-1 / 2)
    mass, doubts = 1 + height, 3 * (1 / 2) ** 2 + (1 / 2 - height) ** 2
    expected = {"box": (1 / 2 + height * 1) / mass, "class": log(2) * doubts / mass**0.5}
    assert terms(CentreLoss("giou", spread=1), TARGETS) == pytest.approx(expected)
    assert terms(CentreLoss(), CLEAN) == pytest.approx({"box": 0, "class": 2 * log(2)})
