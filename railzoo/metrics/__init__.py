"""Metrics: ordinary torchmetrics with `update(preds, target)`, which are right under DDP."""

from railzoo.metrics.classification import PartAccuracy
from railzoo.metrics.detection import (
    BoxPrecision,
    BoxRecall,
    DetectionScore,
    MeanAP50,
    MeanFalseIdentification,
    MeanNonIdentification,
)
from railzoo.metrics.masks import MaskIoU, MeanDice, MeanMaskIoU

__all__ = [
    "BoxPrecision",
    "BoxRecall",
    "DetectionScore",
    "MaskIoU",
    "MeanAP50",
    "MeanDice",
    "MeanFalseIdentification",
    "MeanMaskIoU",
    "MeanNonIdentification",
    "PartAccuracy",
]
