"""Heads: feature maps in, a box and class logits for each candidate out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.cluster.vq import kmeans
from torch import Tensor, nn

from railzoo.core.card import DataSpec
from railzoo.models.blocks import Activation, ConvKind, conv_block
from railzoo.models.network import mark_class_rows

PRIOR_LOGIT = -4.6  # an untrained candidate scores 0.01


class Candidates(NamedTuple):
    """A head's k guesses for each of n images, in pixels."""

    boxes: Tensor  # (n, k, 4), xyxy
    logits: Tensor  # (n, k, classes)
    points: Tensor  # (k, 2), centre of each guess's cell
    strides: Tensor  # (k,)
    objectness: Tensor | None = None  # (n, k) logits, from anchor heads
    anchors: Tensor | None = None  # (k, 2), from anchor heads

    def scores(self) -> Tensor:
        if self.objectness is None:
            return self.logits.sigmoid()
        return self.logits.sigmoid() * self.objectness.sigmoid()[..., None]


class Head(nn.Module):
    """Turns a neck's maps into `Candidates`."""

    anchored: bool


def _flatten(
    outputs: list[Tensor], strides: Sequence[int], per_cell: int = 1
) -> tuple[Tensor, Tensor, Tensor]:
    """Maps (n, per_cell × values, h, w) as (n, k, values), with each row's point and stride."""
    rows, points, steps = [], [], []
    for output, stride in zip(outputs, strides, strict=True):
        count, _, height, width = output.shape
        rows.append(output.permute(0, 2, 3, 1).reshape(count, height * width * per_cell, -1))
        cells = np.indices((height, width))[::-1].reshape(2, -1).T.repeat(per_cell, 0)
        points.append((cells + 0.5) * stride)
        steps.append(np.full(len(cells), stride))
    raw = torch.cat(rows, 1).float()
    return raw, raw.new_tensor(np.concatenate(points)), raw.new_tensor(np.concatenate(steps))


def fit_anchors(sizes: Sequence[tuple[float, float]], count: int) -> Tensor:
    """`count` typical widths and lengths by k-means on their logarithms, smallest first."""
    rng = np.random.default_rng(0)
    logs = np.log(np.maximum(sizes, 1.0))
    # Jittered copies, so that a few boxes still give `count` different anchors.
    logs = np.resize(logs, (max(len(logs), 20 * count), 2))
    centres, _ = kmeans(logs + rng.normal(0, 0.1, logs.shape), count, iter=3, seed=0)
    centres = np.resize(centres, (count, 2))
    return torch.tensor(np.exp(centres[np.argsort(centres.sum(1))]), dtype=torch.float32)


class AnchorHead(Head):
    """YOLO's head, with anchors fitted to the training boxes.

    Args:
        anchors_per_cell: Anchors at each stride.
        widen: How many times wider than its map the 3×3 convolution is. 0 leaves it out.
        conv: Its kind.
        activation: After it.
    """

    anchored = True
    anchors: Tensor

    def __init__(
        self,
        channels: Sequence[int],
        strides: Sequence[int],
        spec: DataSpec,
        anchors_per_cell: int = 3,
        conv: ConvKind = "standard",
        activation: Activation = "leaky",
        widen: int = 2,
    ) -> None:
        super().__init__()
        self.strides, self.per_cell = strides, anchors_per_cell
        anchors = fit_anchors(spec.box_sizes, len(strides) * anchors_per_cell)
        self.register_buffer("anchors", anchors.view(len(strides), anchors_per_cell, 2))
        self.levels = nn.ModuleList()
        for width in channels:
            out = nn.Conv2d(max(widen, 1) * width, anchors_per_cell * (5 + len(spec.classes)), 1)
            out.state_dict()["bias"].view(anchors_per_cell, -1)[:, 4] = PRIOR_LOGIT
            mark_class_rows(out, leading=5, repeats=anchors_per_cell)
            hidden = [conv_block(width, widen * width, 3, 1, conv, activation)] if widen else []
            self.levels.append(nn.Sequential(*hidden, out))

    def forward(self, maps: list[Tensor]) -> Candidates:
        outputs = [level(features) for level, features in zip(self.levels, maps, strict=True)]
        raw, points, strides = _flatten(outputs, self.strides, self.per_cell)
        anchors = torch.cat(
            [
                self.anchors[n].repeat(out.shape[2] * out.shape[3], 1)
                for n, out in enumerate(outputs)
            ]
        ).float()
        # Bounded, so a centre may lie in the next cell and a side be four times its anchor's.
        centres = points + (2 * raw[..., :2].sigmoid() - 1) * strides[:, None]
        halves = 2 * raw[..., 2:4].sigmoid().square() * anchors
        boxes = torch.cat([centres - halves, centres + halves], 2)
        return Candidates(boxes, raw[..., 5:], points, strides, raw[..., 4], anchors)


class CentreHead(Head):
    """No anchors: each cell gives its distance to the four sides of the box around it.

    Args:
        depth: 3×3 convolutions before the output.
        conv: Their kind.
    """

    anchored = False

    def __init__(
        self,
        channels: Sequence[int],
        strides: Sequence[int],
        spec: DataSpec,
        depth: int = 0,
        conv: ConvKind = "standard",
    ) -> None:
        super().__init__()
        self.strides = strides
        self.levels = nn.ModuleList()
        for width in channels:
            out = nn.Conv2d(width, 4 + len(spec.classes), 1)
            nn.init.normal_(out.weight, std=0.01)
            out.state_dict()["bias"][4:] = PRIOR_LOGIT
            mark_class_rows(out, leading=4)
            hidden = [conv_block(width, width, 3, kind=conv) for _ in range(depth)]
            self.levels.append(nn.Sequential(*hidden, out))

    def forward(self, maps: list[Tensor]) -> Candidates:
        outputs = [level(features) for level, features in zip(self.levels, maps, strict=True)]
        raw, points, strides = _flatten(outputs, self.strides)
        reach = strides[:, None] * raw.new_tensor([-1.5, -1.5, 1.5, 1.5])
        boxes = points.repeat(1, 2) + raw[..., :4].clamp(max=6).exp() * reach
        return Candidates(boxes, raw[..., 4:], points, strides)
