"""A baseline with no network: a rail looks the same all along, so what is darker is a mark."""

import cv2
import numpy as np
import torch
from scipy.ndimage import median_filter
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot
from torchvision.ops import box_iou

from railzoo.core.card import DataSpec
from railzoo.core.detections import Array
from railzoo.models.detector import SelfScoredDetector
from railzoo.models.network import Targets, with_channels

BLUR = 0.007  # of the strip's width
FLOOR_GREY, LEAST_SPREAD = 12, 0.03  # keep dark and clipped columns from amplifying noise
WINDOW_ROWS = 21  # of the running median, evenly spread over one and a half widths
DARKER_BY = 3  # spreads
MAX_PATCHES, MATCH_IOU = 32, 0.2


def dark_patches(grey: Array) -> tuple[Array, Array]:
    """`xyxy` boxes of the dark patches on an upright strip, with each one's summed excess darkness.

    Darkness is log grey below its column's running median, over that column's robust spread.
    """
    width = grey.shape[1]
    log_grey = np.log(cv2.GaussianBlur(grey.astype(np.float32), (0, 0), BLUR * width) + FLOOR_GREY)
    step = max(1, round(1.5 * width / WINDOW_ROWS))
    residual = cv2.resize(median_filter(log_grey[::step], (WINDOW_ROWS, 1)), grey.shape[::-1])
    residual = residual - log_grey
    excess = residual / (1.4826 * np.median(np.abs(residual), axis=0) + LEAST_SPREAD) - DARKER_BY
    count, owners, stats, _ = cv2.connectedComponentsWithStats((excess > 0).astype(np.uint8))
    corners, sizes = stats[1:, :2], stats[1:, 2:4]
    masses = np.bincount(owners.ravel(), excess.ravel(), count)[1:]
    return np.hstack([corners, corners + sizes]), masses


class ColumnFilter(SelfScoredDetector):
    """`dark_patches` as a detector. Training only turns a patch's darkness into class scores."""

    no_export = "its connected components are no ONNX operator"

    def __init__(
        self, num_classes: int, in_channels: int = 1, spec: DataSpec | None = None
    ) -> None:
        super().__init__(num_classes, in_channels, spec)
        self.calibration = nn.Linear(1, num_classes)
        nn.init.ones_(self.calibration.weight)
        nn.init.constant_(self.calibration.bias, -4)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        boxes, logits, is_patch = self._patches(images)
        return boxes, logits.sigmoid() * is_patch[..., None]

    def losses(self, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        boxes, logits, is_patch = self._patches(images)
        wanted = torch.zeros_like(logits)
        for index, target in enumerate(targets):
            matches = box_iou(boxes[index], target["boxes"]) > MATCH_IOU
            classes = one_hot(target["labels"], self.num_classes).bool()
            wanted[index] = (matches[..., None] & classes).any(1)
        each = binary_cross_entropy_with_logits(logits, wanted, reduction="none")
        return {"class": each[is_patch].sum() / len(images)}

    def _patches(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each image's darkest patches: boxes (n, k, 4), logits, and which rows are no padding."""
        greys = 255 * with_channels(self.prepared(images), 1)[:, 0].cpu().numpy()
        rows = np.zeros((len(greys), MAX_PATCHES, 5), np.float32)
        for own, grey in zip(rows, greys, strict=True):
            xyxy, masses = dark_patches(grey)
            darkest = np.argsort(-masses)[:MAX_PATCHES]
            own[: len(darkest)] = np.column_stack([xyxy, masses])[darkest]
        patches = torch.from_numpy(rows).to(images.device)
        log_masses = patches[..., 4:].log1p().to(self.calibration.weight.dtype)
        return patches[..., :4], self.calibration(log_masses).float(), patches[..., 4] > 0
