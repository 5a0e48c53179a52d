"""The loss for part classifiers."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy


class NameAndCondition(nn.Module):
    """Cross-entropy on a part's name, and on its condition if it is a part."""

    def forward(
        self, outputs: tuple[Tensor, Tensor], targets: dict[str, Tensor]
    ) -> dict[str, Tensor]:
        """From logits of name and condition, and "labels" (0 is no part) with any "conditions"."""
        (name_logits, condition_logits), names = outputs, targets["labels"]
        conditions = targets.get("conditions", torch.zeros_like(names))
        each = cross_entropy(condition_logits, conditions, reduction="none")
        counted = (names > 0) & ("conditions" in targets)
        return {
            "name": cross_entropy(name_logits, names),
            "condition": 2 * (each * counted).mean(),
        }
