"""The detector contract, and the detector made of a backbone, a neck and a head."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from torch import Tensor

from railzoo.core.card import DataSpec, StripPlan
from railzoo.core.errors import InputError
from railzoo.core.samples import numbered_classes
from railzoo.models.backbones import Backbone
from railzoo.models.blocks import RailNormalise
from railzoo.models.heads import Candidates, Head
from railzoo.models.necks import Neck
from railzoo.models.network import Network, Targets, weight_dtype

BackboneFactory = Callable[[int], Backbone]
NeckFactory = Callable[[Sequence[int]], Neck]
HeadFactory = Callable[[Sequence[int], Sequence[int], DataSpec], Head]

USUAL_SIDE = 640  # of images that nothing is known of
USUAL_BOXES = [
    (round(side / shape, 1), round(side * shape, 1))
    for side in np.geomspace(10, 160, 9).tolist()
    for shape in (0.7, 1, 1.4)
]


class Detector(Network):
    """Finds boxes.

    `forward` takes images (n, in_channels, height, width), in any mode, and returns `xyxy` boxes
    (n, k, 4) in pixels with scores (n, k, num_classes) from 0 to 1, before NMS.

    Args:
        num_classes: Without a background.
        in_channels: 1 for grey images, 3 for RGB.
        spec: What is known of the training data, such as `DetectionData(...).spec`. Anchors are
            fitted to its boxes. By default they span 10 to 160 pixels.
    """

    def __init__(
        self, num_classes: int, in_channels: int = 1, spec: DataSpec | None = None
    ) -> None:
        super().__init__(num_classes, in_channels)
        plan = StripPlan.for_images(USUAL_SIDE, USUAL_SIDE, in_channels)
        self.spec = spec or DataSpec(numbered_classes(num_classes), plan, USUAL_BOXES)
        if len(self.spec.classes) != num_classes:
            raise InputError(f"num_classes is {num_classes}, but `spec` has {self.spec.classes}.")

    def training_outputs(self, images: Tensor, targets: Targets) -> Any:
        """What its loss takes as `outputs`. By default what `forward` returns."""
        return self(images)


class SelfScoredDetector(Detector):
    """A detector whose loss depends on what it samples as it runs. It trains with `OwnLoss`."""

    def losses(self, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        """Named terms, whose sum is minimised."""
        raise NotImplementedError

    def training_outputs(self, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        return self.losses(images, targets)


class BackboneDetector(Detector):
    """A detector that begins with `RailNormalise` and a backbone."""

    def __init__(
        self, num_classes: int, in_channels: int, spec: DataSpec | None, backbone: BackboneFactory
    ) -> None:
        super().__init__(num_classes, in_channels, spec)
        self.normalise = RailNormalise(self.spec.plan.columns_alike, in_channels)
        self.backbone = backbone(self.normalise.channels)

    def load_pretrained(self) -> str | None:
        return self.backbone.load_pretrained()

    def normalised(self, images: Tensor) -> Tensor:
        """The backbone's input."""
        features: Tensor = self.normalise(self.prepared(images))
        return features.to(weight_dtype(self))


class OneStageDetector(BackboneDetector):
    """Backbone, neck and head, which fit together by channel counts and strides.

    Args:
        backbone: A class or a partial, which is called with its input's channel count.
        neck: Is called with the backbone's channel counts.
        head: Is called with the neck's channel counts and strides, and `spec`.
    """

    def __init__(
        self,
        num_classes: int,
        in_channels: int = 1,
        spec: DataSpec | None = None,
        *,
        backbone: BackboneFactory,
        neck: NeckFactory,
        head: HeadFactory,
    ) -> None:
        super().__init__(num_classes, in_channels, spec, backbone)
        self.neck = neck(self.backbone.channels)
        self.head = head(self.neck.channels, self.neck.strides(self.backbone.strides), self.spec)

    def candidates(self, images: Tensor) -> Candidates:
        preds: Candidates = self.head(self.neck(self.backbone(self.normalised(images))))
        return preds

    def training_outputs(self, images: Tensor, targets: Targets) -> Candidates:
        return self.candidates(images)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        preds = self.candidates(images)
        return preds.boxes, preds.scores()
