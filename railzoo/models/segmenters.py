"""Segmenters: a picture in, a class for each pixel out."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from railzoo.core.card import PartSpec
from railzoo.core.errors import InputError
from railzoo.data.masks import MaskDataset
from railzoo.models.backbones import Backbone
from railzoo.models.blocks import conv_block
from railzoo.models.hub import fetched, require_timm
from railzoo.models.necks import Neck
from railzoo.models.network import Network

BACKGROUND_LOGIT = 3.0  # an untrained network calls most pixels background


class Segmenter(Network):
    """Built from a `PartSpec`, as its first argument.

    `forward` takes RGB pictures (n, height, width, 3) as uint8, with sides that are multiples of
    32, and returns logits (n, 1 + classes, height, width), the background's first. If the last
    layer is called `named`, fine-tuning keeps what it knows of each class, by name.
    """

    cell_side = 1  # in pixels

    def cells(self, pictures: Tensor) -> Tensor:
        """Logits (n, classes × cell_side², rows, columns), before they are spread over pixels."""
        logits: Tensor = self(pictures)
        return logits

    def fit_priors(self, scenes: MaskDataset) -> None:
        """Called once before training, for what is learnt without gradients."""


def local_light(pictures: Tensor) -> Tensor:
    """Log brightness against that of the surroundings: the same in sun and shade, crop or whole."""
    logs = (pictures.permute(0, 3, 1, 2).float() + 8).log()
    around = functional.avg_pool2d(
        functional.avg_pool2d(logs, 16), 5, 1, 2, count_include_pad=False
    )
    return 2.5 * (logs - functional.interpolate(around, scale_factor=16.0, mode="bilinear"))


def _output(channels: int, spec: PartSpec, cells: int = 1) -> nn.Conv2d:
    out = nn.Conv2d(channels, (1 + len(spec.classes)) * cells, 1)
    out.state_dict()["bias"][:cells] = BACKGROUND_LOGIT
    return out


class BUNet(Segmenter):
    """The bogie paper's U-Net, with padded convolutions.

    Args:
        widths: Channels at each level.
    """

    def __init__(self, spec: PartSpec, widths: Sequence[int] = (16, 32, 64, 128)) -> None:
        super().__init__()

        def level(inputs: int, outputs: int) -> nn.Sequential:
            return nn.Sequential(conv_block(inputs, outputs, 3), conv_block(outputs, outputs, 3))

        self.down = nn.ModuleList(level(a, b) for a, b in pairwise([3, *widths]))
        self.grow = nn.ModuleList(nn.ConvTranspose2d(b, a, 2, 2) for a, b in pairwise(widths))
        self.up = nn.ModuleList(level(2 * width, width) for width in widths[:-1])
        self.named = _output(widths[0], spec)

    def forward(self, pictures: Tensor) -> Tensor:
        skips = [self.down[0](local_light(pictures))]
        for level in self.down[1:]:
            skips.append(level(functional.max_pool2d(skips[-1], 2)))
        features = skips.pop()
        for grow, level in zip(reversed(self.grow), reversed(self.up), strict=True):
            features = level(torch.cat([skips.pop(), grow(features)], 1))
        logits: Tensor = self.named(features)
        return logits


class FastSegmenter(Segmenter):
    """A backbone and a neck, whose every cell gives the classes of all the pixels in it.

    Nothing but the last step runs at full size, so it sees further than B-UNet for less work.
    """

    def __init__(
        self,
        spec: PartSpec,
        backbone: Callable[[int], Backbone],
        neck: Callable[[Sequence[int]], Neck],
    ) -> None:
        super().__init__()
        self.backbone = backbone(3)
        self.neck = neck(self.backbone.channels)
        self.cell_side = self.neck.strides(self.backbone.strides)[0]
        self.named = _output(self.neck.channels[0], spec, self.cell_side**2)

    def load_pretrained(self) -> str | None:
        return self.backbone.load_pretrained()

    def cells(self, pictures: Tensor) -> Tensor:
        logits: Tensor = self.named(self.neck(self.backbone(local_light(pictures)))[0])
        return logits

    def forward(self, pictures: Tensor) -> Tensor:
        return functional.pixel_shuffle(self.cells(pictures), self.cell_side)


class Smp(Segmenter):
    """Any network of segmentation-models-pytorch.

    Args:
        arch: Such as `unet`, `fpn` or `deeplabv3plus`.
        encoder: One of its encoders, or `tu-` and a timm name.
        pretrained: Start from ImageNet weights, which are downloaded once.
        options: Further arguments for it.
    """

    def __init__(
        self,
        spec: PartSpec,
        arch: str = "unet",
        encoder: str = "tu-resnet18.a1_in1k",
        pretrained: bool = True,
        options: dict[str, int | float | bool | list[int]] | None = None,
    ) -> None:
        super().__init__()
        if encoder.startswith("tu-"):
            require_timm(encoder.removeprefix("tu-"))
        self.encoder, self.pretrained = encoder, pretrained
        self.settings = {"arch": arch, "classes": 1 + len(spec.classes), **(options or {})}
        try:
            self.body = self._create(None)
        except (KeyError, TypeError) as error:
            raise InputError(f"segmentation-models-pytorch: {str(error)[:300]}") from error

    def _create(self, weights: str | bool | None) -> Any:
        import segmentation_models_pytorch as smp  # it takes a second to load

        return smp.create_model(encoder_name=self.encoder, encoder_weights=weights, **self.settings)

    def load_pretrained(self) -> str | None:
        if not self.pretrained:
            return None
        weights = self.encoder.startswith("tu-") or "imagenet"  # a timm name says which weights
        trained = fetched(lambda: self._create(weights), self.encoder, "--model.network.pretrained")
        self.body.encoder.load_state_dict(trained.encoder.state_dict())
        return self.encoder

    def forward(self, pictures: Tensor) -> Tensor:
        logits: Tensor = self.body(local_light(pictures))
        return logits


class ArgmaxWrapper(nn.Module):
    """A segmenter's best class for each pixel and its probability, as inspection takes them."""

    def __init__(self, segmenter: Segmenter) -> None:
        super().__init__()
        self.segmenter = segmenter

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        # Choosing first leaves one value a pixel to spread out, not one for each class. Engines
        # fuse this chain into one pass, where a softmax and an argmax would take several.
        side = self.segmenter.cell_side
        logits = self.segmenter.cells(pictures).split(side**2, 1)
        top = reduce(torch.maximum, logits)
        classes = reduce(torch.maximum, [(each >= top) * float(n) for n, each in enumerate(logits)])
        confidence = 1 / reduce(torch.add, [(each - top).exp() for each in logits])
        spread = [functional.pixel_shuffle(each, side)[:, 0] for each in (classes, confidence)]
        return spread[0].byte(), spread[1]
