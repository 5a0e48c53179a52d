"""Metrics, as torchmetrics that are right under DDP."""

from railzoo.metrics.detection import DetectionScore
from railzoo.metrics.masks import MaskIoU

__all__ = ["DetectionScore", "MaskIoU"]
