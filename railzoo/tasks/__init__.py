"""LightningModules: one for each kind of problem."""

from railzoo.tasks.base import Task
from railzoo.tasks.classification import ClassificationTask
from railzoo.tasks.detection import DetectionTask
from railzoo.tasks.optimizers import Muon
from railzoo.tasks.schedules import BudgetCosine, PaperPlateau
from railzoo.tasks.segmentation import SegmentationTask

__all__ = [
    "BudgetCosine",
    "ClassificationTask",
    "DetectionTask",
    "Muon",
    "PaperPlateau",
    "SegmentationTask",
    "Task",
]
