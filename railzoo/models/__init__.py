"""Backbones, necks, heads, and the networks made of them."""

from railzoo.models.backbones import Backbone, PlainBackbone, TimmBackbone
from railzoo.models.darknet import CSPDarknet53, CSPDarknetV5, Darknet19, Darknet53
from railzoo.models.detector import Detector, OneStageDetector, SelfScoredDetector
from railzoo.models.heads import AnchorHead, CentreHead, Head
from railzoo.models.necks import FPN, CSPPANet, Neck, PANet, Passthrough, TopDown
from railzoo.models.regions import RCNN, FasterRCNN, FastRCNN, MaskRCNN
from railzoo.models.ssd import SSD

__all__ = [
    "FPN",
    "RCNN",
    "SSD",
    "AnchorHead",
    "Backbone",
    "CSPDarknet53",
    "CSPDarknetV5",
    "CSPPANet",
    "CentreHead",
    "Darknet19",
    "Darknet53",
    "Detector",
    "FastRCNN",
    "FasterRCNN",
    "Head",
    "MaskRCNN",
    "Neck",
    "OneStageDetector",
    "PANet",
    "Passthrough",
    "PlainBackbone",
    "SelfScoredDetector",
    "TimmBackbone",
    "TopDown",
]
