"""DataModules, augmentation and public data sets."""

from railzoo.data.augment import RailAugment
from railzoo.data.base import LabelledData
from railzoo.data.bogie_augment import BogieAugment
from railzoo.data.detection import DetectionData
from railzoo.data.part_boxes import PartBoxes
from railzoo.data.parts import SegmentationData, TripletData

__all__ = [
    "BogieAugment",
    "DetectionData",
    "LabelledData",
    "PartBoxes",
    "RailAugment",
    "SegmentationData",
    "TripletData",
]
