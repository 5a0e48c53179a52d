"""R-CNN and Fast R-CNN, whose regions come from a selective search."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from railzoo.core.card import DataSpec
from railzoo.models.backbones import Backbone
from railzoo.models.blocks import channels_last
from railzoo.models.detector import BackboneFactory, NeckFactory
from railzoo.models.network import as_float, as_pixels, with_channels
from railzoo.models.roi import Pool, RegionDetector, SharedMapDetector


class _Searched(RegionDetector):
    no_export = "its regions come from selective search, which is not part of the network"
    regions: int

    def propose(self, images: Tensor, features: Tensor) -> Tensor:
        greys = as_pixels(with_channels(as_float(images), 1))[..., 0]
        regions = [selective_search(grey, self.regions) for grey in greys]
        return torch.from_numpy(np.stack(regions)).to(images.device)


def selective_search(grey: np.ndarray, count: int) -> np.ndarray:
    """`count` boxes, spread evenly over the sizes of those found, or padded with empty ones."""
    search = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()
    stretched = cv2.normalize(np.sqrt(grey, dtype=np.float32), grey.copy(), 0, 255, 32, cv2.CV_8U)
    search.setBaseImage(cv2.cvtColor(stretched, cv2.COLOR_GRAY2BGR))
    search.switchToSingleStrategy(40, 0.6)
    regions = np.unique(search.process(), axis=0)  # sorted, since OpenCV ranks them at random
    regions = regions[np.argsort(regions[:, 2] * regions[:, 3], kind="stable")]
    regions = regions[np.linspace(0, len(regions) - 1, min(count, len(regions))).astype(int)]
    boxes = np.zeros((count, 4), np.float32)
    boxes[: len(regions)] = np.hstack([regions[:, :2], regions[:, :2] + regions[:, 2:]])
    return boxes


class RCNN(_Searched):
    """Runs the backbone on each region of a selective search, warped to a square.

    Args:
        side: Of that square, in pixels.
        regions: Kept for each image.
        sampled: Of those, trained on.
    """

    def __init__(
        self,
        num_classes: int,
        in_channels: int = 1,
        spec: DataSpec | None = None,
        *,
        backbone: BackboneFactory,
        side: int = 64,
        regions: int = 300,
        sampled: int = 24,
    ) -> None:
        super().__init__(num_classes, in_channels, spec, backbone)
        self.regions = regions
        cells = (-(-side // self.backbone.strides[-1])) ** 2
        width = self.backbone.channels[-1] * cells
        self.add_head(Pool(side, 1), _Coarsest(self.backbone), width, sampled)

    def features(self, normalised: Tensor) -> Tensor:
        return normalised


class _Coarsest(nn.Module):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.run = backbone.forward  # not a child, or its weights would be stored twice

    def forward(self, normalised: Tensor) -> Tensor:
        return self.run(channels_last(normalised))[-1].flatten(1)


class FastRCNN(SharedMapDetector, _Searched):
    """Cuts the regions of a selective search out of one feature map.

    Args:
        hidden: Width of the two dense layers.
        regions: Kept for each image.
        sampled: Of those, trained on.
    """

    def __init__(
        self,
        num_classes: int,
        in_channels: int = 1,
        spec: DataSpec | None = None,
        *,
        backbone: BackboneFactory,
        neck: NeckFactory,
        hidden: int = 1024,
        regions: int = 600,
        sampled: int = 64,
    ) -> None:
        super().__init__(num_classes, in_channels, spec, backbone, neck, hidden, sampled)
        self.regions = regions
