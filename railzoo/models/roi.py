"""The R-CNN family: regions are proposed, then each is named and its box refined.

The layers and losses are torchvision's. Its own models resize their input and return lists of
varying length, so they are put together here with fixed shapes, which export.
"""

from collections import OrderedDict

import torch
from torch import Tensor, nn
from torchvision import ops
from torchvision.models.detection import faster_rcnn, roi_heads

from railzoo.core.card import DataSpec
from railzoo.models.adapters import with_background
from railzoo.models.detector import (
    BackboneDetector,
    BackboneFactory,
    NeckFactory,
    SelfScoredDetector,
)
from railzoo.models.network import Targets, mark_class_rows


class Pool(ops.MultiScaleRoIAlign):
    """Cuts regions out of one map, whose stride is known."""

    def __init__(self, side: int, stride: int) -> None:
        super().__init__(["finest"], side, 2)
        self.stride = stride

    def forward(self, maps: dict[str, Tensor], boxes: list[Tensor], *_: object) -> Tensor:
        with torch.autocast(boxes[0].device.type, enabled=False):
            plain, boxes = maps["finest"].float().contiguous(), [each.float() for each in boxes]
            cut: Tensor = ops.roi_align(plain, boxes, self.output_size, 1 / self.stride, 2, True)
        return cut.to(maps["finest"].dtype)


class RegionDetector(BackboneDetector, SelfScoredDetector):
    """What the family shares. A subclass gives `features` and `propose`."""

    def add_head(self, pool: Pool, layers: nn.Module, width: int, sampled: int) -> None:
        predictor = faster_rcnn.FastRCNNPredictor(width, 1 + self.num_classes)
        mark_class_rows(predictor.cls_score, leading=1)
        mark_class_rows(predictor.bbox_pred, leading=4, width=4)
        self.head = roi_heads.RoIHeads(
            pool,
            layers,
            predictor,
            fg_iou_thresh=0.5,
            bg_iou_thresh=0.5,
            batch_size_per_image=sampled,
            positive_fraction=0.25,
            bbox_reg_weights=None,
            score_thresh=0,  # these three are unused: suppression is the same for all detectors
            nms_thresh=1,
            detections_per_img=0,
        )

    def features(self, normalised: Tensor) -> Tensor:
        """The map that regions are cut from."""
        raise NotImplementedError

    def propose(self, images: Tensor, features: Tensor) -> Tensor:
        """Regions (n, k, 4). Where an image has fewer than k, the rest have no area."""
        raise NotImplementedError

    def training_regions(
        self, images: Tensor, features: Tensor, targets: Targets
    ) -> tuple[list[Tensor], dict[str, Tensor]]:
        """Each image's regions, and the losses of proposing them."""
        return [boxes[ops.box_area(boxes) > 0] for boxes in self.propose(images, features)], {}

    def losses(self, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        features, targets = self.features(self.normalised(images)), with_background(targets)
        regions, terms = self.training_regions(images, features, targets)
        sizes = [tuple(images.shape[2:])] * len(images)
        _, more = self.head(OrderedDict(finest=features), regions, sizes, targets)
        return terms | more

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        features = self.features(self.normalised(images))
        regions = self.propose(images, features).float()
        preds = [self._name(features[n : n + 1], regions[n]) for n in range(len(images))]
        return torch.stack([boxes for boxes, _ in preds]), torch.stack([s for _, s in preds])

    def _name(self, features: Tensor, regions: Tensor) -> tuple[Tensor, Tensor]:
        """Each class refines each region in its own way, so there is a box for each pair."""
        head = self.head
        cut = head.box_roi_pool({"finest": features}, [regions])
        logits, changes = head.box_predictor(head.box_head(cut))
        boxes = head.box_coder.decode_single(changes.float()[:, 4:], regions)
        scores = logits.float().softmax(1)[:, 1:] * (ops.box_area(regions) > 0)[:, None]
        alone = scores[:, :, None] * torch.eye(scores.shape[1], device=scores.device)
        return boxes.reshape(-1, 4), alone.flatten(0, 1)


class SharedMapDetector(RegionDetector):
    """Regions are cut from one feature map of the whole image."""

    def __init__(
        self,
        num_classes: int,
        in_channels: int,
        spec: DataSpec | None,
        backbone: BackboneFactory,
        neck: NeckFactory,
        hidden: int,
        sampled: int,
    ) -> None:
        super().__init__(num_classes, in_channels, spec, backbone)
        self.neck = neck(self.backbone.channels)
        self.width, self.stride = self.neck.channels[0], self.neck.strides(self.backbone.strides)[0]
        layers = faster_rcnn.TwoMLPHead(self.width * 7**2, hidden)
        self.add_head(Pool(7, self.stride), layers, hidden, sampled)

    def features(self, normalised: Tensor) -> Tensor:
        finest: Tensor = self.neck(self.backbone(normalised))[0]
        return finest
