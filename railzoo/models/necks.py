"""Necks: they mix a backbone's maps across strides."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn

from railzoo.core.errors import InputError
from railzoo.models.blocks import (
    CSP,
    SPP,
    Activation,
    Bottleneck,
    ConvKind,
    conv_block,
    squeeze,
    upsample_to,
)


class Neck(nn.Module):
    """Returns maps with `channels` channels, finest first."""

    channels: list[int]

    def strides(self, given: Sequence[int]) -> list[int]:
        """Those of its maps, from the backbone's. By default the first so many."""
        return list(given[: len(self.channels)])


class FPN(Neck):
    """YOLOv3's neck: each map is joined to the next finer one, on one path down.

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
        self.channels = [width * 2**level for level in range(len(in_channels))]
        self.top = squeeze(in_channels[-1], self.channels[-1], 2, block)
        self.narrow = nn.ModuleList(block(2 * fine, fine) for fine in self.channels[:-1])
        self.mix = nn.ModuleList(
            squeeze(given + fine, fine, 2, block)
            for given, fine in zip(in_channels, self.channels[:-1], strict=False)
        )

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        out = [self.top(maps[-1])]
        for level in reversed(range(len(maps) - 1)):
            above = upsample_to(self.narrow[level](out[0]), maps[level])
            out.insert(0, self.mix[level](torch.cat([maps[level], above], 1)))
        return out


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
        self.channels = [width * 2**level for level in range(len(in_channels))]
        top, steps = self.channels[-1], list(pairwise(self.channels))
        self.spp = nn.Sequential(
            squeeze(in_channels[-1], top, 1, block), SPP(), squeeze(4 * top, top, 1, block)
        )
        self.laterals = nn.ModuleList(map(block, in_channels[:-1], self.channels))
        self.narrow = nn.ModuleList(block(coarse, fine) for fine, coarse in steps)
        self.mix_down = nn.ModuleList(squeeze(coarse, fine, 2, block) for fine, coarse in steps)
        self.shrink = nn.ModuleList(block(fine, coarse, 3, 2) for fine, coarse in steps)
        self.mix_up = nn.ModuleList(squeeze(2 * coarse, coarse, 2, block) for _, coarse in steps)

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        out = [self.spp(maps[-1])]
        for level in reversed(range(len(maps) - 1)):
            lateral = self.laterals[level](maps[level])
            above = upsample_to(self.narrow[level](out[0]), lateral)
            out.insert(0, self.mix_down[level](torch.cat([lateral, above], 1)))
        for level, (shrink, mix) in enumerate(zip(self.shrink, self.mix_up, strict=True)):
            out[level + 1] = mix(torch.cat([shrink(out[level]), out[level + 1]], 1))
        return out


class CSPPANet(Neck):
    """YOLOv5's neck, release 6.0: SPP, then paths down and up through cross-stage blocks.

    Args:
        width: Channels at the finest stride: 64, 128, 192 and 256 in sizes n, s, m and l.
        depth: Pairs of convolutions in each block: 1, 1, 2 and 3.
        conv: Kind of the 3×3 convolutions.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        width: int = 128,
        depth: int = 1,
        conv: ConvKind = "standard",
    ) -> None:
        super().__init__()
        block = partial(conv_block, kind=conv, activation="silu")

        def mix(inputs: int, outputs: int) -> CSP:
            half = outputs // 2
            pairs = [Bottleneck(half, half, block, shortcut=False) for _ in range(depth)]
            return CSP(inputs, half, outputs, pairs, block)

        self.channels = [width * 2**level for level in range(len(in_channels))]
        top, finer = self.channels[-1], self.channels[:-1]
        self.spp = nn.Sequential(block(in_channels[-1], top // 2), SPP(), block(2 * top, top))
        self.narrow = nn.ModuleList(block(2 * fine, fine) for fine in finer)
        self.mix_down = nn.ModuleList(
            mix(given + fine, fine) for given, fine in zip(in_channels, finer, strict=False)
        )
        self.shrink = nn.ModuleList(block(fine, fine, 3, 2) for fine in finer)
        self.mix_up = nn.ModuleList(mix(2 * fine, 2 * fine) for fine in finer)

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        out, narrowed = [self.spp(maps[-1])], {}
        for level in reversed(range(len(maps) - 1)):
            narrowed[level] = self.narrow[level](out[0])
            above = upsample_to(narrowed[level], maps[level])
            out[0] = self.mix_down[level](torch.cat([maps[level], above], 1))
        for level, (shrink, mix) in enumerate(zip(self.shrink, self.mix_up, strict=True)):
            out.append(mix(torch.cat([shrink(out[-1]), narrowed[level]], 1)))
        return out


class Passthrough(Neck):
    """YOLOv2's neck: finer maps are folded into channels and set beside the coarsest.

    Args:
        skips: How many finer maps. YOLOv2 has one, and its "bifold" variant two.
        width: Channels of the 3×3 convolutions.
        conv: Their kind.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        skips: int = 1,
        width: int = 1024,
        conv: ConvKind = "standard",
    ) -> None:
        super().__init__()
        if not 0 <= skips < len(in_channels):
            raise InputError(f"{skips} skips need a backbone with {skips + 1} strides or more.")
        block = partial(conv_block, kind=conv, activation="leaky")
        self.top = nn.Sequential(block(in_channels[-1], width, 3), block(width, width, 3))
        thin = [max(1, width // 4 ** (2 + skip)) for skip in range(skips)]
        self.skips = nn.ModuleList(map(block, in_channels[-2::-1], thin))
        self.mix = block(width + sum(n * 4**up for up, n in enumerate(thin, 1)), width, 3)
        self.channels = [width]

    def strides(self, given: Sequence[int]) -> list[int]:
        return [given[-1]]

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        out = [self.top(maps[-1])]
        height, width = out[0].shape[2:]
        for up, skip in enumerate(self.skips, 1):
            fine, fold = skip(maps[-1 - up]), 2**up
            room = (0, width * fold - fine.shape[3], 0, height * fold - fine.shape[2])
            out.append(nn.functional.pixel_unshuffle(nn.functional.pad(fine, room), fold))
        return [self.mix(torch.cat(out, 1))]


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
