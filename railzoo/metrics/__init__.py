"""Metrics, as torchmetrics that are right under DDP."""

from railzoo.metrics.detection import DetectionScore

__all__ = ["DetectionScore"]
