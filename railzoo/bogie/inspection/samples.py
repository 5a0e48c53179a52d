"""Coarse samples of frames, and what has changed between two of them."""

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.io.video import VideoFrame

FLAT_LEVELS, FLAT_SHARE = 8, 0.96  # the rest may be a clock or a caption
MAX_CHANGE_LEVEL = 8  # grey levels; fewer in a dark picture
JUMP_LEVELS = 2.5  # times that
STILL_SHARE = 0.003  # of the picture may change, and it is still the same picture
WIDE_SHARE, WIDE_EXTENT = 0.03, 0.6  # of its area, and of its width


def take_sample(frame: VideoFrame) -> Array:
    """A small grey picture, smoothed so that noise and recoding do not count as change."""
    return cv2.blur(frame.sample(), (3, 3))


def is_flat(sample: Array) -> bool:
    """Whether it shows one grey level: black, white or any between."""
    counts = np.bincount(sample.ravel(), minlength=256).cumsum()
    within = counts[FLAT_LEVELS:] - np.r_[0, counts[: -FLAT_LEVELS - 1]]
    return bool(within.max() >= FLAT_SHARE * sample.size)


def is_same(before: Array, after: Array) -> bool:
    return cv2.countNonZero(_changes(before, after)) <= STILL_SHARE * after.size


def change_extent(before: Array, after: Array) -> float:
    """The share of the width that the changes span, strays aside. 0 if nothing changed."""
    columns = np.nonzero(_changes(before, after))[1]
    if not len(columns):
        return 0.0
    left, right = np.percentile(columns, (3, 97))
    return float(right - left + 1) / after.shape[1]


def changed_all_over(before: Array, after: Array) -> bool:
    """True while a train crosses the picture, and false while one only enters or leaves it."""
    share = cv2.countNonZero(_changes(before, after)) / after.size
    return share >= WIDE_SHARE and change_extent(before, after) > WIDE_EXTENT


def jumps(before: Array, after: Array) -> bool:
    """Whether it changed all over, and by more than the first creep of a starting train does."""
    strong = cv2.countNonZero(_changes(before, after, JUMP_LEVELS))
    return strong >= WIDE_SHARE * after.size and changed_all_over(before, after)


def _changes(before: Array, after: Array, times: float = 1) -> Array:
    if before.shape != after.shape:
        return np.ones_like(after)
    level = times * min(MAX_CHANGE_LEVEL, 2 + cv2.mean(after)[0] / 8)
    return cv2.threshold(cv2.absdiff(before, after), level, 1, cv2.THRESH_BINARY)[1]
