"""The YOLO family's backbones, from their published descriptions."""

from collections.abc import Sequence
from functools import partial

from torch import nn

from railzoo.models.backbones import Sequenced
from railzoo.models.blocks import CSP, Bottleneck, conv_block


class _Staged(Sequenced):
    """Stages that each halve the image. The last three give strides 8, 16 and 32."""

    def __init__(self, stages: Sequence[nn.Module], width: int) -> None:
        super().__init__()
        self.stages = nn.ModuleList(stages)
        self.strides, self.channels = [8, 16, 32], [4 * width, 8 * width, 16 * width]


class Darknet19(_Staged):
    """YOLOv2's: pooling, then 3×3 convolutions with 1×1 ones between them.

    Args:
        width: Channels at stride 2. They double with each stride.
    """

    def __init__(self, in_channels: int, width: int = 64) -> None:
        block = partial(conv_block, activation="leaky")
        stages = [block(in_channels, width // 2, 3)]
        for level, pairs in enumerate((0, 1, 1, 2, 2)):
            wide = width * 2**level
            layers = [nn.MaxPool2d(2, ceil_mode=True), block(wide // 2, wide, 3)]
            for _ in range(pairs):
                layers += [block(wide, wide // 2), block(wide // 2, wide, 3)]
            stages.append(nn.Sequential(*layers))
        super().__init__(stages, width)


class Darknet53(_Staged):
    """YOLOv3's: strided convolutions and residual blocks.

    Args:
        width: Channels at stride 2. They double with each stride.
        depths: Residual blocks at strides 2 to 32.
    """

    def __init__(
        self,
        in_channels: int,
        width: int = 64,
        depths: tuple[int, int, int, int, int] = (1, 2, 8, 8, 4),
    ) -> None:
        block = partial(conv_block, activation="leaky")
        stages = [block(in_channels, width // 2, 3)]
        for level, depth in enumerate(depths):
            wide = width * 2**level
            residuals = (Bottleneck(wide, wide // 2, block) for _ in range(depth))
            stages.append(nn.Sequential(block(wide // 2, wide, 3, 2), *residuals))
        super().__init__(stages, width)


class CSPDarknet53(_Staged):
    """YOLOv4's: Darknet-53 with cross-stage partial stages and Mish.

    Args:
        width: Channels at stride 2. They double with each stride.
        depths: Residual blocks at strides 2 to 32.
    """

    def __init__(
        self,
        in_channels: int,
        width: int = 64,
        depths: tuple[int, int, int, int, int] = (1, 2, 8, 8, 4),
    ) -> None:
        block = partial(conv_block, activation="mish")
        stages = [block(in_channels, width // 2, 3)]
        for level, depth in enumerate(depths):
            wide = width * 2**level
            path = wide // 2 if level else wide  # the first stage is not halved
            residuals = [Bottleneck(path, wide // 2, block) for _ in range(depth)]
            partial_stage = CSP(wide, path, wide, [*residuals, block(path, path)], block)
            stages.append(nn.Sequential(block(wide // 2, wide, 3, 2), partial_stage))
        super().__init__(stages, width)


class CSPDarknetV5(_Staged):
    """YOLOv5's, release 6.0: a 6×6 stem, lighter cross-stage blocks and SiLU.

    Args:
        width: Channels at stride 2: 16, 32, 48 and 64 in sizes n, s, m and l.
        depth: Residual blocks in the shortest stages: 1, 1, 2 and 3.
    """

    def __init__(self, in_channels: int, width: int = 32, depth: int = 1) -> None:
        block = partial(conv_block, activation="silu")
        stages = [block(in_channels, width, 6, 2)]
        for level, times in enumerate((1, 2, 3, 1)):
            half = width * 2**level
            residuals = [Bottleneck(half, half, block) for _ in range(times * depth)]
            partial_stage = CSP(2 * half, half, 2 * half, residuals, block)
            stages.append(nn.Sequential(block(half, 2 * half, 3, 2), partial_stage))
        super().__init__(stages, width)
