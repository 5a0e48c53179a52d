"""What all of railzoo's networks share."""

import warnings
from contextlib import suppress
from inspect import Parameter, signature
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from railzoo.core.detections import Array
from railzoo.core.errors import InputError
from railzoo.models.config import Config, config_of

Targets = list[dict[str, Tensor]]  # for each image, "boxes" (m, 4) and "labels" (m,)
LUMA = (0.299, 0.587, 0.114)


class Network(nn.Module):
    """A plain module on float images (n, channels, height, width) from 0 to 1.

    It notes the arguments that it was made with as `config`, so that a checkpoint can make it
    again. That is None if one of them, such as a lambda, cannot be stored.

    Args:
        num_classes: How many classes it tells apart.
        in_channels: 1 for grey images, 3 for RGB.
    """

    no_export = ""  # the reason, if it cannot be exported
    config: Config | None = None
    source: Any = None  # the `Checkpoint` that `create_model` took its weights from

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        network = super().__new__(cls)
        with suppress(TypeError):
            vars(network)["config"] = config_of(cls, _by_name(cls, args, kwargs))
        return network

    def __init__(self, num_classes: int, in_channels: int) -> None:
        super().__init__()
        if not all(isinstance(n, int) and n >= 1 for n in (num_classes, in_channels)):
            raise InputError(
                f"{type(self).__name__} needs a num_classes and in_channels of at least 1, not "
                f"{num_classes!r:.40} and {in_channels!r:.40}."
            )
        self.num_classes, self.in_channels = num_classes, in_channels

    def load_pretrained(self) -> str | None:
        """Fetch ImageNet weights for its backbone if that asks for them, and return their name."""
        return None

    def prepared(self, images: Tensor) -> Tensor:
        """`images` as float32 with `in_channels` channels, from 0 up. uint8 runs to 255."""
        if images.ndim != 4 or images.shape[1] not in self._channel_counts():
            raise InputError(
                f"{type(self).__name__} takes images of shape (n, {self.in_channels}, height, "
                f"width), not {tuple(images.shape)}."
            )
        images = as_float(images).float()
        if not torch.compiler.is_exporting():
            if images.shape[1] > self.in_channels:
                warnings.warn(
                    "Colour is dropped. Make the network with in_channels=3.", stacklevel=2
                )
            images = images.clamp(min=0)
        return with_channels(images, self.in_channels)

    def _channel_counts(self) -> tuple[int, ...]:
        return (1, 3) if self.in_channels in (1, 3) else (self.in_channels,)


def _by_name(cls: type, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """A constructor's arguments with their defaults, but for `spec`, which is stored apart."""
    constructor = signature(cls.__init__)  # type: ignore[misc]
    bound = constructor.bind(None, *args, **kwargs)
    bound.apply_defaults()
    named: dict[str, Any] = {}
    for name, value in list(bound.arguments.items())[1:]:
        kind = constructor.parameters[name].kind
        if kind == Parameter.VAR_POSITIONAL and value:
            raise TypeError("Unnamed arguments cannot be stored.")
        if kind != Parameter.VAR_POSITIONAL:
            named |= value if kind == Parameter.VAR_KEYWORD else {name: value}
    named.pop("spec", None)
    return named


def as_float(images: Tensor) -> Tensor:
    """uint8 images from 0 to 255 as floats from 0 to 1. Floats stay as they are."""
    return images if images.is_floating_point() else images.float() / 255


def with_channels(images: Tensor, channels: int) -> Tensor:
    """Grey images as RGB, or RGB as grey."""
    if (images.shape[1], channels) == (3, 1):
        return (images * images.new_tensor(LUMA).view(1, 3, 1, 1)).sum(1, keepdim=True)
    return images.expand(-1, 3, -1, -1) if (images.shape[1], channels) == (1, 3) else images


def as_pixels(images: Tensor) -> Array:
    """Images (n, channels, h, w) from 0 to 1 as RGB uint8 (n, h, w, 3)."""
    rgb = with_channels(images.detach().float(), 3).permute(0, 2, 3, 1).clamp(0, 1)
    return (255 * rgb).round().byte().contiguous().cpu().numpy()


def class_count(network: nn.Module) -> int:
    """Its `num_classes`, or else the outputs of its last convolution or linear layer."""
    if isinstance(count := getattr(network, "num_classes", None), int):
        return count
    sizes = [
        getattr(layer, name, None)
        for layer in network.modules()
        for name in ("out_channels", "out_features")
    ]
    counts = [size for size in sizes if isinstance(size, int)]
    if not counts:
        raise InputError(f"{type(network).__name__} needs an attribute `num_classes`.")
    return counts[-1]


def weight_dtype(module: nn.Module) -> torch.dtype:
    return next((weight.dtype for weight in module.parameters()), torch.float32)


class ClassRows(NamedTuple):
    """Which outputs of a layer belong to which class, so that fine-tuning can keep them.

    The outputs are `repeats` blocks. Each has `leading` rows for the box or the background, then
    `width` rows for each class.
    """

    leading: int
    width: int = 1
    repeats: int = 1


def mark_class_rows(layer: nn.Module, leading: int, width: int = 1, repeats: int = 1) -> None:
    """Note a `ClassRows` on a convolution or a linear layer."""
    vars(layer)["class_rows"] = ClassRows(leading, width, repeats)
