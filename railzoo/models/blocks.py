"""Small layers that backbones, necks and heads share."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

ConvKind = Literal["standard", "separable"]
Activation = Literal["relu", "relu6", "leaky", "silu", "mish"]


def conv_block(
    inputs: int,
    outputs: int,
    kernel: int = 1,
    stride: int = 1,
    kind: ConvKind = "standard",
    activation: Activation = "relu",
) -> nn.Sequential:
    """Convolution, batch norm and activation; twice over if it is depthwise separable."""

    def layers(to: int, size: int, step: int, groups: int) -> list[nn.Module]:
        conv = nn.Conv2d(inputs, to, size, step, size // 2, groups=groups, bias=False)
        if activation == "leaky":
            return [conv, nn.BatchNorm2d(to), nn.LeakyReLU(0.1, inplace=True)]
        act = {"relu": nn.ReLU, "relu6": nn.ReLU6, "silu": nn.SiLU, "mish": nn.Mish}[activation]
        return [conv, nn.BatchNorm2d(to), act(inplace=True)]

    if kind == "separable" and kernel > 1:
        return nn.Sequential(*layers(inputs, kernel, stride, inputs), *layers(outputs, 1, 1, 1))
    return nn.Sequential(*layers(outputs, kernel, stride, 1))


def upsample_to(coarse: Tensor, fine: Tensor) -> Tensor:
    """Double `coarse`, and trim the cell that an odd size of `fine` leaves over."""
    doubled = functional.interpolate(coarse, scale_factor=2.0)
    if doubled.shape[2:] == fine.shape[2:]:
        return doubled
    return doubled[..., : fine.shape[2], : fine.shape[3]]


class SPP(nn.Module):
    """Spatial pyramid pooling: the input beside its 5, 9 and 13 wide maxima."""

    def forward(self, features: Tensor) -> Tensor:
        pooled = [features]
        for _ in range(3):
            pooled.append(functional.max_pool2d(pooled[-1], 5, 1, 2))
        return torch.cat(pooled, 1)


class RailNormalise(nn.Module):
    """Grey levels as two channels that do not depend on exposure.

    The first is brightness against the whole tile. The second is brightness against the pixel's
    own column: a rail looks the same along its length, so this shows what differs.
    """

    channels = 2

    def forward(self, pixels: Tensor) -> Tensor:
        root = (pixels.float() + 2).sqrt()
        columns = root.mean(2, keepdim=True)
        tile = columns.mean(3, keepdim=True)
        gains = torch.cat([(2 / tile).expand_as(columns), 5 / columns], 1)
        return root * gains - root.new_tensor([2.0, 5.0]).view(1, 2, 1, 1)
