"""Classifiers: a part's triplet in, its name and condition out."""

from functools import partial
from typing import Any, Literal

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from railzoo.bogie.triplets import SIDE
from railzoo.core.card import PartSpec
from railzoo.core.masks import CONDITIONS
from railzoo.models.blocks import channels_last, conv_block
from railzoo.models.hub import fetched, require_timm
from railzoo.models.network import Network


class PartClassifier(Network):
    """Built from a `PartSpec`, as its first argument. A subclass gives `features`.

    `forward` takes triplets (n, 6, 64, 64) as uint8 and returns logits of the name, with "no part"
    first, and of the condition. It never learns what class the segmenter gave.
    """

    def __init__(self, spec: PartSpec, features: int) -> None:
        super().__init__()
        self.named = nn.Linear(features, 1 + len(spec.classes))
        self.condition = nn.Linear(features, len(CONDITIONS))

    def features(self, pictures: Tensor, masks: Tensor) -> Tensor:
        """From standardised RGB, and the previous, current and next mask from 0 to 1."""
        raise NotImplementedError

    def forward(self, triplets: Tensor) -> tuple[Tensor, Tensor]:
        logs = (triplets[:, :3].float() + 8).log()
        logs = logs - logs.mean((2, 3), keepdim=True)
        spread = logs.square().mean((1, 2, 3), keepdim=True).sqrt() + 0.05
        features = self.features(channels_last(logs / spread), triplets[:, 3:].float() / 255)
        return self.named(features).float(), self.condition(features).float()


class Matching(nn.Module):
    """The paper's equations 5 to 7: the masked picture attends to the mask's own features."""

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
    """The bogie paper's classifier: a picture stream, three mask streams and matching blocks.

    Args:
        filters: Of each 3×3 convolution. A stream has three with stride 2; the picture's has more.
        hidden: Width of the first dense layer.
        delta: The weight of what attention finds. At 0 there is no attention.
        frames: With 1, only the current mask is used.
    """

    def __init__(
        self,
        spec: PartSpec,
        filters: int = 32,
        hidden: int = 128,
        delta: float = 0.5,
        frames: Literal[1, 3] = 3,
    ) -> None:
        super().__init__(spec, hidden)

        def stream(inputs: int, *strides: int) -> nn.Sequential:
            widths = [inputs, *[filters] * len(strides)]
            return nn.Sequential(
                *(conv_block(widths[n], filters, 3, s) for n, s in enumerate(strides))
            )

        self.shown = (0, 1, 2) if frames == 3 else (1,)
        self.picture = stream(3, 2, 1, 2, 1, 2, 1)
        self.masks = nn.ModuleList(stream(1, 2, 2) for _ in self.shown)
        self.matching = nn.ModuleList(Matching(filters, delta) for _ in self.shown if delta)
        joined = len(self.shown) * filters * (SIDE // 8) ** 2
        self.dense = nn.Sequential(nn.Linear(joined, hidden), nn.LayerNorm(hidden), nn.ReLU())

    def features(self, pictures: Tensor, masks: Tensor) -> Tensor:
        seen, halved, joined = self.picture(pictures), functional.avg_pool2d(masks, 2), []
        for n, frame in enumerate(self.shown):
            support = self.masks[n](channels_last(halved[:, frame : frame + 1]))
            masked, support = ((seen * support).flatten(2).mT, support.flatten(2).mT)
            joined.append(self.matching[n](masked, support) if self.matching else masked)
        features: Tensor = self.dense(torch.cat(joined, 2).flatten(1))
        return features


class TimmClassifier(PartClassifier):
    """Any timm classifier, on the picture with all but the part dimmed.

    Args:
        name: Its timm name.
        pretrained: Start from timm's weights, which are downloaded once.
    """

    def __init__(
        self, spec: PartSpec, name: str = "vgg16.tv_in1k", pretrained: bool = True
    ) -> None:
        require_timm(name)
        body: Any = timm.create_model(name, num_classes=0)
        super().__init__(spec, body.head_hidden_size)
        self.body, self.name, self.pretrained = body, name, pretrained
        fixed = body.pretrained_cfg.get("fixed_input_size")
        self.size = tuple(body.pretrained_cfg["input_size"][1:]) if fixed else None

    def load_pretrained(self) -> str | None:
        if not self.pretrained:
            return None
        create = partial(timm.create_model, self.name, pretrained=True, num_classes=0)
        self.body.load_state_dict(
            fetched(create, self.name, "--model.network.pretrained").state_dict()
        )
        return self.name

    def features(self, pictures: Tensor, masks: Tensor) -> Tensor:
        shown = pictures * (0.5 + 0.5 * masks[:, 1:2]) + masks[:, 1:2]
        if self.size:
            shown = functional.interpolate(shown, self.size, mode="bilinear")
        features: Tensor = self.body(shown)
        return features
