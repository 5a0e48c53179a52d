"""How often a part classifier is right."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torchmetrics import Metric


class PartAccuracy(Metric):
    """`name_accuracy` over all crops, and `condition_accuracy` over the labelled parts."""

    is_differentiable = False
    full_state_update = False
    higher_is_better = True
    counts: Tensor  # right and all, of names and of conditions

    def __init__(self) -> None:
        super().__init__(compute_with_cache=False)
        self.add_state("counts", torch.zeros(2, 2, dtype=torch.int64), dist_reduce_fx="sum")

    def update(self, preds: tuple[Tensor, Tensor], target: Mapping[str, Tensor]) -> None:
        """From logits of name and condition, and "labels" with perhaps "conditions"."""
        outcomes = [preds[0].argmax(1) == target["labels"]]
        if "conditions" in target:
            outcomes.append((preds[1].argmax(1) == target["conditions"])[target["labels"] > 0])
        for row, right in enumerate(outcomes):
            self.counts[row] += self.counts.new_tensor([int(right.sum()), len(right)])

    def compute(self) -> dict[str, Tensor]:
        names, conditions = self.counts[:, 0] / self.counts[:, 1].clamp(min=1)
        return {"name_accuracy": names} | (
            {"condition_accuracy": conditions} if self.counts[1, 1] else {}
        )
