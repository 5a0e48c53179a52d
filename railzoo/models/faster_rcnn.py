"""Faster R-CNN and Mask R-CNN, whose regions a network proposes."""

import torch
from torch import Tensor
from torchvision import ops
from torchvision.models.detection import mask_rcnn, rpn

from railzoo.core.card import DataSpec
from railzoo.models.adapters import anchor_generator, as_image_list
from railzoo.models.detector import BackboneFactory, NeckFactory
from railzoo.models.network import Targets, mark_class_rows, weight_dtype
from railzoo.models.roi import Pool, SharedMapDetector

SAME_REGION_IOU = 0.7
CANDIDATES_PER_REGION = 8  # that are ranked before the overlapping ones are dropped


class _Float32Head(rpn.RPNHead):
    """Takes and gives float32 whatever its weights are, since boxes need the precision."""

    def forward(self, x: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        logits, changes = super().forward([features.to(weight_dtype(self)) for features in x])
        return [each.float() for each in logits], [each.float() for each in changes]


class FasterRCNN(SharedMapDetector):
    """A network proposes the regions, from anchors fitted to the training boxes.

    Args:
        hidden: Width of the two dense layers.
        regions: Kept for each image.
        sampled: Of those, trained on.
    """

    def __init__(
        self,
        num_classes: int,
        in_channels: int = 1,
        spec: DataSpec | None = None,
        *,
        backbone: BackboneFactory,
        neck: NeckFactory,
        hidden: int = 1024,
        regions: int = 100,
        sampled: int = 32,
    ) -> None:
        super().__init__(num_classes, in_channels, spec, backbone, neck, hidden, sampled)
        self.regions = regions
        anchors = anchor_generator(self.spec, levels=1, sizes_per_level=4)
        self.proposer = rpn.RegionProposalNetwork(
            anchors,
            _Float32Head(self.width, anchors.num_anchors_per_location()[0]),
            fg_iou_thresh=0.7,
            bg_iou_thresh=0.3,
            batch_size_per_image=128,
            positive_fraction=0.5,
            pre_nms_top_n={"training": CANDIDATES_PER_REGION * regions},
            post_nms_top_n={"training": regions},
            nms_thresh=SAME_REGION_IOU,
        )

    def training_regions(
        self, images: Tensor, features: Tensor, targets: Targets
    ) -> tuple[list[Tensor], dict[str, Tensor]]:
        image_list = as_image_list(images, features, self.stride)
        regions, terms = self.proposer(image_list, {"finest": features.float()}, targets)
        return [boxes.float() for boxes in regions], terms

    def propose(self, images: Tensor, features: Tensor) -> Tensor:
        image_list = as_image_list(images, features, self.stride)
        anchors = self.proposer.anchor_generator(image_list, [features.float()])[0]
        logits, changes = rpn.concat_box_prediction_layers(*self.proposer.head([features]))
        logits, changes = logits.view(len(images), -1), changes.view(len(images), -1, 4)
        return torch.stack(
            [self._best(logits[n], changes[n], anchors, images) for n in range(len(images))]
        )

    def _best(self, logits: Tensor, changes: Tensor, anchors: Tensor, images: Tensor) -> Tensor:
        """Suppression in one step, so that the shapes are fixed: any better box beats a box."""
        logits, ranked = logits.topk(min(len(logits), CANDIDATES_PER_REGION * self.regions))
        boxes = self.proposer.box_coder.decode_single(changes[ranked], anchors[ranked])
        boxes = boxes.clamp(min=0).minimum(boxes.new_tensor([images.shape[3], images.shape[2]] * 2))
        beaten = (ops.box_iou(boxes, boxes) > SAME_REGION_IOU).float().triu(1).amax(0)
        kept: Tensor = boxes[(logits - 100 * beaten).topk(min(len(logits), self.regions))[1]]
        return kept


class MaskRCNN(FasterRCNN):
    """Faster R-CNN with a mask branch, trained on filled boxes. Only its boxes are used.

    Args:
        hidden: Width of the two dense layers.
        regions: Kept for each image.
        sampled: Of those, trained on.
    """

    def __init__(
        self,
        num_classes: int,
        in_channels: int = 1,
        spec: DataSpec | None = None,
        *,
        backbone: BackboneFactory,
        neck: NeckFactory,
        hidden: int = 1024,
        regions: int = 100,
        sampled: int = 32,
    ) -> None:
        super().__init__(
            num_classes,
            in_channels,
            spec,
            backbone=backbone,
            neck=neck,
            hidden=hidden,
            regions=regions,
            sampled=sampled,
        )
        width, head = self.width, self.head
        head.mask_roi_pool = Pool(14, self.stride)
        head.mask_head = mask_rcnn.MaskRCNNHeads(width, [width] * 4, dilation=1)
        head.mask_predictor = mask_rcnn.MaskRCNNPredictor(width, width, 1 + num_classes)
        mark_class_rows(head.mask_predictor.mask_fcn_logits, leading=1)

    def losses(self, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        rows, columns = (torch.arange(n, device=images.device) + 0.5 for n in images.shape[2:])
        filled = []
        for target in targets:
            x0, y0, x1, y1 = target["boxes"].T[..., None]
            across, along = (x0 <= columns) & (columns < x1), (y0 <= rows) & (rows < y1)
            filled.append(target | {"masks": (along[:, :, None] & across[:, None]).byte()})
        return super().losses(images, filled)
