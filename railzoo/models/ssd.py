"""The single-shot detector, with torchvision's head, matching and loss."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torchvision import ops
from torchvision.models.detection import ssd

from railzoo.core.card import DataSpec
from railzoo.data.frames import Targets
from railzoo.models.adapters import anchor_generator, as_image_list, with_background
from railzoo.models.backbones import Backbone
from railzoo.models.blocks import RailNormalise
from railzoo.models.detector import SelfScoredDetector


class SSD(SelfScoredDetector):
    """Names and moves default boxes on each of the backbone's maps. Any tile size will do."""

    def __init__(self, spec: DataSpec, backbone: Callable[[int], Backbone]) -> None:
        super().__init__()
        self.normalise = RailNormalise(spec.plan.columns_alike)
        self.backbone = backbone(self.normalise.channels)
        channels = self.backbone.channels
        # SSD rescales VGG's maps too, whose values grow large without batch norm.
        self.rescale = nn.ModuleList(map(nn.BatchNorm2d, channels))
        anchors = anchor_generator(spec, len(channels), sizes_per_level=2)
        layers = ssd.SSDHead(channels, anchors.num_anchors_per_location(), 1 + len(spec.classes))
        self.head = ssd.SSD(nn.Identity(), anchors, (0, 0), 1 + len(spec.classes), head=layers)

    def load_pretrained(self) -> str | None:
        return self.backbone.load_pretrained()

    def _outputs(self, tiles: Tensor) -> tuple[dict[str, Tensor], Tensor]:
        step = self.backbone.strides[-1]
        room = (0, -tiles.shape[3] % step, 0, -tiles.shape[2] % step)
        maps = self.backbone(nn.functional.pad(self.normalise(tiles), room))
        maps = [rescale(features) for rescale, features in zip(self.rescale, maps, strict=True)]
        images = as_image_list(tiles, maps[-1], step)
        anchors = self.head.anchor_generator(images, [features.float() for features in maps])[0]
        return {name: value.float() for name, value in self.head.head(maps).items()}, anchors

    def losses(self, tiles: Tensor, targets: Targets) -> dict[str, Tensor]:
        outputs, anchors = self._outputs(tiles)
        matches = [
            self.head.proposal_matcher(ops.box_iou(target["boxes"], anchors))
            if len(target["boxes"])
            else torch.full((len(anchors),), -1, device=anchors.device)
            for target in targets
        ]
        terms: dict[str, Tensor] = self.head.compute_loss(
            with_background(targets), outputs, [anchors] * len(tiles), matches
        )
        # SSD mines three negatives for each positive, so it would never learn from a clean tile.
        clean = [n for n, target in enumerate(targets) if not len(target["boxes"])]
        alarms = -outputs["cls_logits"][clean].log_softmax(2)[..., 0]
        return terms | {"clean": alarms.topk(3)[0].sum() / (3 * len(tiles))}

    def forward(self, tiles: Tensor) -> tuple[Tensor, Tensor]:
        outputs, anchors = self._outputs(tiles)
        decode = self.head.box_coder.decode_single
        boxes = [decode(outputs["bbox_regression"][n], anchors) for n in range(len(tiles))]
        return torch.stack(boxes), outputs["cls_logits"].softmax(2)[..., 1:]
