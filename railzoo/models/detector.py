"""The detector contract, and the detector made of a backbone, a neck and a head."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from railzoo.core.card import DataSpec
from railzoo.models.backbones import Backbone
from railzoo.models.blocks import RailNormalise
from railzoo.models.heads import Candidates, Head
from railzoo.models.necks import Neck


class Detector(nn.Module):
    """Built from a `DataSpec`, as its first argument.

    `forward` takes grey tiles (n, 1, length, width) as uint8, in any mode, and returns `xyxy`
    boxes (n, k, 4) in tile pixels with scores (n, k, classes) from 0 to 1, before NMS.
    """

    def load_pretrained(self) -> str | None:
        """Called when training starts, never on loading. Returns the weights' name."""
        return None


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
        self.normalise = RailNormalise()
        self.backbone = backbone(self.normalise.channels)
        self.neck = neck(self.backbone.channels)
        self.head = head(self.neck.channels, self.backbone.strides[: len(self.neck.channels)], spec)

    def load_pretrained(self) -> str | None:
        return self.backbone.load_pretrained()

    def candidates(self, tiles: Tensor) -> Candidates:
        pictures = self.normalise(tiles)
        if not torch.compiler.is_exporting():
            pictures = pictures.contiguous(memory_format=torch.channels_last)
        found: Candidates = self.head(self.neck(self.backbone(pictures)))
        return found

    def forward(self, tiles: Tensor) -> tuple[Tensor, Tensor]:
        found = self.candidates(tiles)
        return found.boxes, found.scores()
