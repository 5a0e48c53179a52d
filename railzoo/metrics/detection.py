"""Detection metrics: they gather images from every rank, and evaluate them together."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from railzoo.core.detections import Array, Detections
from railzoo.core.errors import InputError
from railzoo.core.samples import numbered_classes
from railzoo.metrics.evaluation import Evaluation, ImageResult
from railzoo.metrics.matching import Rule

NEW_IMAGE, PRED, TARGET, CROWD = range(4)
COLUMNS = 7  # kind, label or index, score, xyxy
Boxes = Sequence[Mapping[str, Any]]


class DetectionScore(Metric):
    """mAP50, mAP50:95, AP by class, precision, recall, F1, box IoU, mFI and mNI.

    `compute` returns them by name. With no true box, mAP is 0.

    Args:
        classes: Their names, or their count.
        rule: How overlap is measured.
        level: The overlap that precision, recall and F1 need. The paper uses CIoU 0.7.
        threshold: The score from which `compute` counts a box for all but the APs. By default
            the one with the best F1. A task uses its card's instead.
    """

    is_differentiable = False
    full_state_update = False
    rows: list[Tensor]

    def __init__(
        self,
        classes: Sequence[str] | int,
        rule: Rule = "iou",
        level: float = 0.5,
        threshold: float | None = None,
    ) -> None:
        super().__init__(compute_with_cache=False)
        self.classes = numbered_classes(classes) if isinstance(classes, int) else list(classes)
        self.rule, self.level, self.threshold = rule, level, threshold
        self.add_state("rows", default=[], dist_reduce_fx="cat")

    def update(self, preds: Boxes, target: Boxes) -> None:
        """Add images, as torchmetrics' `MeanAveragePrecision` takes them.

        Args:
            preds: For each image "boxes" as pixel `xyxy`, "scores" and "labels" from 0.
            target: For each "boxes" and "labels". Optionally "iscrowd", and an "index" that puts
                the images in one order on any number of ranks.
        """
        if len(preds) != len(target):
            raise InputError(f"{len(preds)} images have predictions, but {len(target)} a target.")
        rows = [np.empty((0, COLUMNS))]
        for predicted, labelled in zip(preds, target, strict=True):
            true = as_detections(labelled)
            require_xyxy(true.xyxy)
            is_crowd = _array(labelled.get("iscrowd", np.zeros(len(true)))) > 0
            rows.append(np.array([[NEW_IMAGE, int(labelled.get("index", 0)), 0, 0, 0, 0, 0]]))
            groups = as_detections(predicted), true[~is_crowd], true[is_crowd]
            for kind, boxes in zip((PRED, TARGET, CROWD), groups, strict=True):
                require_labels(boxes.labels, len(self.classes))
                kinds = np.full(len(boxes), kind)
                rows.append(np.column_stack([kinds, boxes.labels, boxes.scores, boxes.xyxy]))
        # Flat, as is the tensor that a rank with no update at all adds when they are gathered.
        flat = np.vstack(rows).ravel()
        self.rows.append(torch.tensor(flat, dtype=torch.float32, device=self.device))

    def evaluation(self) -> Evaluation:
        """The matches of all ranks' images, for curves and intervals. Call it on every rank."""
        with self.sync_context():
            return self._evaluate()

    def compute(self) -> Any:
        evaluation = self._evaluate()
        threshold = evaluation.choose_threshold() if self.threshold is None else self.threshold
        figures = {"mAP50": 0.0, "mAP50_95": 0.0} | evaluation.figures(threshold)
        return {name: torch.tensor(value, device=self.device) for name, value in figures.items()}

    def _evaluate(self) -> Evaluation:
        rows = _array(dim_zero_cat(self.rows) if len(self.rows) else []).reshape(-1, COLUMNS)
        images = []
        for block in np.split(rows, np.flatnonzero(rows[:, 0] == NEW_IMAGE))[1:]:
            boxes = Detections.of(block[:, 3:], block[:, 1], block[:, 2])
            preds, target, crowds = (boxes[block[:, 0] == kind] for kind in (PRED, TARGET, CROWD))
            images.append(ImageResult(preds, target, crowds, int(block[0, 1])))
        images.sort(key=lambda image: image.index)
        empty = ImageResult(Detections.of(), Detections.of(), Detections.of())
        return Evaluation(images or [empty], self.classes, self.rule, self.level)


class DetectionFigure(DetectionScore):
    """One figure of `DetectionScore`, as a scalar. Boxes count from a score of 0.5 by default."""

    figure: str

    def __init__(
        self,
        classes: Sequence[str] | int,
        rule: Rule = "iou",
        level: float = 0.5,
        threshold: float | None = 0.5,
    ) -> None:
        super().__init__(classes, rule, level, threshold)

    def compute(self) -> Any:
        return super().compute()[self.figure]


class MeanAP50(DetectionFigure):
    """mAP50: the mean over classes of the average precision at an overlap of 0.5."""

    figure, higher_is_better = "mAP50", True


class BoxPrecision(DetectionFigure):
    """The share of predicted boxes that match a true one."""

    figure, higher_is_better = "precision", True


class BoxRecall(DetectionFigure):
    """The share of true boxes that a predicted one matches."""

    figure, higher_is_better = "recall", True


class MeanFalseIdentification(DetectionFigure):
    """mFI: the mean over classes of the share of predictions that are unmatched or misnamed."""

    figure, higher_is_better = "mFI", False


class MeanNonIdentification(DetectionFigure):
    """mNI: the mean over classes of the share of true boxes that no box of any class matches."""

    figure, higher_is_better = "mNI", False


def _array(values: Any) -> Array:
    return np.asarray(values.detach().cpu().float() if isinstance(values, Tensor) else values)


def as_detections(boxes: Mapping[str, Any]) -> Detections:
    """From a dict of "boxes", "labels" and perhaps "scores"."""
    scores = _array(boxes["scores"]) if "scores" in boxes else None
    return Detections.of(_array(boxes["boxes"]), _array(boxes["labels"]), scores)


def as_pred(preds: Detections, device: torch.device | None = None) -> dict[str, Tensor]:
    """One image's predictions as `update` takes them."""
    arrays = {"boxes": preds.xyxy, "scores": preds.scores, "labels": preds.labels}
    return {name: torch.tensor(values, device=device) for name, values in arrays.items()}


def as_target(
    target: Detections, crowds: Detections, device: torch.device | None = None
) -> dict[str, Tensor]:
    """One image's true boxes and crowds as `update` takes them."""
    both = as_pred(Detections.join([target, crowds]), device)
    is_crowd = torch.arange(len(both["labels"]), device=device) >= len(target)
    return {"boxes": both["boxes"], "labels": both["labels"], "iscrowd": is_crowd.long()}


def require_xyxy(boxes: Array | Tensor) -> None:
    """Raise `InputError` unless each of `boxes` (n, 4) ends at or after its start."""
    is_sound: Any = (boxes[:, 2:] >= boxes[:, :2]).all(1)  # false for NaN too
    if not is_sound.all():
        raise InputError(
            f"The true box {boxes[~is_sound][0].tolist()} is not (x1, y1, x2, y2) in pixels. "
            "torchvision.ops.box_convert converts other formats."
        )


def require_labels(labels: Array | Tensor, count: int) -> None:
    """Raise `InputError` unless every label is one of `count` classes."""
    if len(labels) and not 0 <= labels.min() <= labels.max() < count:
        raise InputError(
            f"Labels run from {int(labels.min())} to {int(labels.max())}, but there are {count} "
            f"classes, from 0 to {count - 1}. Check num_classes, and that labels start at 0."
        )
