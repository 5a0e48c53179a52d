"""The loss contract, and what the one-stage losses share."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from torchvision import ops

from railzoo.core.errors import InputError
from railzoo.models import Detector, OneStageDetector
from railzoo.models.heads import Candidates
from railzoo.models.network import Targets

BoxLoss = Literal["ciou", "diou", "giou"]
BOX_LOSSES = {
    "ciou": ops.complete_box_iou_loss,
    "diou": ops.distance_box_iou_loss,
    "giou": ops.generalized_box_iou_loss,
}


class DetectionLoss(nn.Module):
    """`forward(outputs, targets)` returns named terms, whose sum is minimised.

    `outputs` are what the network's `training_outputs` gives. `targets` hold each image's "boxes"
    and "labels".
    """

    def check(self, network: Detector) -> None:
        """Raise `InputError` before training if this loss cannot train `network`."""


class OneStageLoss(DetectionLoss):
    """Scores a head's `Candidates`. A subclass gives `terms`."""

    anchored: bool

    def check(self, network: Detector) -> None:
        if not isinstance(network, OneStageDetector) or network.head.anchored != self.anchored:
            raise InputError(
                f"{type(self).__name__} cannot train this network. AnchorLoss goes with AnchorHead "
                "and CentreLoss with CentreHead; SSD and the R-CNNs take OwnLoss. Set --model.loss."
            )

    def forward(self, outputs: Candidates, targets: Targets) -> dict[str, Tensor]:
        # One more row than any image needs, so that a batch of clean images has a shape.
        boxes = pad_sequence([target["boxes"] for target in targets], batch_first=True)
        labels = pad_sequence([target["labels"] for target in targets], True, padding_value=-1)
        boxes = nn.functional.pad(boxes.float(), (0, 0, 0, 1))
        labels = nn.functional.pad(labels, (0, 1), value=-1)
        with torch.autocast(boxes.device.type, enabled=False):
            return self.terms(outputs, boxes, labels)

    def terms(self, preds: Candidates, boxes: Tensor, labels: Tensor) -> dict[str, Tensor]:
        """From true boxes (n, m, 4), and labels (n, m) that are padded with -1."""
        raise NotImplementedError


def centres_and_sizes(boxes: Tensor) -> tuple[Tensor, Tensor]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2, (boxes[..., 2:] - boxes[..., :2]).clamp(min=1e-3)


def paired_iou(a: Tensor, b: Tensor) -> Tensor:
    shared = (a[:, 2:].minimum(b[:, 2:]) - a[:, :2].maximum(b[:, :2])).clamp(min=0).prod(1)
    return shared / (ops.box_area(a) + ops.box_area(b) - shared).clamp(min=1e-9)
