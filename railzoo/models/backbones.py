"""Backbones: images in, feature maps at several strides out."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import timm
from timm.models.efficientnet import EfficientNetFeatures
from timm.models.mobilenetv3 import MobileNetV3Features
from torch import Tensor, nn

from railzoo.core.errors import InputError
from railzoo.models.blocks import conv_block
from railzoo.models.hub import fetched, require_timm


class Backbone(nn.Module):
    """Returns a feature map for each of `strides`, with `channels` channels, finest first."""

    channels: list[int]
    strides: list[int]

    def load_pretrained(self) -> str | None:
        """Fetch its ImageNet weights, and return their name. Never called on loading."""
        return None


class TimmBackbone(Backbone):
    """Any timm network that gives feature maps.

    Args:
        name: Its timm name.
        strides: Strides of the maps to use. Later layers are dropped.
        pretrained: Start from timm's weights, which are downloaded once.
        drop_last_block: Leave out the wide 1×1 block that ends a MobileNet.
    """

    def __init__(
        self,
        in_channels: int,
        name: str = "mobilenetv3_large_100.ra_in1k",
        strides: Sequence[int] = (8, 16, 32),
        pretrained: bool = True,
        drop_last_block: bool = False,
    ) -> None:
        super().__init__()
        require_timm(name)
        self.name, self.pretrained, self.in_channels = name, pretrained, in_channels
        try:
            offered = self._create(pretrained=False).feature_info.reduction()
        except (RuntimeError, AssertionError, TypeError) as error:
            raise InputError(f"Backbone {name} gives no feature maps: {error}") from error
        if not set(strides) <= set(offered):
            raise InputError(f"Backbone {name} has strides {offered}, not {list(strides)}.")
        if any(coarse != 2 * fine for fine, coarse in pairwise(strides)):
            raise InputError(f"Each stride must be twice the one before, unlike {list(strides)}.")
        last_at = {stride: index for index, stride in enumerate(offered)}
        self.indices = [last_at[stride] for stride in strides]
        self.body: Any = self._create(pretrained=False, out_indices=self.indices)
        self.strides, self.channels = list(strides), self.body.feature_info.channels()
        if isinstance(self.body, MobileNetV3Features | EfficientNetFeatures):
            self._trim_stages(drop_last_block)

    def _create(self, pretrained: bool, **options: Any) -> Any:
        return timm.create_model(
            self.name, pretrained, features_only=True, in_chans=self.in_channels, **options
        )

    def _trim_stages(self, drop_last_block: bool) -> None:
        """These keep the stages that go unused."""
        used = max(self.body.feature_info.get("stage"))
        if drop_last_block and used == len(self.body.blocks):
            self.channels[-1] = self.body.blocks[-1][0].conv.in_channels
            self.body.blocks[-1] = nn.Identity()
        self.body.blocks = self.body.blocks[:used]

    def load_pretrained(self) -> str | None:
        if not self.pretrained:
            return None
        create = partial(self._create, pretrained=True, out_indices=self.indices)
        weights = fetched(create, self.name, "--model.network.backbone.pretrained").state_dict()
        self.body.load_state_dict({key: weights[key] for key in self.body.state_dict()})
        return self.name

    def forward(self, images: Tensor) -> list[Tensor]:
        return list(self.body(images))


class Sequenced(Backbone):
    """Runs its `stages` in turn. The last ones give one map for each stride."""

    stages: nn.ModuleList

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = [images]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[-len(self.strides) :]


class PlainBackbone(Sequenced):
    """Stages of 3×3 convolutions and ReLU: what a CPU runs fastest, above all in INT8.

    Args:
        widths: Channels at strides 2, 4, 8 and so on.
        depths: Residual convolutions after the one that starts each stage.
        first_stride: The finest stride to return.
    """

    def __init__(
        self,
        in_channels: int,
        widths: Sequence[int] = (16, 32, 48, 64, 96),
        depths: Sequence[int] = (0, 0, 2, 2, 2),
        first_stride: int = 8,
    ) -> None:
        super().__init__()
        if len(widths) != len(depths):
            raise InputError(f"PlainBackbone has {len(widths)} widths but {len(depths)} depths.")
        self.stages = nn.ModuleList(
            nn.Sequential(
                conv_block(before, width, 3, 2), *(_Residual(width) for _ in range(depth))
            )
            for before, width, depth in zip([in_channels, *widths], widths, depths, strict=False)
        )
        self.strides = [2**n for n in range(1, len(widths) + 1) if 2**n >= first_stride]
        self.channels = list(widths[-len(self.strides) :])


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.branch = conv_block(channels, channels, 3)[:2]

    def forward(self, features: Tensor) -> Tensor:
        return (self.branch(features) + features).relu_()
