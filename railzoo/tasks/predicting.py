"""Run a torch network as the engines run an exported one."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import torch
from torch import nn

from railzoo.bogie.card import PartCard
from railzoo.bogie.predictor import PartModel
from railzoo.core.detections import Array
from railzoo.core.devices import on_device, parse_device
from railzoo.data.frames import as_batch
from railzoo.models import Detector, PartClassifier, Segmenter
from railzoo.models.segmenters import ArgmaxWrapper
from railzoo.rail.predictor import RailDetector
from railzoo.tasks.checkpoints import Checkpoint
from railzoo.tasks.devices import usable_device

TILES_AT_ONCE = 16


@torch.no_grad()
def run_tiles(network: Detector, tiles: Sequence[Array]) -> list[tuple[Array, Array]]:
    """Each tile's boxes and scores."""
    device = next(network.parameters()).device
    outputs: list[tuple[Array, Array]] = []
    for start in range(0, len(tiles), TILES_AT_ONCE):
        boxes, scores = network(as_batch(tiles[start : start + TILES_AT_ONCE]).to(device))
        outputs += zip(boxes.float().cpu().numpy(), scores.float().cpu().numpy(), strict=True)
    return outputs


@torch.no_grad()
def _run(network: nn.Module, given: Array) -> list[Array]:
    device = next(iter(network.state_dict().values())).device
    return [out.cpu().numpy() for out in network(torch.from_numpy(given).to(device))]


def torch_parts(
    card: PartCard, segmenter: Segmenter, classifier: PartClassifier | None
) -> PartModel:
    return PartModel(
        card, partial(_run, ArgmaxWrapper(segmenter)), classifier and partial(_run, classifier)
    )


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
    else:
        model = torch_parts(checkpoint.card, network, None)
    return replace(model, engine_name=engine, digest=hashlib.sha256(stored).hexdigest())
