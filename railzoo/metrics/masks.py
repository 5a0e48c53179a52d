"""Intersection over union of class maps."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from railzoo.core.detections import Array
from railzoo.core.masks import IGNORED, NOT_PARTS
from railzoo.metrics.evaluation import bootstrap


class MaskIoU(Metric):
    """Each class's IoU over all pictures' pixels, and `mIoU`, their mean.

    The mean is over the parts that are labelled somewhere: never the background, foreign objects
    or obstructions.
    """

    full_state_update = False
    counts: list[Tensor]

    def __init__(self, classes: Sequence[str]) -> None:
        super().__init__(compute_with_cache=False)
        self.classes = classes
        self.add_state("counts", default=[], dist_reduce_fx="cat")  # shared, true and found pixels

    def update(self, found: Sequence[Array], target: Sequence[Array]) -> None:
        """Class maps, in which 0 is the background."""
        size, counts = 1 + len(self.classes), []
        for ours, theirs in zip(found, target, strict=True):
            some = (theirs != IGNORED) & ((ours > 0) | (theirs > 0))
            pairs = theirs[some].astype(int) * size + ours[some]
            table = np.bincount(pairs, minlength=size**2).reshape(size, size)
            counts.append(np.array([table.diagonal(), table.sum(1), table.sum(0)])[:, 1:])
        rows = np.array(counts, np.int64).reshape(-1, 3, size - 1)
        self.counts.append(torch.tensor(rows, device=self.device))

    def gathered(self) -> Array:
        """Each picture's counts, in an order that no number of ranks changes. Call it on all."""
        with self.sync_context():
            counts = dim_zero_cat(self.counts).cpu().numpy()
        return np.asarray(counts[np.lexsort(counts.reshape(len(counts), -1).T)])

    def figures(self, counts: Array, weights: Array | None = None) -> dict[str, float]:
        shared, true, found = counts.sum(0) if weights is None else np.tensordot(weights, counts, 1)
        ious = {
            name: float(shared[n] / (true[n] + found[n] - shared[n]))
            for n, name in enumerate(self.classes)
            if true[n]
        }
        parts = [value for name, value in ious.items() if name not in NOT_PARTS]
        return {"mIoU": float(np.mean(parts or [0]))} | {f"IoU/{n}": v for n, v in ious.items()}

    def intervals(self, counts: Array) -> dict[str, tuple[float, float]]:
        return bootstrap(lambda weights: self.figures(counts, weights), len(counts), 1000)

    def compute(self) -> dict[str, Tensor]:
        figures = self.figures(dim_zero_cat(self.counts).cpu().numpy())
        return {name: torch.tensor(value) for name, value in figures.items()}
