"""Faster R-CNN and Mask R-CNN, whose regions a network proposes."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torchvision import ops
from torchvision.models.detection import mask_rcnn, rpn

from railzoo.core.card import DataSpec
from railzoo.data.frames import Targets
from railzoo.models.adapters import anchor_generator, as_image_list
from railzoo.models.backbones import Backbone
from railzoo.models.necks import Neck
from railzoo.models.roi import Pool, SharedMapDetector

SAME_REGION_IOU = 0.7
CANDIDATES_PER_REGION = 8  # that are ranked before the overlapping ones are dropped


class FasterRCNN(SharedMapDetector):
    """A network proposes the regions, from anchors fitted to the training boxes.

    Args:
        hidden: Width of the two dense layers.
        regions: Kept for each tile.
        sampled: Of those, trained on.
    """

    def __init__(
        self,
        spec: DataSpec,
        backbone: Callable[[int], Backbone],
        neck: Callable[[Sequence[int]], Neck],
        hidden: int = 1024,
        regions: int = 100,
        sampled: int = 32,
    ) -> None:
        super().__init__(spec, backbone, neck, hidden, sampled)
        self.regions = regions
        anchors = anchor_generator(spec, levels=1, sizes_per_level=4)
        self.proposer = rpn.RegionProposalNetwork(
            anchors,
            rpn.RPNHead(self.width, anchors.num_anchors_per_location()[0]),
            fg_iou_thresh=0.7,
            bg_iou_thresh=0.3,
            batch_size_per_image=128,
            positive_fraction=0.5,
            pre_nms_top_n={"training": CANDIDATES_PER_REGION * regions},
            post_nms_top_n={"training": regions},
            nms_thresh=SAME_REGION_IOU,
        )

    def training_regions(
        self, tiles: Tensor, features: Tensor, targets: Targets
    ) -> tuple[list[Tensor], dict[str, Tensor]]:
        images = as_image_list(tiles, features, self.stride)
        regions, terms = self.proposer(images, {"finest": features}, targets)
        return [boxes.float() for boxes in regions], terms

    def propose(self, tiles: Tensor, features: Tensor) -> Tensor:
        images = as_image_list(tiles, features, self.stride)
        anchors = self.proposer.anchor_generator(images, [features])[0]
        logits, changes = rpn.concat_box_prediction_layers(*self.proposer.head([features]))
        logits, changes = logits.view(len(tiles), -1), changes.view(len(tiles), -1, 4)
        return torch.stack(
            [self._best(logits[n], changes[n], anchors, tiles) for n in range(len(tiles))]
        )

    def _best(self, logits: Tensor, changes: Tensor, anchors: Tensor, tiles: Tensor) -> Tensor:
        """Suppression in one step, so that the shapes are fixed: any better box beats a box."""
        logits, ranked = logits.topk(min(len(logits), CANDIDATES_PER_REGION * self.regions))
        boxes = self.proposer.box_coder.decode_single(changes[ranked], anchors[ranked])
        boxes = boxes.clamp(min=0).minimum(boxes.new_tensor([tiles.shape[3], tiles.shape[2]] * 2))
        beaten = (ops.box_iou(boxes, boxes) > SAME_REGION_IOU).float().triu(1).amax(0)
        kept: Tensor = boxes[(logits - 100 * beaten).topk(min(len(logits), self.regions))[1]]
        return kept


class MaskRCNN(FasterRCNN):
    """Faster R-CNN with a mask branch, trained on filled boxes. Only its boxes are used.

    Args:
        hidden: Width of the two dense layers.
        regions: Kept for each tile.
        sampled: Of those, trained on.
    """

    def __init__(
        self,
        spec: DataSpec,
        backbone: Callable[[int], Backbone],
        neck: Callable[[Sequence[int]], Neck],
        hidden: int = 1024,
        regions: int = 100,
        sampled: int = 32,
    ) -> None:
        super().__init__(spec, backbone, neck, hidden, regions, sampled)
        width, head = self.width, self.head
        head.mask_roi_pool = Pool(14, self.stride)
        head.mask_head = mask_rcnn.MaskRCNNHeads(width, [width] * 4, dilation=1)
        head.mask_predictor = mask_rcnn.MaskRCNNPredictor(width, width, 1 + len(spec.classes))

    def losses(self, tiles: Tensor, targets: Targets) -> dict[str, Tensor]:
        rows, columns = (torch.arange(n, device=tiles.device) + 0.5 for n in tiles.shape[2:])
        filled = []
        for target in targets:
            x0, y0, x1, y1 = target["boxes"].T[..., None]
            across, along = (x0 <= columns) & (columns < x1), (y0 <= rows) & (rows < y1)
            filled.append(target | {"masks": (along[:, :, None] & across[:, None]).byte()})
        return super().losses(tiles, filled)
