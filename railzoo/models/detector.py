"""The detector contract, and the detector made of a backbone, a neck and a head."""

from collections.abc import Callable, Sequence

from torch import Tensor

from railzoo.core.card import DataSpec
from railzoo.data.frames import Targets
from railzoo.models.backbones import Backbone
from railzoo.models.blocks import RailNormalise
from railzoo.models.heads import Candidates, Head
from railzoo.models.necks import Neck
from railzoo.models.network import Network


class Detector(Network):
    """Built from a `DataSpec`, as its first argument.

    `forward` takes grey tiles (n, 1, length, width) as uint8, in any mode, and returns `xyxy`
    boxes (n, k, 4) in tile pixels with scores (n, k, classes) from 0 to 1, before NMS.
    """


class SelfScoredDetector(Detector):
    """A detector that computes its own loss. Train it with `OwnLoss`."""

    def losses(self, tiles: Tensor, targets: Targets) -> dict[str, Tensor]:
        """Named terms, whose sum is minimised."""
        raise NotImplementedError


class OneStageDetector(Detector):
    """Backbone, neck and head, which fit together by channel counts and strides."""

    def __init__(
        self,
        spec: DataSpec,
        backbone: Callable[[int], Backbone],
        neck: Callable[[Sequence[int]], Neck],
        head: Callable[[Sequence[int], Sequence[int], DataSpec], Head],
    ) -> None:
        super().__init__()
        self.normalise = RailNormalise(spec.plan.columns_alike)
        self.backbone = backbone(self.normalise.channels)
        self.neck = neck(self.backbone.channels)
        self.head = head(self.neck.channels, self.neck.strides(self.backbone.strides), spec)

    def load_pretrained(self) -> str | None:
        return self.backbone.load_pretrained()

    def candidates(self, tiles: Tensor) -> Candidates:
        found: Candidates = self.head(self.neck(self.backbone(self.normalise(tiles))))
        return found

    def forward(self, tiles: Tensor) -> tuple[Tensor, Tensor]:
        found = self.candidates(tiles)
        return found.boxes, found.scores()
