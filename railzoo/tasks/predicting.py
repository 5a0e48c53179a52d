"""Run a torch network as the engines run an exported one."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn

from railzoo.bogie.card import PartCard
from railzoo.bogie.predictor import PartModel
from railzoo.core.detections import Array
from railzoo.core.devices import on_device, parse_device
from railzoo.core.errors import InputError
from railzoo.core.jobs import job_for
from railzoo.data.scored_sets import as_images
from railzoo.models import Detector
from railzoo.models.wrappers import ArgmaxWrapper, FromPixels
from railzoo.rail.card import ModelCard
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


def rail_predictor(
    card: ModelCard, networks: Sequence[Detector], engine: str, stored: bytes
) -> RailDetector:
    """The rail job's `torch_predictor`."""
    return RailDetector(card, partial(run_tiles, networks[0]), engine, stored)


def part_predictor(
    card: PartCard, networks: Sequence[nn.Module], engine: str, stored: bytes
) -> PartModel:
    """The bogie job's `torch_predictor`."""
    check_stages(card, networks)
    model = torch_parts(card, networks[0], networks[1] if len(networks) > 1 else None)
    return replace(model, engine_name=engine, digest=hashlib.sha256(stored).hexdigest())


def check_stages(card: PartCard, networks: Sequence[nn.Module]) -> None:
    """Refuse a classifier that has no segmenter."""
    if card.task == "classification" and len(networks) < 2:
        raise InputError(
            "A classifier alone cannot inspect. Call the task's `use_segmenter` before it is "
            "trained or saved."
        )


def checkpoint_model(checkpoint: Checkpoint, trust: bool = False, device: str | None = None) -> Any:
    """A checkpoint's networks on `device`, ready to inspect. By default on a CUDA GPU, if any."""
    job, device = job_for(checkpoint.card.task), usable_device(device)
    if not job.torch_predictor:
        raise InputError(f"{checkpoint.path}: {job.name} models inspect only once exported.")
    engine = on_device(f"torch-{parse_device(device)[0]}", device)
    networks = [stage.network(trust).to(device) for stage in checkpoint.stages]
    return job.torch_predictor(checkpoint.card, networks, engine, checkpoint.path.read_bytes())
