"""Between railzoo's conventions and those of torchvision's detection parts."""

import numpy as np
import torch
from torch import Tensor
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.image_list import ImageList

from railzoo.core.card import DataSpec
from railzoo.models.network import Targets


def with_background(targets: Targets) -> Targets:
    """torchvision keeps label 0 for the background."""
    return [target | {"labels": target["labels"] + 1} for target in targets]


def as_image_list(images: Tensor, coarsest: Tensor, stride: int) -> ImageList:
    """torchvision takes a map's stride from the images' size, so give it one that divides."""
    size = (len(images), 0, coarsest.shape[2] * stride, coarsest.shape[3] * stride)
    return ImageList(torch.empty(size), [(images.shape[2], images.shape[3])] * len(images))


def anchor_generator(spec: DataSpec, levels: int, sizes_per_level: int) -> AnchorGenerator:
    """Anchors that span the training boxes' sizes and shapes, the smallest on the finest map."""
    widths, lengths = np.maximum(spec.box_sizes, 2.0).T
    least, most = np.percentile(np.sqrt(widths * lengths), [5, 97])
    sizes = np.geomspace(0.9 * least, 1.1 * most, levels * sizes_per_level).reshape(levels, -1)
    flat, tall = np.percentile(lengths / widths, [5, 95])
    shapes = tuple(np.geomspace(flat / 1.1, 1.1 * tall, 4).tolist())
    return AnchorGenerator(tuple(map(tuple, sizes.tolist())), (shapes,) * levels)
