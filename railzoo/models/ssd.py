"""The single-shot detector, with torchvision's head, matching and loss."""

import torch
from torch import Tensor, nn
from torchvision import ops
from torchvision.models.detection import ssd

from railzoo.core.card import DataSpec
from railzoo.models.adapters import anchor_generator, as_image_list, with_background
from railzoo.models.detector import BackboneDetector, BackboneFactory, SelfScoredDetector
from railzoo.models.network import Targets, mark_class_rows


class SSD(BackboneDetector, SelfScoredDetector):
    """Names and moves default boxes on each of the backbone's maps. Any image size will do."""

    def __init__(
        self,
        num_classes: int,
        in_channels: int = 1,
        spec: DataSpec | None = None,
        *,
        backbone: BackboneFactory,
    ) -> None:
        super().__init__(num_classes, in_channels, spec, backbone)
        channels = self.backbone.channels
        # SSD rescales VGG's maps too, whose values grow large without batch norm.
        self.rescale = nn.ModuleList(map(nn.BatchNorm2d, channels))
        anchors = anchor_generator(self.spec, len(channels), sizes_per_level=2)
        layers = ssd.SSDHead(channels, anchors.num_anchors_per_location(), 1 + num_classes)
        for layer in layers.classification_head.module_list:
            mark_class_rows(layer, leading=1, repeats=anchors.num_anchors_per_location()[0])
        self.head = ssd.SSD(nn.Identity(), anchors, (0, 0), 1 + num_classes, head=layers)

    def _outputs(self, images: Tensor) -> tuple[dict[str, Tensor], Tensor]:
        step = self.backbone.strides[-1]
        room = (0, -images.shape[3] % step, 0, -images.shape[2] % step)
        maps = self.backbone(nn.functional.pad(self.normalised(images), room))
        maps = [rescale(features) for rescale, features in zip(self.rescale, maps, strict=True)]
        image_list = as_image_list(images, maps[-1], step)
        anchors = self.head.anchor_generator(image_list, [features.float() for features in maps])[0]
        return {name: value.float() for name, value in self.head.head(maps).items()}, anchors

    def losses(self, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        outputs, anchors = self._outputs(images)
        matches = [
            self.head.proposal_matcher(ops.box_iou(target["boxes"], anchors))
            if len(target["boxes"])
            else torch.full((len(anchors),), -1, device=anchors.device)
            for target in targets
        ]
        terms: dict[str, Tensor] = self.head.compute_loss(
            with_background(targets), outputs, [anchors] * len(images), matches
        )
        # SSD mines three negatives for each positive, so it would never learn from a clean image.
        clean = [n for n, target in enumerate(targets) if not len(target["boxes"])]
        alarms = -outputs["cls_logits"][clean].log_softmax(2)[..., 0]
        return terms | {"clean": alarms.topk(3)[0].sum() / (3 * len(images))}

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        outputs, anchors = self._outputs(images)
        decode = self.head.box_coder.decode_single
        boxes = [decode(outputs["bbox_regression"][n], anchors) for n in range(len(images))]
        return torch.stack(boxes), outputs["cls_logits"].softmax(2)[..., 1:]
