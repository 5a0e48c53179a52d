"""What the segmentation and the classification task share."""

from typing import Any

import cv2

from railzoo.bogie.card import PartCard
from railzoo.core.card import PartSpec, Shape
from railzoo.core.detections import Array, Detections
from railzoo.core.errors import InputError
from railzoo.core.masks import PICTURE_WIDTH, Parts
from railzoo.data.mask_dataset import MaskDataset
from railzoo.metrics import MaskIoU
from railzoo.metrics.detection import as_pred, as_target
from railzoo.models.network import Network
from railzoo.tasks.base import Task


class PartTask(Task):
    """On railzoo's data sets both are scored from the image to the named parts, as boxes too.

    A subclass gives `network_type` and `segment`.

    Attributes:
        pixels: The `MaskIoU` of the predicted class maps.
    """

    background = 1
    network_type: type[Network]  # of railzoo's own; any other module is taken as it is

    def __init__(self, settings: dict[str, Any]) -> None:
        network = settings["network"]
        if isinstance(network, Network) and not isinstance(network, self.network_type):
            raise InputError(
                f"{type(self).__name__} needs a {self.network_type.__name__}, which "
                f"{type(network).__name__} is not. Choose another task, or another network."
            )
        self.min_confidence = settings["min_confidence"]
        if not 0 <= (self.min_confidence or 0) <= 1:
            raise InputError(f"--model.min_confidence runs from 0 to 1, not {self.min_confidence}.")
        self._counts: Array | None = None
        super().__init__(settings)

    def segment(self, frames: MaskDataset, index: int) -> tuple[Array, Parts]:
        """An image's predicted class map and parts, at the network's scale."""
        raise NotImplementedError

    @property
    def spec(self) -> PartSpec:
        spec: PartSpec = self.card.spec
        return spec

    def plain_spec(self, classes: list[str], size: tuple[int, int] | None) -> PartSpec:
        width = min(max(size[0], 32), 4096) if size else PICTURE_WIDTH
        return PartSpec(classes, width, [Shape()] * len(classes), [])

    def build(self, spec: PartSpec) -> Any:
        return self.make_network(1 + len(spec.classes), 3)

    def new_card(self, spec: PartSpec, training: dict[str, Any]) -> PartCard:
        return PartCard(task=self.kind, spec=spec, threshold=0.5, training=training)

    def set_card(self, card: PartCard) -> None:
        if self.min_confidence is not None:
            card.min_confidence = self.min_confidence
        super().set_card(card)
        self.pixels = MaskIoU(card.classes).to(self.device)

    def score_boxes(self, preds: Detections, frames: MaskDataset, index: int) -> None:
        """Add boxes at the network's scale to `metrics`, in their image's own pixels."""
        count = len(self.card.classes)
        defect = count if len(self.scored_classes) > count else None
        preds = preds.with_boxes(preds.xyxy * frames.samples[index].size[0] / frames.width)
        target = as_target(*frames.boxes(index, defect)) | {"index": index}
        self.metrics.update([as_pred(preds)], [target])

    def gather_pixels(self) -> dict[str, float]:
        self.pixels.update([], [])  # a rank with no image must still have counts to gather
        self._counts = self.pixels.gathered()
        return self.pixels.figures(self._counts)

    def gather(self) -> dict[str, float]:
        self.evaluation = self.metrics.evaluation() if self.scores_frames else None
        self._counts = None
        return {}

    def intervals(self) -> dict[str, tuple[float, float]]:
        pixels = {} if self._counts is None else self.pixels.intervals(self._counts)
        return pixels | super().intervals()


def full_size(class_map: Array, frames: MaskDataset, index: int) -> Array:
    """A class map at the network's scale, in its image's own pixels."""
    size = frames.samples[index].size
    return cv2.resize(class_map, size, interpolation=cv2.INTER_NEAREST_EXACT)
