"""The loss of a network that brings its own, and which loss suits which detector."""

from torch import Tensor

from railzoo.core.errors import InputError
from railzoo.losses.anchor import AnchorLoss
from railzoo.losses.base import DetectionLoss
from railzoo.losses.centre import CentreLoss
from railzoo.models import Detector, OneStageDetector, SelfScoredDetector
from railzoo.models.network import Targets


class OwnLoss(DetectionLoss):
    """For SSD and the R-CNNs, whose losses depend on what they sample while they run."""

    def check(self, network: Detector) -> None:
        if not isinstance(network, SelfScoredDetector):
            raise InputError(
                f"OwnLoss cannot train {type(network).__name__}, which has no loss of its own. "
                "Set --model.loss to AnchorLoss or CentreLoss, to match its head."
            )

    def forward(self, outputs: dict[str, Tensor], targets: Targets) -> dict[str, Tensor]:
        return outputs


def default_loss(network: Detector) -> DetectionLoss:
    """The loss that suits a detector's head."""
    if isinstance(network, SelfScoredDetector):
        return OwnLoss()
    if isinstance(network, OneStageDetector):
        return AnchorLoss() if network.head.anchored else CentreLoss()
    raise InputError(f"No loss is known for {type(network).__name__}. Give the task one.")
