"""LightningModules: one for each kind of problem."""

from railzoo.tasks.detection import DetectionTask
from railzoo.tasks.schedules import BudgetCosine, PaperPlateau

__all__ = ["BudgetCosine", "DetectionTask", "PaperPlateau"]
