"""Views of bogies, cut to one size and bent onto each other, so that they can be compared."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from railzoo.bogie.findings import FrameBox, FrameName
from railzoo.bogie.inspection.judging import JUDGED_VIEWS, Judged
from railzoo.bogie.inspection.tracking import Observation
from railzoo.core.detections import Array
from railzoo.core.masks import OBSTRUCTION, window_of

LENGTH_PX, BORDER_PX = 192, 8
SMOOTH_PX = 14  # lens and viewpoint bend a bogie over this distance or more; a fault does not


@dataclass(frozen=True)
class AlignedCrop:
    contrast: Array  # local, from -1 to 1
    off_centre: Array  # in picture widths; infinite where the bogie is hidden or out of view
    slots: Array  # for each pixel the slot of the part there, or -1
    to_frame: Array  # (2, 3), from its pixels to the frame's
    frame: FrameName

    def frame_box(self, x: int, y: int, width: int, height: int) -> FrameBox:
        corners = np.array([[x, y, 1], [x + width, y + height, 1]]) @ self.to_frame.T
        return FrameBox(self.frame, tuple(corners.clip(0).round(1).ravel().tolist()))

    def warp_to(self, reference: "AlignedCrop") -> "AlignedCrop":
        ours, theirs = ((127 + 127 * each.contrast).astype(np.uint8) for each in (self, reference))
        finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        finder.setFinestScale(1)
        flow = finder.calc(theirs, ours, None)  # type: ignore[call-overload]
        coarse = cv2.GaussianBlur(cv2.pyrDown(cv2.pyrDown(flow)), (0, 0), SMOOTH_PX / 4)
        grid = np.indices(ours.shape, np.float32)[::-1].transpose(1, 2, 0)
        places = cv2.resize(coarse, ours.shape[::-1]) + grid

        def bent(pixels: Array, how: int = cv2.INTER_NEAREST) -> Array:
            return cv2.remap(pixels, places, None, how, borderMode=cv2.BORDER_REPLICATE)

        contrast = bent(self.contrast, cv2.INTER_LINEAR)
        return replace(
            self, contrast=contrast, off_centre=bent(self.off_centre), slots=bent(self.slots)
        )


def aligned_crops(judged: Judged, classes: Sequence[str]) -> list[AlignedCrop]:
    """A bogie's most central views, each cut to its pattern at one size."""
    covers = [1 + n for n, name in enumerate(classes) if name == OBSTRUCTION]
    unit = judged.pattern.slots.xyxy
    shape = unit[:, 2:].max(0) - unit[:, :2].min(0)
    inner = np.maximum(np.rint(shape * LENGTH_PX / shape.max()), 24)
    return [_crop(observation, inner, covers) for observation in judged.observations[:JUDGED_VIEWS]]


def _crop(observation: Observation, inner: Array, covers: list[int]) -> AlignedCrop:
    view, fit = observation.view, observation.fit
    low, high = fit.slots.xyxy[:, :2].min(0), fit.slots.xyxy[:, 2:].max(0)
    zoom, size = (high - low) / inner, (inner + 2 * BORDER_PX).astype(int)
    matrix = np.column_stack([np.diag(zoom), low - BORDER_PX * zoom])

    def cut(pixels: Array, how: int, outside: float) -> Array:
        return cv2.warpAffine(
            pixels, matrix, size.tolist(), flags=how | cv2.WARP_INVERSE_MAP, borderValue=outside
        )

    grey = cv2.blur(cv2.cvtColor(view.image, cv2.COLOR_RGB2GRAY), (1 + 2 * int(zoom[1] / 2),) * 2)
    logs = np.log(cut(grey, cv2.INTER_LINEAR, cv2.mean(grey)[0]) + np.float32(8))
    detail = cv2.GaussianBlur(logs, (0, 0), 0.8) - cv2.GaussianBlur(logs, (0, 0), 4)
    unseen = np.isin(cut(view.class_map, cv2.INTER_NEAREST, 255), [*covers, 255]).astype(np.uint8)
    across = np.abs((matrix[0, 2] + zoom[0] * np.arange(size[0])) / view.size[0] - 0.5)
    unseen |= view.panned
    off_centre = np.where(cv2.dilate(unseen, np.ones((13, 13), np.uint8)), np.inf, across)
    owners = np.full(view.class_map.shape, -1, np.int16)
    for slot, part in enumerate(fit.members):
        if part >= 0:
            owners[window_of(view.parts.boxes.xyxy[part])][view.parts.masks[part] > 0] = slot
    return AlignedCrop(
        np.tanh(detail / (2 * np.abs(detail).mean() + 0.01)),
        off_centre.astype(np.float32),
        cut(owners, cv2.INTER_NEAREST, -1),
        matrix * view.zoom,
        view.name,
    )
