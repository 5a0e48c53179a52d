"""The R-CNN family: regions are proposed, then each is named and its box refined.

The layers and losses are torchvision's. Its own models resize their input and return lists of
varying length, so they are put together here with fixed shapes, which export.
"""

from collections import OrderedDict
from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torchvision import ops
from torchvision.models.detection import faster_rcnn, mask_rcnn, roi_heads, rpn

from railzoo.core.card import DataSpec
from railzoo.data.frames import Targets
from railzoo.models.adapters import anchor_generator, as_image_list, with_background
from railzoo.models.backbones import Backbone
from railzoo.models.blocks import RailNormalise
from railzoo.models.detector import SelfScoredDetector
from railzoo.models.necks import Neck

SAME_REGION_IOU = 0.7
CANDIDATES_PER_REGION = 8  # that are ranked before the overlapping ones are dropped


class _Pool(ops.MultiScaleRoIAlign):
    """Cuts regions out of one map, whose stride is known."""

    def __init__(self, side: int, stride: int) -> None:
        super().__init__(["finest"], side, 2)
        self.stride = stride

    def forward(self, maps: dict[str, Tensor], boxes: list[Tensor], *_: object) -> Tensor:
        with torch.autocast(boxes[0].device.type, enabled=False):
            plain = maps["finest"].float().contiguous()
            cut: Tensor = ops.roi_align(plain, boxes, self.output_size, 1 / self.stride, 2, True)
        return cut


class RegionDetector(SelfScoredDetector):
    """What the family shares. A subclass gives `features` and `propose`."""

    def __init__(self, spec: DataSpec, backbone: Callable[[int], Backbone]) -> None:
        super().__init__()
        self.normalise = RailNormalise(spec.plan.columns_alike)
        self.backbone = backbone(self.normalise.channels)

    def add_head(
        self, spec: DataSpec, pool: _Pool, layers: nn.Module, width: int, sampled: int
    ) -> None:
        self.head = roi_heads.RoIHeads(
            pool,
            layers,
            faster_rcnn.FastRCNNPredictor(width, 1 + len(spec.classes)),
            fg_iou_thresh=0.5,
            bg_iou_thresh=0.5,
            batch_size_per_image=sampled,
            positive_fraction=0.25,
            bbox_reg_weights=None,
            score_thresh=0,  # these three are unused: suppression is the same for all detectors
            nms_thresh=1,
            detections_per_img=0,
        )

    def load_pretrained(self) -> str | None:
        return self.backbone.load_pretrained()

    def features(self, pictures: Tensor) -> Tensor:
        """The map that regions are cut from."""
        raise NotImplementedError

    def propose(self, tiles: Tensor, features: Tensor) -> Tensor:
        """Regions (n, k, 4). Where a tile has fewer than k, the rest have no area."""
        raise NotImplementedError

    def training_regions(
        self, tiles: Tensor, features: Tensor, targets: Targets
    ) -> tuple[list[Tensor], dict[str, Tensor]]:
        """Each tile's regions, and the losses of proposing them."""
        return [boxes[ops.box_area(boxes) > 0] for boxes in self.propose(tiles, features)], {}

    def losses(self, tiles: Tensor, targets: Targets) -> dict[str, Tensor]:
        features, targets = self.features(self.normalise(tiles)), with_background(targets)
        regions, terms = self.training_regions(tiles, features, targets)
        sizes = [tuple(tiles.shape[2:])] * len(tiles)
        _, more = self.head(OrderedDict(finest=features), regions, sizes, targets)
        return terms | more

    def forward(self, tiles: Tensor) -> tuple[Tensor, Tensor]:
        features = self.features(self.normalise(tiles))
        regions = self.propose(tiles, features)
        found = [self._name(features[n : n + 1], regions[n]) for n in range(len(tiles))]
        return torch.stack([boxes for boxes, _ in found]), torch.stack([s for _, s in found])

    def _name(self, features: Tensor, regions: Tensor) -> tuple[Tensor, Tensor]:
        """Each class refines each region in its own way, so there is a box for each pair."""
        head = self.head
        cut = head.box_roi_pool({"finest": features}, [regions])
        logits, changes = head.box_predictor(head.box_head(cut))
        boxes = head.box_coder.decode_single(changes.float()[:, 4:], regions)
        scores = logits.float().softmax(1)[:, 1:] * (ops.box_area(regions) > 0)[:, None]
        alone = scores[:, :, None] * torch.eye(scores.shape[1], device=scores.device)
        return boxes.reshape(-1, 4), alone.flatten(0, 1)


