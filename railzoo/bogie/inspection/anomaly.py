"""Find the odd one out: a part that looks like that part on none of the train's like bogies.

Each place is set against its nearest match on any other bogie, so a second build of bogie is no
oddity as long as the train has two of it. What is compared is the direction of edges, which dirt,
paint and light change less than they change brightness.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy import ma

from railzoo.bogie.findings import FrameBox
from railzoo.bogie.inspection.alignment import AlignedCrop
from railzoo.core.detections import Array

MIN_PEERS = 4
CELL_PX, MIN_CELLS = 3, 12  # smaller parts are not compared
MAX_OFF_CENTRE, OWN_VIEWS = 0.3, 2
FLOOR = 0.015  # of the squared difference, which noise alone gives
ODD_SHARE = 0.07  # of a part must be odd: less is a glint or a stencil
ODD_FROM = 2.5  # times the usual difference of that part; more with few peers
AS_ODD = 0.7
OTHER_BUILD = 3.0  # a bogie that differs this many times more than usual all over has no like


@dataclass(frozen=True)
class Anomaly:
    score: float  # 0.5 at the limit
    slot: int
    boxes: list[FrameBox]


def anomalies(bogies: Sequence[Sequence[AlignedCrop]]) -> list[list[Anomaly] | None]:
    """For each of some bogies of one type, its odd parts; None if it could not be compared."""
    if len(bogies) <= MIN_PEERS:
        return [None] * len(bogies)
    reference = min(
        (views[0] for views in bogies), key=lambda view: view.off_centre.clip(0, 1).mean()
    )
    bogies = [[view.warp_to(reference) for view in views] for views in bogies]
    owners = _cells(np.array([views[0].slots for views in bogies]))
    regions = {
        n: own
        for n in np.unique(owners)[1:].tolist()
        if (own := (owners == n).mean(0) > 0.6).sum() >= MIN_CELLS
    }
    if not regions:
        return [None] * len(bogies)

    residuals = _residuals(bogies)
    ratios = residuals / (ma.median(residuals, 0) + FLOOR)
    overall = ma.median(ratios[:, np.any(list(regions.values()), 0)], 1)
    ratios = ratios / ma.maximum(overall, 1)[:, None, None]  # a dirty bogie differs all over
    strengths = ma.masked_invalid(
        [[_top(ratio[own]) for own in regions.values()] for ratio in ratios]
    )
    limit = ODD_FROM * (1 + 1.5 / (len(bogies) - 1))
    strengths = (strengths / ma.maximum(ma.median(strengths, 0), 1)).filled(0)
    # A vehicle's two bogies are of one build, so what is as odd on the next bogie is no fault.
    beside = np.pad(strengths, ((1, 1), (0, 0)))
    strengths = strengths * (np.maximum(beside[:-2], beside[2:]) < AS_ODD * strengths)
    return [
        [
            Anomaly(
                float(strength / (strength + limit)),
                slot,
                _boxes(views, ratio.filled(0), regions[slot]),
            )
            for slot, strength in zip(regions, own, strict=True)
            if strength > limit / 2
        ]
        if apart < OTHER_BUILD
        else None
        for views, ratio, own, apart in zip(
            bogies, ratios, strengths, overall.filled(np.inf), strict=True
        )
    ]


def _cells(pixels: Array) -> Array:
    return pixels[..., ::CELL_PX, ::CELL_PX]


def _features(view: AlignedCrop) -> Array:
    across, down = (cv2.Sobel(view.contrast, -1, n, 1 - n, scale=1 / 8) for n in (1, 0))
    xx, yy, xy, level = (
        _cells(cv2.GaussianBlur(values, (0, 0), 2))
        for values in (across**2, down**2, across * down, view.contrast)
    )
    strength = xx + yy + 0.01
    return np.stack([(xx - yy) / strength, 2 * xy / strength, level / 2], 2)


def _residuals(bogies: Sequence[Sequence[AlignedCrop]]) -> ma.MaskedArray:
    """The lesser of a place's two most central views: a fault shows in both, a glint does not."""
    owners = np.repeat(np.arange(len(bogies)), list(map(len, bogies)))
    views = [view for own in bogies for view in own]
    features = np.stack([_features(view) for view in views], 2)  # (rows, columns, views, 3)
    off_centre = np.stack([_cells(view.off_centre) for view in views], 2)
    unseen = np.where(off_centre > MAX_OFF_CENTRE, np.float32(np.inf), np.float32(0))
    nearest = np.empty_like(off_centre)
    for n, owner in enumerate(owners):
        change = features - features[:, :, n, None]
        apart = cv2.blur(np.einsum("ijkl,ijkl->ijk", change, change), (3, 3)) + unseen
        nearest[..., n] = apart[..., owners != owner].min(2) + unseen[..., n]
    central = [off_centre[..., owners == n].argsort(2)[..., :OWN_VIEWS] for n in range(len(bogies))]
    return ma.masked_invalid(
        [
            np.take_along_axis(nearest[..., owners == n], own, 2).min(2)
            for n, own in enumerate(central)
        ]
    )


def _top(ratios: ma.MaskedArray) -> float:
    seen = ratios.compressed()
    return float(np.quantile(seen, 1 - ODD_SHARE)) if len(seen) >= MIN_CELLS else np.nan


def _boxes(views: Sequence[AlignedCrop], ratio: Array, region: Array) -> list[FrameBox]:
    """Around the oddest place of a part."""
    peak = np.unravel_index((ratio * region).argmax(), ratio.shape)
    odd = cv2.dilate((ratio > 0.3 * ratio[peak]).astype(np.uint8), np.ones((3, 3), np.uint8))
    _, places = cv2.connectedComponents(odd)
    box = CELL_PX * np.array(cv2.boundingRect((places == places[peak]).astype(np.uint8)))
    return [view.frame_box(*box) for view in views]
