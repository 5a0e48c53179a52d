"""Frames, and stretches of rail, that are too dark or too bright to show a defect."""

from typing import NamedTuple

import numpy as np

from railzoo.core.detections import Array
from railzoo.core.errors import NotInspectable
from railzoo.io.images import BLACK, WHITE

BLIND_SHARE = 0.9  # of the head's width
# Shortest stretches, in head widths. The dark one is longer than any joint.
MIN_GLARE, MIN_DARK = 0.25, 1.0


class Stretch(NamedTuple):
    cause: str
    start: int
    stop: int


def require_exposed(grey: Array) -> None:
    rows = grey[:: max(1, len(grey) // 64)]
    darkest, brightest = int(rows.min()), int(rows.max())
    if brightest <= BLACK:
        raise NotInspectable("too dark", "the frame is black")
    if darkest >= WHITE:
        raise NotInspectable("glare", "the frame is blown out")
    if brightest - darkest <= 1 and int(grey.max()) - int(grey.min()) <= 1:
        raise NotInspectable("no rail", "the frame is blank")


def blind_stretches(head: Array) -> list[Stretch]:
    """Runs of rows in which the rail head (length, width) is black or blown out."""
    width = head.shape[1]
    probe = head[:, :: max(1, width // 16)]
    stretches = []
    for cause, pixels, shortest in (
        ("glare", probe >= WHITE, MIN_GLARE),
        ("too dark", probe <= BLACK, MIN_DARK),
    ):
        least_rows = min(shortest * width, len(head) / 2)
        if np.count_nonzero(pixels) < least_rows * BLIND_SHARE * probe.shape[1]:
            continue
        blind = pixels.mean(1) >= BLIND_SHARE
        edges = np.flatnonzero(np.diff(blind, prepend=False, append=False)).reshape(-1, 2)
        stretches += [Stretch(cause, a, b) for a, b in edges.tolist() if b - a >= least_rows]
    return sorted(stretches, key=lambda stretch: stretch.start)