class _Searched(RegionDetector):
    no_export = "its regions come from selective search, which is not part of the network"
    regions: int

    def propose(self, tiles: Tensor, features: Tensor) -> Tensor:
        found = [selective_search(tile[0].cpu().numpy(), self.regions) for tile in tiles]
        return torch.from_numpy(np.stack(found)).to(tiles.device)


def selective_search(grey: np.ndarray, count: int) -> np.ndarray:
    """`count` boxes, spread evenly over the sizes of those found, or padded with empty ones."""
    search = cv2.ximgproc.segmentation.createSelectiveSearchSegmentation()
    stretched = cv2.normalize(np.sqrt(grey, dtype=np.float32), grey.copy(), 0, 255, 32, cv2.CV_8U)
    search.setBaseImage(cv2.cvtColor(stretched, cv2.COLOR_GRAY2BGR))
    search.switchToSingleStrategy(40, 0.6)
    found = np.unique(search.process(), axis=0)  # sorted, since OpenCV ranks them at random
    found = found[np.argsort(found[:, 2] * found[:, 3], kind="stable")]
    found = found[np.linspace(0, len(found) - 1, min(count, len(found))).astype(int)]
    boxes = np.zeros((count, 4), np.float32)
    boxes[: len(found)] = np.hstack([found[:, :2], found[:, :2] + found[:, 2:]])
    return boxes


class RCNN(_Searched):
    """Runs the backbone on each region of a selective search, warped to a square.

    Args:
        side: Of that square, in pixels.
        regions: Kept for each tile.
        sampled: Of those, trained on.
    """

    def __init__(
        self,
        spec: DataSpec,
        backbone: Callable[[int], Backbone],
        side: int = 64,
        regions: int = 300,
        sampled: int = 24,
    ) -> None:
        super().__init__(spec, backbone)
        self.regions = regions
        cells = (-(-side // self.backbone.strides[-1])) ** 2
        width = self.backbone.channels[-1] * cells
        self.add_head(spec, _Pool(side, 1), _Coarsest(self.backbone), width, sampled)

    def features(self, pictures: Tensor) -> Tensor:
        return pictures


class _Coarsest(nn.Module):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.run = backbone.forward  # not a child, or its weights would be stored twice

    def forward(self, pictures: Tensor) -> Tensor:
        return self.run(pictures.contiguous(memory_format=torch.channels_last))[-1].flatten(1)


class _Shared(RegionDetector):
    """Regions are cut from one feature map of the whole tile."""

    def __init__(
        self,
        spec: DataSpec,
        backbone: Callable[[int], Backbone],
        neck: Callable[[Sequence[int]], Neck],
        hidden: int,
        sampled: int,
    ) -> None:
        super().__init__(spec, backbone)
        self.neck = neck(self.backbone.channels)
        self.width, self.stride = self.neck.channels[0], self.neck.strides(self.backbone.strides)[0]
        layers = faster_rcnn.TwoMLPHead(self.width * 7**2, hidden)
        self.add_head(spec, _Pool(7, self.stride), layers, hidden, sampled)

    def features(self, pictures: Tensor) -> Tensor:
        finest: Tensor = self.neck(self.backbone(pictures))[0]
        return finest


class FastRCNN(_Shared, _Searched):
    """Cuts the regions of a selective search out of one feature map.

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
        regions: int = 600,
        sampled: int = 64,
    ) -> None:
        super().__init__(spec, backbone, neck, hidden, sampled)
        self.regions = regions


class FasterRCNN(_Shared):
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
        head.mask_roi_pool = _Pool(14, self.stride)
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
