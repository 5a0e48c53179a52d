"""The loss for anchor-free heads: Gaussian centre targets and an overlap loss."""

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import one_hot

from railzoo.losses.base import BOX_LOSSES, BoxLoss, OneStageLoss, centres_and_sizes
from railzoo.models.heads import Candidates


class CentreLoss(OneStageLoss):
    """Each box is a Gaussian hill of its own shape, which forgives loosely drawn labels.

    Args:
        box_loss: The overlap loss on the boxes of the cells on a hill.
        box_weight: Its weight beside the class loss.
        spread: The hill's standard deviation, as a share of the box's side.
    """

    anchored = False

    def __init__(
        self, box_loss: BoxLoss = "ciou", box_weight: float = 1.0, spread: float = 0.25
    ) -> None:
        super().__init__()
        self.box_loss, self.box_weight, self.spread = box_loss, box_weight, spread

    def terms(self, preds: Candidates, boxes: Tensor, labels: Tensor) -> dict[str, Tensor]:
        centres, sizes = centres_and_sizes(boxes[:, :, None])  # (n, m, 1, 2)
        sigma = (self.spread * sizes).maximum(0.35 * preds.strides[:, None])
        distance = ((preds.points - centres) / sigma).square().sum(3)  # (n, m, k)
        hills = (0.5 * (distance.amin(2, keepdim=True) - distance)).clamp(min=-20).exp()
        hills = hills * (labels[..., None] >= 0)
        # Every box weighs about the same, however many cells it covers.
        mass = hills.sum(2).clamp(min=1)
        height, owner = hills.max(1)  # (n, k)
        target = height[..., None] * one_hot(
            labels.gather(1, owner).clamp(min=0), preds.logits.shape[2]
        )
        on_hill = height > 0.1
        share = mass.gather(1, owner)
        weight = share.rsqrt().where(on_hill, 1.0)[..., None]
        doubt = (preds.logits.sigmoid() - target).square()
        classes = (cross_entropy(preds.logits, target, reduction="none") * doubt * weight).sum()

        image, cell = on_hill.nonzero(as_tuple=True)
        overlap = BOX_LOSSES[self.box_loss](
            preds.boxes[image, cell], boxes[image, owner[image, cell]]
        )
        count = (labels >= 0).sum().clamp(min=len(boxes) / 2)
        box = (overlap * (height / share)[image, cell]).sum()
        return {"box": self.box_weight * box / count, "class": classes / count}
