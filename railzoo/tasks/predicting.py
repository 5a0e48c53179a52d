"""Run a torch network on tiles, as the engines run an exported one."""

from collections.abc import Sequence
from functools import partial

import torch

from railzoo.core.detections import Array
from railzoo.data.frames import as_batch
from railzoo.models import Detector
from railzoo.runtime.detector import RailDetector
from railzoo.tasks.checkpoints import Checkpoint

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


def checkpoint_detector(checkpoint: Checkpoint, trust: bool = False) -> RailDetector:
    """On a GPU if there is one."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    engine = partial(run_tiles, checkpoint.network(trust).to(device))
    return RailDetector(checkpoint.card, engine, f"torch-{device}", checkpoint.path.read_bytes())
