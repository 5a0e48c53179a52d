"""The detection metric: gathers frames from every rank, and evaluates them together."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from railzoo.core.detections import Detections
from railzoo.metrics.evaluation import Evaluation, ImageResult
from railzoo.metrics.matching import Rule

NEW_FRAME, FOUND, TRUTH, CROWD = range(4)


class DetectionScore(Metric):
    """mAP50, mAP50:95, AP by class, precision, recall, F1, box IoU, mFI and mNI.

    Args:
        rule: How overlap is measured.
        level: The overlap that precision, recall and F1 need. The paper uses CIoU 0.7.
    """

    full_state_update = False
    rows: list[Tensor]

    def __init__(self, classes: Sequence[str], rule: Rule = "iou", level: float = 0.5) -> None:
        super().__init__(compute_with_cache=False)
        self.classes, self.rule, self.level = classes, rule, level
        self.add_state("rows", default=[], dist_reduce_fx="cat")  # kind, label, score, xyxy

    def update(self, frames: Sequence[ImageResult]) -> None:
        rows = [np.empty((0, 7))]  # a rank with no frames still has a tensor to gather
        for frame in frames:
            rows.append(np.array([[NEW_FRAME, frame.index, 0, 0, 0, 0, 0]]))
            for kind, d in ((FOUND, frame.found), (TRUTH, frame.target), (CROWD, frame.crowds)):
                rows.append(np.column_stack([np.full(len(d), kind), d.labels, d.scores, d.xyxy]))
        self.rows.append(torch.tensor(np.vstack(rows), dtype=torch.float32, device=self.device))

    def evaluation(self) -> Evaluation:
        """Call it on every rank."""
        with self.sync_context():
            return self._evaluate()

    def compute(self) -> dict[str, Tensor]:
        """The figures, with precision and recall at these frames' best F1."""
        evaluation = self._evaluate()
        figures = evaluation.figures(evaluation.choose_threshold())
        return {name: torch.tensor(value) for name, value in figures.items()}

    def _evaluate(self) -> Evaluation:
        rows = dim_zero_cat(self.rows).cpu().numpy()
        frames = []
        for block in np.split(rows, np.flatnonzero(rows[:, 0] == NEW_FRAME))[1:]:
            boxes = Detections.of(block[:, 3:], block[:, 1], block[:, 2])
            found, target, crowds = (boxes[block[:, 0] == kind] for kind in (FOUND, TRUTH, CROWD))
            frames.append(ImageResult(found, target, crowds, int(block[0, 1])))
        frames.sort(key=lambda frame: frame.index)
        return Evaluation(frames, self.classes, self.rule, self.level)
