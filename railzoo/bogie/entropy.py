"""The bogie paper's key frames: local extremes of grey-level entropy over time."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np

from railzoo.core.detections import Array

Item = TypeVar("Item")


def entropy(grey: Array) -> float:
    """In bits."""
    counts = np.bincount(grey.ravel())
    shares = counts[counts > 0] / grey.size
    return float(-(shares * np.log2(shares)).sum())


def extremes(scored: Iterable[tuple[Item, float]], reach: int) -> Iterator[Item]:
    """Items whose value is above or below all within `reach` of them; of equals, the first."""
    window: deque[tuple[Item, float]] = deque(maxlen=2 * reach + 1)
    for pair in scored:
        window.append(pair)
        if len(window) == window.maxlen:
            values = np.array([value for _, value in window])
            if reach in (values.argmax(), values.argmin()):
                yield window[reach][0]
