"""Lay one picture of a bogie over another: by a shift, and then by a gentle bend."""

from dataclasses import dataclass

import cv2
import numpy as np

from railzoo.core.detections import Array

REACH_PX = 28, 14  # across and down, from where the bogie is expected
MIN_SHOWN = 0.3  # of a bogie's width: with less in the picture, it is where it is expected
SMOOTH_PX = 18  # lens and viewpoint bend a bogie over this distance or more; a fault does not
CLEARLY_BETTER = 1.1  # for a bogie to be taken as facing the other way


def edges(image: Array) -> Array:
    """Local contrast of an RGB picture, from -1 to 1: much the same in sun and shade."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    logs = np.log(grey + np.float32(12))
    detail = cv2.GaussianBlur(logs, (0, 0), 1.2) - cv2.GaussianBlur(logs, (0, 0), 6)
    detail[cv2.erode(grey, np.ones((13, 13), np.uint8)) == 0] = 0  # where the picture ends
    return np.asarray(np.tanh(detail / (2 * np.abs(detail).mean() + 0.01)))


@dataclass(frozen=True)
class Placement:
    """Where a reference picture lies in a larger one."""

    left: int
    top: int
    flipped: bool
    likeness: float = 0


def place(reference: Array, target: Array, expected: Placement) -> Placement:
    """The best shift near the `expected` one. Both pictures are `edges`."""
    (height, width), (across, down) = reference.shape, REACH_PX
    shown = min(expected.left + width, target.shape[1]) - max(expected.left, 0)
    if shown < MIN_SHOWN * width:
        return expected
    left, top = expected.left - across, expected.top - down
    around = cut(target, left, top, width + 2 * across, height + 2 * down)
    scores = cv2.matchTemplate(around, _facing(reference, expected), cv2.TM_CCORR_NORMED)
    _, likeness, _, (x, y) = cv2.minMaxLoc(scores)
    return Placement(left + x, top + y, expected.flipped, likeness)


def place_either_way(reference: Array, target: Array, left: int, top: int) -> Placement:
    same, other = (place(reference, target, Placement(left, top, way)) for way in (False, True))
    return other if other.likeness > CLEARLY_BETTER * same.likeness else same


def to_target(reference: Array, target: Array, at: Placement) -> Array:
    """For each pixel of the reference, its place (x, y) in the target."""
    places = _bend(_facing(reference, at), cut(target, at.left, at.top, *reference.shape[::-1]))
    return _facing(places + np.array([at.left, at.top], np.float32), at)


def to_reference(reference: Array, target: Array, at: Placement) -> Array:
    """For each pixel of the target's window `at`, its place (x, y) in the reference."""
    places = _bend(cut(target, at.left, at.top, *reference.shape[::-1]), _facing(reference, at))
    if at.flipped:
        places[..., 0] = reference.shape[1] - 1 - places[..., 0]
    return places


def _facing(image: Array, at: Placement) -> Array:
    return np.ascontiguousarray(image[:, ::-1]) if at.flipped else image


def _bend(ours: Array, theirs: Array) -> Array:
    """For each of our pixels its place in their picture. Plain areas follow the edges nearby."""
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    finder.setFinestScale(1)
    first, second = ((127 + 127 * each).astype(np.uint8) for each in (ours, theirs))
    flow = finder.calc(first, second, None)  # type: ignore[call-overload]
    grid = np.ascontiguousarray(np.indices(ours.shape, np.float32)[::-1].transpose(1, 2, 0))
    agreement = (ours * cv2.remap(theirs, grid + flow, None, cv2.INTER_LINEAR)).clip(0)
    weighted = np.dstack([flow * agreement[..., None], agreement])
    coarse = cv2.GaussianBlur(cv2.pyrDown(cv2.pyrDown(weighted)), (0, 0), SMOOTH_PX / 4)
    return np.asarray(
        grid + cv2.resize(coarse[..., :2] / (coarse[..., 2:] + 0.005), ours.shape[::-1])
    )


def cut(array: Array, left: int, top: int, width: int, height: int) -> Array:
    """A window of an array (rows, columns, ...), with zeros where it lies outside."""
    rows, columns = np.arange(top, top + height), np.arange(left, left + width)
    window = array[np.ix_(rows.clip(0, len(array) - 1), columns.clip(0, array.shape[1] - 1))]
    window[(rows < 0) | (rows >= len(array))] = 0
    window[:, (columns < 0) | (columns >= array.shape[1])] = 0
    return window
