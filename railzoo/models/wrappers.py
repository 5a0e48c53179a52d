"""Networks with the uint8 inputs that inspection gives them. These are what is exported."""

from functools import reduce
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from railzoo.models.network import as_float, weight_dtype, with_channels
from railzoo.models.segmenters import Segmenter


class FromPixels(nn.Module):
    """A detector or a classifier that takes uint8 (n, channels, height, width)."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Any:
        return self.network(as_float(pixels).to(weight_dtype(self.network)))


class ArgmaxWrapper(nn.Module):
    """A segmenter that takes RGB uint8 (n, height, width, 3), with sides in multiples of 32.

    It returns each pixel's best class as uint8, and that class's probability.
    """

    def __init__(self, segmenter: nn.Module) -> None:
        super().__init__()
        self.segmenter = segmenter

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        segmenter = self.segmenter
        images = as_float(pixels.permute(0, 3, 1, 2)).to(weight_dtype(segmenter))
        images = with_channels(images, getattr(segmenter, "in_channels", 3))
        if isinstance(segmenter, Segmenter):
            cells, side = segmenter.cells(images), segmenter.cell_side
        else:
            outputs = segmenter(images)
            cells, side = outputs["out"] if isinstance(outputs, dict) else outputs, 1
        # Choosing first leaves one value a pixel to spread out, not one for each class. Engines
        # fuse this chain into one pass, where a softmax and an argmax would take several.
        logits = cells.float().split(side**2, 1)
        top = reduce(torch.maximum, logits)
        classes = reduce(torch.maximum, [(each >= top) * float(n) for n, each in enumerate(logits)])
        confidence = 1 / reduce(torch.add, [(each - top).exp() for each in logits])
        spread = [functional.pixel_shuffle(each, side)[:, 0] for each in (classes, confidence)]
        return spread[0].byte(), spread[1]
