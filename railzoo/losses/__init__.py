"""Losses. Each runs the network itself, so one that computes its own loss fits too."""

from railzoo.losses.anchor import AnchorLoss
from railzoo.losses.base import DetectionLoss
from railzoo.losses.centre import CentreLoss
from railzoo.losses.own import OwnLoss
from railzoo.losses.segmentation import FocalDice, NameAndCondition

__all__ = ["AnchorLoss", "CentreLoss", "DetectionLoss", "FocalDice", "NameAndCondition", "OwnLoss"]
