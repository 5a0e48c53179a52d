"""Take batches as any loader gives them, and tell which of their items are to be scored."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DistributedSampler, SequentialSampler

from railzoo.core.errors import InputError
from railzoo.data.scored_sets import ScoredSet
from railzoo.models.network import as_float

Images = Tensor | list[Tensor]  # (n, channels, h, w), or a list of (channels, h, w) of any sizes
IMAGE_KEYS = ("images", "image")
UNIT_RANGE = (-0.75, 2.0)  # with room for added noise, but not for a shift to -1


def split_batch(batch: Any) -> tuple[Images, list[Any]]:
    """A batch's images as floats, and whatever follows them. A dict's other keys are one item."""
    rest: list[Any] = []
    if isinstance(batch, Mapping):
        images = next((batch[key] for key in IMAGE_KEYS if key in batch), None)
        rest = [{key: value for key, value in batch.items() if key not in IMAGE_KEYS}]
    elif isinstance(batch, Tensor) or all(getattr(each, "ndim", 0) == 3 for each in batch):
        images = batch
    else:
        images, *rest = batch
    if isinstance(images, Tensor) and images.ndim == 4:
        return as_float(images.as_subclass(Tensor)), rest
    if isinstance(images, Sequence) and all(getattr(each, "ndim", 0) == 3 for each in images):
        floats = [as_float(torch.as_tensor(image).as_subclass(Tensor)) for image in images]
        return torch.stack(floats) if len({each.shape for each in floats}) == 1 else floats, rest
    given = tuple(images.shape) if isinstance(images, Tensor) else type(images).__name__
    raise InputError(
        "A batch begins with its images: a tensor (n, channels, height, width), or a list of "
        f"tensors (channels, height, width). This one begins with {given}."
    )


def require_unit_range(images: Images) -> None:
    """Raise `InputError` for images that run to 255, or that were normalised."""
    for low, high in (each.aminmax() for each in same_sized(images) if each.numel()):
        if not UNIT_RANGE[0] <= low <= high <= UNIT_RANGE[1]:
            raise InputError(
                f"Pixels run from {low:.3g} to {high:.3g}, but railzoo's networks take floats from "
                "0 to 1 and normalise them. Divide by 255, or remove Normalize from the transforms."
            )


def stacked(items: Tensor | Sequence[Tensor], fill: float | None = None) -> Tensor:
    """Images or class maps as one tensor, padded below and right with `fill` or their mean."""
    if isinstance(items, Tensor):
        return items
    height, width = (max(item.shape[axis] for item in items) for axis in (-2, -1))

    def padded(item: Tensor) -> Tensor:
        room = (0, width - item.shape[-1], 0, height - item.shape[-2])
        return functional.pad(item, room, value=float(item.mean()) if fill is None else fill)

    return torch.stack([padded(item) for item in items])


def same_sized(images: Images) -> list[Tensor]:
    """As batches that need no padding, which would change what is predicted."""
    return [images] if isinstance(images, Tensor) else [image[None] for image in images]


def listed_loaders(loaders: Any) -> list[Any]:
    """What a Trainer was given: one loader, or a list or dict of them. A list of batches is one."""
    several = list(loaders.values()) if isinstance(loaders, Mapping) else loaders
    is_several = isinstance(several, Sequence) and all(hasattr(each, "dataset") for each in several)
    return list(several) if is_several else [loaders]


class LoaderPosition:
    """Follows a loader through an epoch, and says where each item stands in its data set.

    `DistributedSampler` repeats items so that all ranks get as many. Those get no position, so
    any number of ranks scores each item once.

    Attributes:
        source: The loader's data set, if it is one of railzoo's and is taken in order.
    """

    def __init__(self, loader: Any = None) -> None:
        batches = getattr(loader, "batch_sampler", None)
        sampler = getattr(batches, "sampler", getattr(loader, "sampler", None))
        self.first, self.step, self.end = 0, 1, float("inf")
        in_order = isinstance(sampler, SequentialSampler)
        if isinstance(sampler, DistributedSampler):
            self.first, self.step = sampler.rank, sampler.num_replicas
            self.end = len(sampler.dataset)  # type: ignore[arg-type]
            in_order = not sampler.shuffle
        self.next, self.is_batched = self.first, batches is not None or sampler is None
        dataset = getattr(loader, "dataset", None)
        is_ours = isinstance(dataset, ScoredSet) and in_order and not self.is_batched
        self.source: Any = dataset if is_ours else None

    def index_of(self, batch_idx: int) -> int:
        """The item of `source` that a batch is."""
        return self.first + batch_idx * self.step

    def take(self, count: int) -> list[int]:
        """The positions of the next batch's `count` items, or of as many as are not repeats."""
        drawn = count if self.is_batched else 1
        positions = range(self.next, self.next + drawn * self.step, self.step)
        self.next = positions.stop
        real = [position for position in positions if position < self.end]
        return real if self.is_batched else real * count
