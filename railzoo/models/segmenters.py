"""Segmenters: an image in, a class for each pixel out."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from railzoo.core.errors import InputError
from railzoo.core.masks import IGNORED, MaskSample
from railzoo.models.blocks import channels_last, conv_block
from railzoo.models.detector import BackboneFactory, NeckFactory
from railzoo.models.hub import fetched, require_timm
from railzoo.models.network import Network, as_float, mark_class_rows, weight_dtype

BACKGROUND_LOGIT = 3.0  # an untrained network calls most pixels background
STRIDE = 32


class Segmenter(Network):
    """Gives each pixel a class.

    `forward` takes images (n, in_channels, height, width) and returns logits (n, num_classes,
    height, width), the background's first. If the last layer is called `named`, fine-tuning keeps
    what it knows of each class, by name.

    Args:
        num_classes: With the background.
        in_channels: 1 for grey images, 3 for RGB.
    """

    cell_side = 1  # in pixels

    def __init__(self, num_classes: int, in_channels: int = 3) -> None:
        super().__init__(num_classes, in_channels)
        if not 2 <= num_classes <= IGNORED:
            raise InputError(
                f"A segmenter's num_classes counts the background, and runs from 2 to {IGNORED}."
            )

    def cells(self, images: Tensor) -> Tensor:
        """Logits (n, num_classes × cell_side², rows, columns), before they are spread over pixels.

        The images' sides are multiples of 32.
        """
        logits: Tensor = self(images)
        return logits

    def fit_priors(self, samples: Sequence[MaskSample]) -> None:
        """Called once before training, for what is learnt without gradients."""


class PaddedSegmenter(Segmenter):
    """A subclass gives `cells`. Images of any size are padded for it, and the logits cut back."""

    def normalised(self, images: Tensor) -> Tensor:
        return channels_last(local_light(self.prepared(images)).to(weight_dtype(self)))

    def cells(self, images: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, images: Tensor) -> Tensor:
        height, width = images.shape[-2:]
        if height % STRIDE or width % STRIDE:
            room = (0, -width % STRIDE, 0, -height % STRIDE)
            images = functional.pad(as_float(images), room, mode="replicate")
        logits = self.cells(images)
        if self.cell_side > 1:
            logits = functional.pixel_shuffle(logits, self.cell_side)
        return logits[..., :height, :width].contiguous()


def local_light(images: Tensor) -> Tensor:
    """Log brightness against that of the surroundings: the same in sun and shade, crop or whole."""
    logs = (images + 8 / 255).log()
    around = functional.avg_pool2d(
        functional.avg_pool2d(logs, 16), 5, 1, 2, count_include_pad=False
    )
    return 2.5 * (logs - functional.interpolate(around, scale_factor=16.0, mode="bilinear"))


def _output(channels: int, num_classes: int, cells: int = 1) -> nn.Conv2d:
    out = nn.Conv2d(channels, num_classes * cells, 1)
    out.state_dict()["bias"][:cells] = BACKGROUND_LOGIT
    return out


class BUNet(PaddedSegmenter):
    """The bogie paper's U-Net, with padded convolutions.

    Args:
        widths: Channels at each level.
    """

    def __init__(
        self, num_classes: int, in_channels: int = 3, widths: Sequence[int] = (16, 32, 64, 128)
    ) -> None:
        super().__init__(num_classes, in_channels)

        def level(inputs: int, outputs: int) -> nn.Sequential:
            return nn.Sequential(conv_block(inputs, outputs, 3), conv_block(outputs, outputs, 3))

        self.down = nn.ModuleList(level(a, b) for a, b in pairwise([in_channels, *widths]))
        self.grow = nn.ModuleList(nn.ConvTranspose2d(b, a, 2, 2) for a, b in pairwise(widths))
        self.up = nn.ModuleList(level(2 * width, width) for width in widths[:-1])
        self.named = _output(widths[0], num_classes)

    def cells(self, images: Tensor) -> Tensor:
        skips = [self.down[0](self.normalised(images))]
        for level in self.down[1:]:
            skips.append(level(functional.max_pool2d(skips[-1], 2)))
        features = skips.pop()
        for grow, level in zip(reversed(self.grow), reversed(self.up), strict=True):
            features = level(torch.cat([skips.pop(), grow(features)], 1))
        logits: Tensor = self.named(features)
        return logits


class FastSegmenter(PaddedSegmenter):
    """A backbone and a neck, whose every cell gives the classes of all the pixels in it.

    Nothing but the last step runs at full size, so it sees further than B-UNet for less work.
    """

    def __init__(
        self,
        num_classes: int,
        in_channels: int = 3,
        *,
        backbone: BackboneFactory,
        neck: NeckFactory,
    ) -> None:
        super().__init__(num_classes, in_channels)
        self.backbone = backbone(in_channels)
        self.neck = neck(self.backbone.channels)
        self.cell_side = self.neck.strides(self.backbone.strides)[0]
        self.named = _output(self.neck.channels[0], num_classes, self.cell_side**2)

    def load_pretrained(self) -> str | None:
        return self.backbone.load_pretrained()

    def cells(self, images: Tensor) -> Tensor:
        logits: Tensor = self.named(self.neck(self.backbone(self.normalised(images)))[0])
        return logits


class Smp(PaddedSegmenter):
    """Any network of segmentation-models-pytorch.

    Args:
        arch: Such as `unet`, `fpn` or `deeplabv3plus`.
        encoder: One of its encoders, or `tu-` and a timm name.
        pretrained: Start from ImageNet weights, which are downloaded once.
        options: Further arguments for it.
    """

    def __init__(
        self,
        num_classes: int,
        in_channels: int = 3,
        arch: str = "unet",
        encoder: str = "tu-resnet18.a1_in1k",
        pretrained: bool = True,
        options: dict[str, int | float | bool | list[int]] | None = None,
    ) -> None:
        super().__init__(num_classes, in_channels)
        if encoder.startswith("tu-"):
            require_timm(encoder.removeprefix("tu-"))
        self.encoder, self.pretrained = encoder, pretrained
        self.settings: dict[str, Any] = {
            "arch": arch,
            "classes": num_classes,
            "in_channels": in_channels,
        }
        self.settings |= options or {}
        try:
            self.body = self._create(None)
        except (KeyError, TypeError) as error:
            raise InputError(f"segmentation-models-pytorch: {str(error)[:300]}") from error
        mark_class_rows(self.body.segmentation_head[0], leading=1)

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

    def cells(self, images: Tensor) -> Tensor:
        logits: Tensor = self.body(self.normalised(images))
        return logits
