"""Train the rail localiser on generated track and rail400's training frames, and ship it.

python -m scripts.localiser.train rail400 india-wagons railzoo/weights/rail-localiser.onnx
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import Conv2dNormActivation

from railzoo.io.images import ImageReader
from railzoo.rail.bands import upright_bands
from railzoo.rail.tracing import COLUMNS, THUMBNAIL_ROWS, thumbnail
from scripts.localiser.scenes import Textures, ballast, scene

BATCH_SIZE, POOL_SIZE = 32, 4096


class Localiser(nn.Module):
    """uint8 thumbnails (n, 1, 128, 160) to logits (n, 16, 160) of lying on an upright head."""

    def __init__(self) -> None:
        super().__init__()
        conv = Conv2dNormActivation
        self.fine = nn.Sequential(
            conv(1, 16, 5, 2), conv(16, 16, 3, (2, 1)), conv(16, 16, 3, (2, 1))
        )
        self.down = conv(16, 32, 3, 2)
        self.blocks = nn.ModuleList(conv(32, 32, dilation=d) for d in (1, 2, (2, 4), (1, 8), 1))
        self.context = nn.Conv2d(64, 32, 1)
        self.up = conv(32, 16, 1)
        self.head = nn.Sequential(conv(32, 16), nn.Conv2d(16, 2, 3, padding=1))

    def forward(self, thumbnails: Tensor) -> Tensor:
        roots = (thumbnails.float() + 1).sqrt()
        centred = roots - roots.mean((2, 3), keepdim=True)
        fine = self.fine(centred / (centred.abs().mean((2, 3), keepdim=True) + 0.2))
        coarse = self.down(fine)
        for index, block in enumerate(self.blocks):
            coarse = coarse + block(coarse)
            if index == 2:  # a head is the band that stands out most in the whole picture
                summary = [coarse.mean((2, 3), True), coarse.mean(2, True).amax(3, True)]
                coarse = coarse + self.context(torch.cat(summary, 1))
        widened = functional.interpolate(self.up(coarse), scale_factor=2.0)
        return self.head(torch.cat([fine, widened], 1)).permute(0, 2, 3, 1).flatten(2)


def read_textures(rail400: Path, others: Path, rng: np.random.Generator) -> Textures:
    frames = []
    for path in sorted((rail400 / "images/train").iterdir()):
        grey = ImageReader(path).grey(4)
        bands = upright_bands(grey)
        if bands.clarity > 0.6 and len(rails := bands.rails) == 1:
            frames.append((thumbnail(grey), rails[0].start * COLUMNS, rails[0].stop * COLUMNS))
    paths = sorted(others.rglob("*.jpg"))
    images = [ImageReader(path).grey(4) for path in paths[: len(paths) // 2]]
    return Textures([ballast(rng) for _ in range(24)], frames, images)


def batches(textures: Textures, rng: np.random.Generator) -> Iterator[tuple[Tensor, Tensor]]:
    """Painting a scene costs more than learning from it, so each is used four times, flipped."""
    while True:
        painted = zip(*(scene(rng, textures) for _ in range(POOL_SIZE)), strict=True)
        images, masks = (torch.from_numpy(np.stack(arrays)) for arrays in painted)
        for axes in ((), (1,), (2,), (1, 2)):
            for chosen in torch.randperm(POOL_SIZE).split(BATCH_SIZE):
                yield images[chosen].flip(axes)[:, None], masks[chosen].flip(axes)


def train(textures: Textures, steps: int, rng: np.random.Generator) -> Localiser:
    network = Localiser().to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.012, steps, pct_start=0.1)
    for step, (images, masks) in zip(range(steps), batches(textures, rng), strict=False):
        with torch.autocast("cpu", torch.bfloat16):
            logits = network(images).float()
        chances = logits.sigmoid()
        dice = (2 * (chances * masks).sum((1, 2)) + 8) / ((chances + masks).sum((1, 2)) + 8)
        loss = 3 * functional.binary_cross_entropy_with_logits(logits, masks) + 1 - dice.mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 250 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    return network.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rail400", type=Path)
    parser.add_argument("others", type=Path, help="images without a rail; the first half is used")
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=5000)
    args = parser.parse_args()
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    network = train(read_textures(args.rail400, args.others, rng), args.steps, rng)
    example = torch.zeros(1, 1, THUMBNAIL_ROWS, COLUMNS, dtype=torch.uint8)
    graph = torch.onnx.export(nn.Sequential(network, nn.Sigmoid()).eval(), (example,)).model_proto
    for node in graph.graph.node:
        del node.metadata_props[:]  # stack traces, with this machine's paths
    onnx.save(graph, args.out)


if __name__ == "__main__":
    main()
