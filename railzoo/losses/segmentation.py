"""The loss for segmenters."""

import torch
from torch import Tensor, nn

from railzoo.core.masks import IGNORED


class FocalDice(nn.Module):
    """The bogie paper's: focal loss averaged over pixels, plus Dice with a squared denominator.

    Args:
        alpha: The focal loss's weight.
        gamma: Its exponent.
        delta: Added above and below in the Dice ratio.
        sampled: The share of pixels that the loss is taken on. On a CPU, all of them would cost
            more than a light network does.
    """

    def __init__(
        self, alpha: float = 0.5, gamma: float = 1.0, delta: float = 1.0, sampled: float = 0.25
    ) -> None:
        super().__init__()
        self.alpha, self.gamma, self.delta, self.sampled = alpha, gamma, delta, sampled

    def forward(self, outputs: Tensor, targets: Tensor) -> dict[str, Tensor]:
        """From logits (n, classes, h, w) or a `Segmenter`'s `cells`, and class maps (n, h, w).

        Pixels of class 255 are ignored.
        """
        logits, maps = _by_cell(outputs, targets)
        # Cells with a part in them are kept more often, and weighted so that the sum is unbiased.
        busy = ((maps > 0) & (maps != IGNORED)).any(1)
        chance = torch.where(busy, min(1.0, 2 * self.sampled), self.sampled**2).float()
        kept = (torch.rand_like(chance) < chance).nonzero()[:, 0]
        with torch.autocast(logits.device.type, enabled=False):
            weights = (maps[kept] != IGNORED) / chance[kept, None]
            return self.terms(logits.index_select(0, kept).float(), maps[kept].long(), weights)

    def terms(self, logits: Tensor, labels: Tensor, weights: Tensor) -> dict[str, Tensor]:
        """Logits (cells, classes, pixels), with labels and weights (cells, pixels)."""
        classes, labels = logits.shape[1], labels.where(weights > 0, 0)
        logs = logits.log_softmax(1)
        right = logs.gather(1, labels[:, None])[:, 0]
        doubt = (1 - right.exp()).clamp(min=1e-6) ** self.gamma
        focal = -self.alpha * (weights * doubt * right).sum() / weights.sum().clamp(min=1)

        def by_class(values: Tensor) -> Tensor:
            return values.new_zeros(classes).index_add(0, labels.flatten(), values.flatten())

        true, shared = by_class(weights), by_class(weights * right.exp())
        guessed = ((2 * logs).exp() * weights[:, None]).sum((0, 2))
        dice = 1 - (2 * shared + self.delta) / (guessed + true + self.delta)
        return {"focal": focal, "dice": (dice * (true > 0)).sum() / (true > 0).sum().clamp(min=1)}


def _by_cell(logits: Tensor, maps: Tensor) -> tuple[Tensor, Tensor]:
    """Logits (cells, classes, pixels) and labels (cells, pixels), with no full-size copy."""
    side = maps.shape[1] // logits.shape[2]
    cells = maps.unflatten(2, (-1, side)).unflatten(1, (-1, side)).transpose(2, 3)
    labels = cells.reshape(-1, side**2)
    return logits.permute(0, 2, 3, 1).reshape(len(labels), -1, side**2), labels
