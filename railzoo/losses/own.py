"""The loss of a network that brings its own."""

from torch import Tensor

from railzoo.core.errors import InputError
from railzoo.data.frames import Targets
from railzoo.losses.base import DetectionLoss
from railzoo.models import Detector, SelfScoredDetector


class OwnLoss(DetectionLoss):
    """For SSD and the R-CNNs, whose losses depend on what they sample while they run."""

    def check(self, network: Detector) -> None:
        if not isinstance(network, SelfScoredDetector):
            raise InputError(
                f"OwnLoss cannot train {type(network).__name__}, which has no loss of its own. "
                "Set --model.loss to AnchorLoss or CentreLoss, to match its head."
            )

    def forward(
        self, network: SelfScoredDetector, tiles: Tensor, targets: Targets
    ) -> dict[str, Tensor]:
        return network.losses(tiles, targets)
