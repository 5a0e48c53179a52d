"""Intersection over union, and Dice, of class maps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from railzoo.core.detections import Array
from railzoo.core.errors import InputError
from railzoo.core.masks import IGNORED, NOT_PARTS
from railzoo.core.samples import numbered_classes
from railzoo.metrics.detection import require_labels
from railzoo.metrics.evaluation import bootstrap


class MaskIoU(Metric):
    """Each class's IoU and Dice over all images' pixels, and their means `mIoU` and `mDice`.

    `compute` returns them by name. The means are over the classes that are labelled somewhere:
    never the background, foreign objects or obstructions.

    Args:
        classes: The names of classes 1 and up; or their count, with the background.
    """

    is_differentiable = False
    full_state_update = False
    higher_is_better = True
    counts: list[Tensor]  # each image's shared, true and predicted pixels of each class

    def __init__(self, classes: Sequence[str] | int) -> None:
        super().__init__(compute_with_cache=False)
        self.classes = numbered_classes(classes)[1:] if isinstance(classes, int) else list(classes)
        self.add_state("counts", default=[], dist_reduce_fx="cat")

    def update(self, preds: Tensor | Sequence[Any], target: Tensor | Sequence[Any]) -> None:
        """Add images, as one tensor or as a list of any sizes.

        Args:
            preds: Class maps (n, h, w), in which 0 is the background, or logits (n, classes, h, w).
            target: Class maps. Pixels of 255 are ignored.
        """
        size, counts = 1 + len(self.classes), []
        for predicted, true in zip(preds, target, strict=True):
            predicted, true = torch.as_tensor(predicted), torch.as_tensor(true)
            predicted = predicted.argmax(0) if predicted.ndim > true.ndim else predicted
            if predicted.shape != true.shape:
                raise InputError(f"A prediction of {predicted.shape} has a target of {true.shape}.")
            ours, theirs = predicted.cpu().numpy(), true.cpu().numpy()
            some = (theirs != IGNORED) & ((ours > 0) | (theirs > 0))
            ours, theirs = ours[some].astype(int), theirs[some].astype(int)
            require_labels(np.r_[ours, theirs], size)
            table = np.bincount(theirs * size + ours, minlength=size**2).reshape(size, size)
            counts.append(np.array([table.diagonal(), table.sum(1), table.sum(0)])[:, 1:])
        self.counts.append(torch.tensor(np.array(counts, np.int64).ravel(), device=self.device))

    def gathered(self) -> Array:
        """Each image's counts, in an order that no number of ranks changes. Call it on all."""
        with self.sync_context():
            counts = self._counts()
        return np.asarray(counts[np.lexsort(counts.reshape(-1, 3 * len(self.classes)).T)])

    def figures(self, counts: Array, weights: Array | None = None) -> dict[str, float]:
        """Of `gathered` counts, with each image counted `weights` times."""
        totals = counts.sum(0) if weights is None else np.tensordot(weights, counts, 1)
        ious = {
            name: float(shared / (true + predicted - shared))
            for name, (shared, true, predicted) in zip(self.classes, totals.T, strict=True)
            if true
        }
        dices = {name: 2 * iou / (1 + iou) for name, iou in ious.items()}
        figures = {}
        for figure, values in (("IoU", ious), ("Dice", dices)):
            parts = [value for name, value in values.items() if name not in NOT_PARTS]
            figures[f"m{figure}"] = float(np.mean(parts or [0]))
            figures |= {f"{figure}/{name}": value for name, value in values.items()}
        return figures

    def intervals(self, counts: Array) -> dict[str, tuple[float, float]]:
        """95% bootstrap intervals over images."""
        return bootstrap(lambda weights: self.figures(counts, weights), len(counts), 1000)

    def compute(self) -> Any:
        figures = self.figures(self._counts())
        return {name: torch.tensor(value, device=self.device) for name, value in figures.items()}

    def _counts(self) -> Array:
        flat = dim_zero_cat(self.counts).cpu().numpy() if len(self.counts) else np.zeros(0, int)
        return np.asarray(flat.reshape(-1, 3, len(self.classes)))


class MeanMaskIoU(MaskIoU):
    """The `mIoU` of `MaskIoU`, as a scalar."""

    def compute(self) -> Any:
        return super().compute()["mIoU"]


class MeanDice(MaskIoU):
    """The `mDice` of `MaskIoU`, as a scalar."""

    def compute(self) -> Any:
        return super().compute()["mDice"]
