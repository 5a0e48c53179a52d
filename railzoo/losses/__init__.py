"""Losses. Each takes a network's outputs and the targets, and returns named terms."""

from railzoo.losses.anchor import AnchorLoss
from railzoo.losses.base import DetectionLoss
from railzoo.losses.centre import CentreLoss
from railzoo.losses.classification import NameAndCondition
from railzoo.losses.own import OwnLoss, default_loss
from railzoo.losses.segmentation import FocalDice

__all__ = [
    "AnchorLoss",
    "CentreLoss",
    "DetectionLoss",
    "FocalDice",
    "NameAndCondition",
    "OwnLoss",
    "default_loss",
]
