"""Run a torch network as the engines run an exported one."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import torch
from torch import Tensor, nn

from railzoo.bogie.card import PartCard
from railzoo.bogie.predictor import PartModel
from railzoo.core.detections import Array
from railzoo.core.devices import on_device, parse_device
from railzoo.core.errors import InputError
from railzoo.data.scored_sets import as_images
from railzoo.models import Detector
from railzoo.models.wrappers import ArgmaxWrapper, FromPixels
from railzoo.rail.predictor import RailDetector
from railzoo.tasks.checkpoints import Checkpoint
from railzoo.tasks.devices import usable_device

TILES_AT_ONCE = 16


@torch.no_grad()
def run_detector(network: Detector, images: Tensor) -> list[tuple[Array, Array]]:
    """Each image's boxes and scores, before NMS."""
    outputs: list[tuple[Array, Array]] = []
    for some in images.split(TILES_AT_ONCE):
        boxes, scores = network(some.to(_device_of(network)))
        outputs += zip(boxes.float().cpu().numpy(), scores.float().cpu().numpy(), strict=True)
    return outputs


def run_tiles(network: Detector, tiles: Sequence[Array]) -> list[tuple[Array, Array]]:
    """As `run_detector`, for uint8 tiles."""
    groups = (tiles[n : n + TILES_AT_ONCE] for n in range(0, len(tiles), TILES_AT_ONCE))
    return [output for group in groups for output in run_detector(network, as_images(group))]


def _device_of(network: nn.Module) -> torch.device:
    return next(chain(network.parameters(), network.buffers())).device


@torch.no_grad()
def _run(network: nn.Module, pixels: Array) -> list[Array]:
    outputs = network(torch.from_numpy(pixels).to(_device_of(network)))
    return [(each.float() if each.is_floating_point() else each).cpu().numpy() for each in outputs]


def torch_parts(card: PartCard, segmenter: nn.Module, classifier: nn.Module | None) -> PartModel:
    """The networks as inspection runs them."""
    classify = None if classifier is None else partial(_run, FromPixels(classifier))
    return PartModel(card, partial(_run, ArgmaxWrapper(segmenter)), classify)


def checkpoint_model(
    checkpoint: Checkpoint, trust: bool = False, device: str | None = None
) -> RailDetector | PartModel:
    """A checkpoint's networks on `device`, ready to inspect. By default on a CUDA GPU, if any."""
    device = usable_device(device)
    engine = on_device(f"torch-{parse_device(device)[0]}", device)
    network, stored = checkpoint.network(trust).to(device), checkpoint.path.read_bytes()
    if checkpoint.card.task == "detection":
        return RailDetector(checkpoint.card, partial(run_tiles, network), engine, stored)
    if checkpoint.segmenter:
        model = torch_parts(
            checkpoint.card, checkpoint.segmenter.network(trust).to(device), network
        )
    elif checkpoint.card.task == "classification":
        raise InputError(
            f"{checkpoint.path}: a classifier alone cannot inspect. Call the task's "
            "`use_segmenter` before it is trained or saved."
        )
    else:
        model = torch_parts(checkpoint.card, network, None)
    return replace(model, engine_name=engine, digest=hashlib.sha256(stored).hexdigest())
