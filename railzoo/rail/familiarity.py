"""Whether a rail looks as the training camera's did.

A model has shown only on that camera that it can tell dirt from a defect.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from msgspec import structs

from railzoo.rail.card import CameraRange, Look, ModelCard
from railzoo.rail.findings import RailRecord
from railzoo.rail.strips import Strip

JOINTS = ("gap", "joint")  # told by their shape, on any camera
# The factor by which a familiar rail may lie outside what training saw.
SLACK = Look(head_px=1.2, level=1.25, bed=1.5, grain=2.0)
ODD_PERCENT = 1  # of the training frames, at each end, which do not widen the range
ROW_STEP, BED_COLUMNS = 16, 6
HEAD_ONLY = 0.9  # of the frame's width
DOUBTFUL_SHARE = 1 / 3  # of a run's frames
UNFAMILIAR = (
    "Unfamiliar camera: these frames are unlike those that the model was trained on. It cannot "
    "tell dirt from a defect here, so every mark is listed as a defect, and it may miss more. "
    "`railzoo label rail` starts a model for this camera."
)


def look_of(strip: Strip) -> Look:
    """Figures that differ more between cameras than along one run."""
    start, stop = strip.head
    inset, reach = (stop - start) // 8, (stop - start) * 3 // 4
    head = strip.pixels[:, start + inset : stop - inset]
    next_rows = head[1::ROW_STEP] if len(head) > 1 else head
    rows = head[::ROW_STEP][: len(next_rows)]
    columns = strip.pixels[::ROW_STEP].mean(0, np.float32)
    level = 1 + float(columns[start:stop].max())
    middle = (start + stop) // 2
    beside = columns[max(middle - reach, 0) : middle + reach]
    bed = 1 + float(max(beside[:BED_COLUMNS].mean(), beside[-BED_COLUMNS:].mean()))
    return Look(
        head_px=strip.rail.width * strip.extent[0],
        level=level,
        bed=0.0 if strip.rail.width > HEAD_ONLY else bed / level,
        grain=cv2.mean(cv2.absdiff(rows, next_rows))[0] / (1 + cv2.mean(rows)[0]),
    )


def fit_camera(strips: Sequence[Strip]) -> CameraRange:
    """The range of looks that counts as the camera of these training strips."""
    looks = np.array([structs.astuple(look_of(strip)) for strip in strips])
    low, high = np.percentile(looks, [ODD_PERCENT, 100 - ODD_PERCENT], axis=0)
    slack = np.array(structs.astuple(SLACK))
    return CameraRange(*(Look(*ends.round(4).tolist()) for ends in (low / slack, high * slack)))


def is_familiar(strip: Strip, card: ModelCard) -> bool:
    """A card that records no camera is judged by its scale, and by whether it saw a bed."""
    if card.plan.upright_only:
        return True
    if card.camera is None:
        plan = card.plan
        saw_no_bed = plan.rail_width_px > HEAD_ONLY * plan.frame_width_px
        same_scale = math.isclose(strip.zoom[0], plan.scale, rel_tol=0.02)
        return same_scale and saw_no_bed == (strip.rail.width > HEAD_ONLY)
    looks = card.camera.low, look_of(strip), card.camera.high
    return all(
        low <= own <= high for low, own, high in zip(*map(structs.astuple, looks), strict=True)
    )


def dismissed_marks(card: ModelCard) -> list[str]:
    """The classes, such as dirt, that are no defects only by their looks."""
    return [name for name in card.not_defects if name.casefold() not in JOINTS]


def is_other_camera(unfamiliar: int, frames: int) -> bool:
    """Whether so many of a run's frames are unfamiliar that it is more than odd light."""
    return unfamiliar > DOUBTFUL_SHARE * frames


class CameraJudge:
    """A stage that trusts no `dirt` on unfamiliar frames, nor on a run that has many of them."""

    def __init__(self, card: ModelCard) -> None:
        self.marks, self.frames, self.unfamiliar = dismissed_marks(card), 0, 0

    def add(self, record: RailRecord) -> list[RailRecord]:
        self.frames += not record.problem
        self.unfamiliar += record.unfamiliar
        if record.unfamiliar or is_other_camera(self.unfamiliar, self.frames):
            return [structs.replace(record, distrusted=self.marks)]
        return [record]

    def finish(self) -> list[RailRecord]:
        return []
