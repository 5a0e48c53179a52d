"""YOLO's loss for anchor heads."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import one_hot

from railzoo.losses.base import BOX_LOSSES, BoxLoss, OneStageLoss, centres_and_sizes, paired_iou
from railzoo.models.heads import Candidates


class AnchorLoss(OneStageLoss):
    """Each box trains the anchors of like shape in the cells nearest its centre.

    Args:
        box_loss: The overlap loss on those anchors' boxes.
        box_weight: Its weight beside objectness and class.
        max_ratio: How many times longer or shorter than its anchor a side may be.
    """

    anchored = True

    def __init__(
        self, box_loss: BoxLoss = "ciou", box_weight: float = 2.0, max_ratio: float = 3.0
    ) -> None:
        super().__init__()
        self.box_loss, self.box_weight, self.max_ratio = box_loss, box_weight, max_ratio

    def terms(self, preds: Candidates, boxes: Tensor, labels: Tensor) -> dict[str, Tensor]:
        assert preds.anchors is not None
        assert preds.objectness is not None
        centres, sizes = centres_and_sizes(boxes[:, :, None])  # (n, m, 1, 2)
        ratio = (sizes / preds.anchors).log().abs().amax(3).exp()  # (n, m, k)
        cells_away = (centres - preds.points).abs() / preds.strides[:, None]
        near = (cells_away.amax(3) < 1) & (cells_away.amin(3) <= 0.5)
        # The best anchor always counts, so a box of an odd shape is still learnt.
        fits = (ratio < self.max_ratio) | (ratio <= ratio.amin(2, keepdim=True))
        cost, owner = ratio.masked_fill(~(near & fits & (labels[..., None] >= 0)), torch.inf).min(1)
        image, candidate = cost.isfinite().nonzero(as_tuple=True)
        owner, count = owner[image, candidate], max(len(image), 1)

        guessed, wanted = preds.boxes[image, candidate], boxes[image, owner]
        quality = torch.zeros_like(preds.objectness)
        quality[image, candidate] = paired_iou(guessed.detach(), wanted)
        doubt = (preds.objectness.sigmoid() - quality).square()  # lets the empty cells go quiet
        objectness = cross_entropy(preds.objectness, quality, reduction="none") * doubt
        classes = one_hot(labels[image, owner], preds.logits.shape[2]).float()
        return {
            "box": self.box_weight * BOX_LOSSES[self.box_loss](guessed, wanted, "sum") / count,
            "object": 2 * objectness.sum() / max(count, len(boxes)),
            "class": cross_entropy(preds.logits[image, candidate], classes, reduction="sum")
            / count
            / 2,
        }
