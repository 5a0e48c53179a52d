"""Classifiers: a part's triplet in, its name and condition out."""

from functools import partial
from typing import Any, Literal

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from railzoo.core.masks import CONDITIONS
from railzoo.models.blocks import channels_last, conv_block
from railzoo.models.hub import fetched, require_timm
from railzoo.models.network import Network, as_float, weight_dtype

SIDE = 64  # of the crops; others are resized to it
MASKS = 3  # the part's outline in the previous, the current and the next view


class PartClassifier(Network):
    """Names a part and tells its condition. A subclass gives `features`.

    `forward` takes crops (n, in_channels + 3, 64, 64): the image, then the part's mask in the
    previous, current and next view. Without those three, the part fills its crop. It returns logits
    of the name (n, num_classes) and of the condition (n, 4). It never learns what class the
    segmenter gave.

    Args:
        num_classes: With "no part", which is the first.
        in_channels: 1 for grey images, 3 for RGB. 4 and 6, which count the masks, are the same.
        features: The length of what `features` returns.
    """

    def __init__(self, num_classes: int, in_channels: int, features: int) -> None:
        super().__init__(num_classes, _colours(in_channels))
        self.named = nn.Linear(features, num_classes)
        self.condition = nn.Linear(features, len(CONDITIONS))

    def features(self, images: Tensor, masks: Tensor) -> Tensor:
        """From standardised images, and the previous, current and next mask from 0 to 1."""
        raise NotImplementedError

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        crops, colours = as_float(crops), _colours(crops.shape[1])
        if crops.shape[2:] != (SIDE, SIDE):
            crops = functional.interpolate(
                crops.float(), (SIDE, SIDE), mode="bilinear", antialias=True
            )
        images, masks = self.prepared(crops[:, :colours]), crops[:, colours:]
        if not masks.shape[1]:
            masks = crops.new_ones(len(crops), MASKS, SIDE, SIDE)
        logs = (images + 8 / 255).log()
        logs = logs - logs.mean((2, 3), keepdim=True)
        spread = logs.square().mean((1, 2, 3), keepdim=True).sqrt() + 0.05
        dtype = weight_dtype(self)
        features = self.features(channels_last((logs / spread).to(dtype)), masks.to(dtype))
        return self.named(features).float(), self.condition(features).float()


def _colours(channels: int) -> int:
    return channels - MASKS if channels in (1 + MASKS, 3 + MASKS) else channels


class Matching(nn.Module):
    """The paper's equations 5 to 7: the masked image attends to the mask's own features."""

    def __init__(self, channels: int, delta: float) -> None:
        super().__init__()
        self.theta, self.phi, self.omega = (nn.Linear(channels, channels) for _ in range(3))
        self.delta = delta

    def forward(self, masked: Tensor, support: Tensor) -> Tensor:
        """Both are (n, positions, channels)."""
        weights = (self.theta(masked) @ self.phi(support).mT / masked.shape[2] ** 0.5).softmax(2)
        matched: Tensor = self.delta * (weights @ self.omega(support)) + (1 - self.delta) * masked
        return matched


class BMHAC(PartClassifier):
    """The bogie paper's classifier: an image stream, three mask streams and matching blocks.

    Args:
        filters: Of each 3×3 convolution. A stream has three with stride 2; the image's has more.
        hidden: Width of the first dense layer.
        delta: The weight of what attention finds. At 0 there is no attention.
        frames: With 1, only the current mask is used.
    """

    def __init__(
        self,
        num_classes: int,
        in_channels: int = 3,
        filters: int = 32,
        hidden: int = 128,
        delta: float = 0.5,
        frames: Literal[1, 3] = 3,
    ) -> None:
        super().__init__(num_classes, in_channels, hidden)

        def stream(inputs: int, *strides: int) -> nn.Sequential:
            widths = [inputs, *[filters] * len(strides)]
            return nn.Sequential(
                *(conv_block(widths[n], filters, 3, s) for n, s in enumerate(strides))
            )

        self.shown = (0, 1, 2) if frames == 3 else (1,)
        self.picture = stream(self.in_channels, 2, 1, 2, 1, 2, 1)
        self.masks = nn.ModuleList(stream(1, 2, 2) for _ in self.shown)
        self.matching = nn.ModuleList(Matching(filters, delta) for _ in self.shown if delta)
        joined = len(self.shown) * filters * (SIDE // 8) ** 2
        self.dense = nn.Sequential(nn.Linear(joined, hidden), nn.LayerNorm(hidden), nn.ReLU())

    def features(self, images: Tensor, masks: Tensor) -> Tensor:
        seen, halved, joined = self.picture(images), functional.avg_pool2d(masks, 2), []
        for n, frame in enumerate(self.shown):
            support = self.masks[n](channels_last(halved[:, frame : frame + 1]))
            masked, support = ((seen * support).flatten(2).mT, support.flatten(2).mT)
            joined.append(self.matching[n](masked, support) if self.matching else masked)
        features: Tensor = self.dense(torch.cat(joined, 2).flatten(1))
        return features


class TimmClassifier(PartClassifier):
    """Any timm classifier, on the image with all but the part dimmed.

    Args:
        name: Its timm name.
        pretrained: Start from timm's weights, which are downloaded once.
    """

    def __init__(
        self,
        num_classes: int,
        in_channels: int = 3,
        name: str = "vgg16.tv_in1k",
        pretrained: bool = True,
    ) -> None:
        require_timm(name)
        body: Any = timm.create_model(name, num_classes=0, in_chans=_colours(in_channels))
        super().__init__(num_classes, in_channels, body.head_hidden_size)
        self.body, self.name, self.pretrained = body, name, pretrained
        fixed = body.pretrained_cfg.get("fixed_input_size")
        self.size = tuple(body.pretrained_cfg["input_size"][1:]) if fixed else None

    def load_pretrained(self) -> str | None:
        if not self.pretrained:
            return None
        create = partial(
            timm.create_model, self.name, pretrained=True, num_classes=0, in_chans=self.in_channels
        )
        self.body.load_state_dict(
            fetched(create, self.name, "--model.network.pretrained").state_dict()
        )
        return self.name

    def features(self, images: Tensor, masks: Tensor) -> Tensor:
        shown = images * (0.5 + 0.5 * masks[:, 1:2]) + masks[:, 1:2]
        if self.size:
            shown = functional.interpolate(shown, self.size, mode="bilinear")
        features: Tensor = self.body(shown)
        return features
