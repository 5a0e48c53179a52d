"""Necks: they mix a backbone's maps across strides."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn

from railzoo.core.errors import InputError
from railzoo.models.blocks import SPP, Activation, ConvKind, conv_block, upsample_to


class Neck(nn.Module):
    """Returns maps with `channels` channels, at the first so many of the backbone's strides."""

    channels: list[int]


class PANet(Neck):
    """YOLOv4's neck: SPP on the coarsest map, a path down to the finest, and a path back up.

    Args:
        width: Channels at the finest stride. They double with each stride.
        conv: Kind of the 3×3 convolutions.
        activation: After each convolution.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        width: int = 128,
        conv: ConvKind = "standard",
        activation: Activation = "leaky",
    ) -> None:
        super().__init__()
        block = partial(conv_block, kind=conv, activation=activation)

        def squeeze(inputs: int, outputs: int, pairs: int) -> nn.Sequential:
            layers = [block(inputs, outputs)]
            for _ in range(pairs):
                layers += [block(outputs, 2 * outputs, 3), block(2 * outputs, outputs)]
            return nn.Sequential(*layers)

        self.channels = [width * 2**level for level in range(len(in_channels))]
        top, steps = self.channels[-1], list(pairwise(self.channels))
        self.spp = nn.Sequential(squeeze(in_channels[-1], top, 1), SPP(), squeeze(4 * top, top, 1))
        self.laterals = nn.ModuleList(map(block, in_channels[:-1], self.channels))
        self.narrow = nn.ModuleList(block(coarse, fine) for fine, coarse in steps)
        self.mix_down = nn.ModuleList(squeeze(coarse, fine, 2) for fine, coarse in steps)
        self.shrink = nn.ModuleList(block(fine, coarse, 3, 2) for fine, coarse in steps)
        self.mix_up = nn.ModuleList(squeeze(2 * coarse, coarse, 2) for _, coarse in steps)

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        out = [self.spp(maps[-1])]
        for level in reversed(range(len(maps) - 1)):
            lateral = self.laterals[level](maps[level])
            above = upsample_to(self.narrow[level](out[0]), lateral)
            out.insert(0, self.mix_down[level](torch.cat([lateral, above], 1)))
        for level, (shrink, mix) in enumerate(zip(self.shrink, self.mix_up, strict=True)):
            out[level + 1] = mix(torch.cat([shrink(out[level]), out[level + 1]], 1))
        return out


class TopDown(Neck):
    """Adds each coarser map into the next finer one, and returns only the finest.

    Args:
        width: Channels of the result.
        conv: Kind of the 3×3 convolutions.
    """

    def __init__(
        self, in_channels: Sequence[int], width: int = 48, conv: ConvKind = "standard"
    ) -> None:
        super().__init__()
        if len(in_channels) < 2:
            raise InputError("TopDown needs a backbone with at least two strides.")
        self.channels = [width]
        self.laterals = nn.ModuleList(conv_block(channels, width)[:2] for channels in in_channels)
        self.mix = nn.ModuleList(conv_block(width, width, 3, kind=conv) for _ in in_channels[1:])

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        out = self.laterals[-1](maps[-1])
        for level in reversed(range(len(maps) - 1)):
            lateral = self.laterals[level](maps[level])
            out = self.mix[level]((lateral + upsample_to(out, lateral)).relu_())
        return [out]
