"""Find the odd one out: a place on a bogie that looks like that place on none of its like."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.core.examination import FrameBox, FrameName
from railzoo.core.parts import NOT_PARTS
from railzoo.rolling.following import Sighting
from railzoo.rolling.judging import JUDGED_VIEWS, Judged

LENGTH_PX, BORDER_PX = 192, 8  # of a portrait
MIN_PEERS = 4
PATCH_PX = 9
SMOOTH_PX = 14  # lens and viewpoint bend a bogie over this distance or more; a fault does not
FLOOR = 0.03  # of the squared difference, which noise alone gives
ODD_FROM = 5.0  # times the usual difference at that place
MAX_ODD_SHARE = 0.2  # a bogie that differs in more of its area is of another build


@dataclass(frozen=True)
class Portrait:
    """One view of a bogie, cut to a standard size and facing the standard way."""

    features: Array  # (rows, columns) local contrast; NaN where the bogie is hidden or out of view
    slots: Array  # for each pixel the slot of the part there, or -1
    to_frame: Array  # (2, 3), from its pixels to the frame's
    frame: FrameName


@dataclass(frozen=True)
class Oddity:
    strength: float
    slot: int
    boxes: list[FrameBox]


def portraits(judged: Judged, classes: Sequence[str]) -> list[Portrait]:
    fronts = [1 + n for n, name in enumerate(classes) if name in NOT_PARTS]
    return [_portrait(judged, sighting, fronts) for sighting in judged.sightings[:JUDGED_VIEWS]]


def _portrait(judged: Judged, sighting: Sighting, fronts: list[int]) -> Portrait:
    view, fit, unit = sighting.view, sighting.fit, judged.pattern.slots.xyxy
    shape = unit[:, 2:].max(0) - unit[:, :2].min(0)
    inner = np.rint(shape * LENGTH_PX / shape[0])
    low, high = fit.slots.xyxy[:, :2].min(0), fit.slots.xyxy[:, 2:].max(0)
    if judged.pattern.mirrored:
        low[0], high[0] = high[0], low[0]
    zoom = (high - low) / inner
    matrix, size = (
        np.column_stack([np.diag(zoom), low - BORDER_PX * zoom]),
        (inner + 2 * BORDER_PX).astype(int),
    )

    def cut(pixels: Array, how: int, outside: float) -> Array:
        return cv2.warpAffine(
            pixels, matrix, size, flags=how | cv2.WARP_INVERSE_MAP, borderValue=outside
        )

    grey = cv2.blur(cv2.cvtColor(view.picture, cv2.COLOR_RGB2GRAY), (1 + 2 * int(zoom[1] / 2),) * 2)
    logs = np.log(cut(grey, cv2.INTER_LINEAR, grey.mean()) + np.float32(8))
    detail = cv2.GaussianBlur(logs, (0, 0), 0.8) - cv2.GaussianBlur(logs, (0, 0), 4)
    features = np.tanh(detail / (2 * np.abs(detail).mean() + 0.01))
    unseen = np.isin(cut(view.class_map, cv2.INTER_NEAREST, 255), [*fronts, 255]).astype(np.uint8)
    features[cv2.dilate(unseen, np.ones((PATCH_PX, PATCH_PX), np.uint8)) > 0] = np.nan
    owners = np.full(view.class_map.shape, -1, np.int16)
    for slot in np.flatnonzero(fit.members >= 0):
        x0, y0, x1, y1 = view.parts.boxes.xyxy[fit.members[slot]].astype(int)
        owners[y0:y1, x0:x1][view.parts.masks[fit.members[slot]] > 0] = slot
    return Portrait(features, cut(owners, cv2.INTER_NEAREST, -1), matrix * view.zoom, view.name)


def oddities(bogies: Sequence[Sequence[Portrait]]) -> list[list[Oddity] | None]:
    """For each of some bogies of one type, its odd places; None if it could not be compared.

    Each place is set against its nearest match on any other bogie, so a second build of bogie
    is no oddity as long as the train has two of it.
    """
    if len(bogies) <= MIN_PEERS:
        return [None] * len(bogies)
    reference = max(
        (views[0] for views in bogies), key=lambda view: np.isfinite(view.features).sum()
    )
    bogies = [[_aligned(view, reference) for view in views] for views in bogies]
    residuals = _residuals(bogies)
    usual = np.ma.median(np.ma.masked_invalid(residuals), 0).filled(np.nan)
    return [
        _odd_places(views, residual / (usual + FLOOR))
        for views, residual in zip(bogies, residuals, strict=True)
    ]


def _residuals(bogies: Sequence[Sequence[Portrait]]) -> Array:
    """The least over a bogie's own views too: a fault shows in all of them, a glint does not."""
    every = [
        (n, np.nan_to_num(v.features), v.features * 0)
        for n, views in enumerate(bogies)
        for v in views
    ]
    least = np.full((len(bogies), *every[0][1].shape), np.nan, np.float32)
    for (one, ours, our_gaps), (other, theirs, their_gaps) in combinations(every, 2):
        if one != other:
            apart = cv2.blur(np.square(ours - theirs), (PATCH_PX, PATCH_PX)) + our_gaps + their_gaps
            for n in (one, other):
                np.fmin(least[n], apart, out=least[n])
    return least


def _aligned(view: Portrait, reference: Portrait) -> Portrait:
    ours, theirs = (
        (127 + 127 * np.nan_to_num(p.features)).astype(np.uint8) for p in (view, reference)
    )
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    finder.setFinestScale(1)
    flow = cv2.GaussianBlur(finder.calc(theirs, ours, None), (0, 0), SMOOTH_PX)  # type: ignore[call-overload]
    places = flow + np.indices(ours.shape, np.float32)[::-1].transpose(1, 2, 0)
    features, slots = (
        cv2.remap(pixels, places, None, how, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
        for pixels, how in ((view.features, cv2.INTER_LINEAR), (view.slots, cv2.INTER_NEAREST))
    )
    return replace(view, features=features, slots=slots)


def _odd_places(views: Sequence[Portrait], ratio: Array) -> list[Oddity] | None:
    slots = views[0].slots
    on_parts = (slots >= 0) & np.isfinite(ratio)
    if not on_parts.any():
        return None
    ratio = np.where(on_parts, ratio, 0)
    if np.mean(ratio[on_parts] > 0.6 * ODD_FROM) > MAX_ODD_SHARE:
        return None
    ratio /= max(1.0, float(np.percentile(ratio[on_parts], 75)))  # a dirty bogie differs all over
    reach = np.ones((PATCH_PX, PATCH_PX), np.uint8)
    count, places = cv2.connectedComponents(
        cv2.dilate((ratio > 0.7 * ODD_FROM).astype(np.uint8), reach)
    )
    found = []
    for place in (places == number for number in range(1, count)):
        if (strength := float(ratio[place].max())) >= ODD_FROM:
            x, y, width, height = cv2.boundingRect(place.astype(np.uint8))
            slot = np.bincount(slots[place & on_parts], ratio[place & on_parts] ** 2).argmax()
            corners = np.array([[x, y, 1], [x + width, y + height, 1]])
            boxes = [
                FrameBox(
                    view.frame,
                    tuple(np.sort(corners @ view.to_frame.T, 0).clip(0).round(1).ravel().tolist()),
                )
                for view in views
            ]
            found.append(Oddity(strength, int(slot), boxes))
    return found
