"""Backbones, necks, heads, and the networks made of them."""

from railzoo.models.backbones import Backbone, PlainBackbone, TimmBackbone
from railzoo.models.detector import Detector, OneStageDetector
from railzoo.models.heads import AnchorHead, CentreHead, Head
from railzoo.models.necks import Neck, PANet, TopDown

__all__ = [
    "AnchorHead",
    "Backbone",
    "CentreHead",
    "Detector",
    "Head",
    "Neck",
    "OneStageDetector",
    "PANet",
    "PlainBackbone",
    "TimmBackbone",
    "TopDown",
]
