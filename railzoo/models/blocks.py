"""Small layers that backbones, necks and heads share."""

from collections.abc import Callable, Sequence
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from railzoo.core.errors import InputError

ConvKind = Literal["standard", "separable"]
Activation = Literal["relu", "relu6", "leaky", "silu", "mish"]
Block = Callable[..., nn.Sequential]  # `conv_block` with its kind and activation chosen


def conv_block(
    inputs: int,
    outputs: int,
    kernel: int = 1,
    stride: int = 1,
    kind: ConvKind = "standard",
    activation: Activation = "relu",
) -> nn.Sequential:
    """Convolution, batch norm and activation; twice over if it is depthwise separable."""
    if outputs < 1:
        raise InputError(f"A layer cannot be {outputs} channels wide. Check the network's widths.")

    def layers(to: int, size: int, step: int, groups: int) -> list[nn.Module]:
        conv = nn.Conv2d(inputs, to, size, step, (size - 1) // 2, groups=groups, bias=False)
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


def squeeze(inputs: int, outputs: int, pairs: int, block: Block) -> nn.Sequential:
    """A 1×1 convolution, then `pairs` of a twice as wide 3×3 one and another 1×1."""
    layers = [block(inputs, outputs)]
    for _ in range(pairs):
        layers += [block(outputs, 2 * outputs, 3), block(2 * outputs, outputs)]
    return nn.Sequential(*layers)


class Bottleneck(nn.Module):
    """A 1×1 and a 3×3 convolution, added to the input unless `shortcut` is off."""

    def __init__(self, channels: int, hidden: int, block: Block, shortcut: bool = True) -> None:
        super().__init__()
        self.shortcut = shortcut
        self.branch = nn.Sequential(block(channels, hidden), block(hidden, channels, 3))
        if shortcut:  # a deep network then starts as a shallow one, and learns sooner
            norms = [layer for layer in self.modules() if isinstance(layer, nn.BatchNorm2d)]
            nn.init.constant_(norms[-1].weight, 0.1)

    def forward(self, features: Tensor) -> Tensor:
        changed: Tensor = self.branch(features)
        return features + changed if self.shortcut else changed


class CSP(nn.Module):
    """Cross-stage partial: one path of `path` channels goes through `layers`, one around them."""

    def __init__(
        self, inputs: int, path: int, outputs: int, layers: Sequence[nn.Module], block: Block
    ) -> None:
        super().__init__()
        self.through = nn.Sequential(block(inputs, path), *layers)
        self.around, self.join = block(inputs, path), block(2 * path, outputs)

    def forward(self, features: Tensor) -> Tensor:
        joined: Tensor = self.join(torch.cat([self.through(features), self.around(features)], 1))
        return joined


class SPP(nn.Module):
    """Spatial pyramid pooling: the input beside its 5, 9 and 13 wide maxima."""

    def forward(self, features: Tensor) -> Tensor:
        pooled = [features]
        for _ in range(3):
            pooled.append(functional.max_pool2d(pooled[-1], 5, 1, 2))
        return torch.cat(pooled, 1)


class RailNormalise(nn.Module):
    """Images from 0 to 1 as twice as many channels that do not depend on exposure.

    The first half is brightness against the whole image, which keeps its colours. The second is
    brightness against the pixel's own column: a rail looks the same along its length, so this
    shows what differs. Without `columns_alike` both are against the image.
    """

    def __init__(self, columns_alike: bool = True, in_channels: int = 1) -> None:
        super().__init__()
        self.axes = (2,) if columns_alike else (2, 3)
        self.channels = 2 * in_channels

    def forward(self, images: Tensor) -> Tensor:
        root = (images + 2 / 255).sqrt()
        columns = root.mean(self.axes, keepdim=True)
        whole = columns.mean((1, 3), keepdim=True)
        gains = torch.cat([(2 / whole).expand_as(columns), 5 / columns], 1)
        levels = [level for level in (2.0, 5.0) for _ in range(root.shape[1])]
        twice = root if root.shape[1] == 1 else root.repeat(1, 2, 1, 1)
        return channels_last(twice * gains - root.new_tensor(levels).view(1, -1, 1, 1))


def channels_last(images: Tensor) -> Tensor:
    """The layout that a CPU convolves fastest. An exported graph leaves that to its engine."""
    if torch.compiler.is_exporting():
        return images
    return images.contiguous(memory_format=torch.channels_last)
