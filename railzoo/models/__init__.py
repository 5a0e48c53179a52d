"""Backbones, necks, heads, and the networks made of them."""

from railzoo.models.backbones import Backbone, PlainBackbone, TimmBackbone
from railzoo.models.classifiers import BMHAC, PartClassifier, TimmClassifier
from railzoo.models.contours import ActiveContours
from railzoo.models.darknet import CSPDarknet53, CSPDarknetV5, Darknet19, Darknet53
from railzoo.models.detector import Detector, OneStageDetector, SelfScoredDetector
from railzoo.models.factory import create_model, list_models
from railzoo.models.fast_rcnn import RCNN, FastRCNN
from railzoo.models.faster_rcnn import FasterRCNN, MaskRCNN
from railzoo.models.filters import ColumnFilter
from railzoo.models.heads import AnchorHead, Candidates, CentreHead, Head
from railzoo.models.necks import FPN, CSPPANet, Neck, PANet, Passthrough, TopDown
from railzoo.models.network import Network
from railzoo.models.segmenters import BUNet, FastSegmenter, Segmenter, Smp
from railzoo.models.ssd import SSD

__all__ = [
    "BMHAC",
    "FPN",
    "RCNN",
    "SSD",
    "ActiveContours",
    "AnchorHead",
    "BUNet",
    "Backbone",
    "CSPDarknet53",
    "CSPDarknetV5",
    "CSPPANet",
    "Candidates",
    "CentreHead",
    "ColumnFilter",
    "Darknet19",
    "Darknet53",
    "Detector",
    "FastRCNN",
    "FastSegmenter",
    "FasterRCNN",
    "Head",
    "MaskRCNN",
    "Neck",
    "Network",
    "OneStageDetector",
    "PANet",
    "PartClassifier",
    "Passthrough",
    "PlainBackbone",
    "Segmenter",
    "SelfScoredDetector",
    "Smp",
    "TimmBackbone",
    "TimmClassifier",
    "TopDown",
    "create_model",
    "list_models",
]
