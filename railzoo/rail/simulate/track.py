"""A rail's marks, and how they change from one visit to the next."""

from dataclasses import dataclass, replace

import numpy as np

FRAME_SIZE = (2048, 2000)
MM_PER_LINE, MM_PER_COLUMN = 0.8, 0.22
FRAME_MM = FRAME_SIZE[1] * MM_PER_LINE
HEAD_MM = 72.0
CLASSES = ["defect", "dirt", "gap"]
RAIL_MM = 25_000  # from one joint to the next
LEAST_SPACING_MM, END_MM = 700, 400
CHANGES = {"unchanged": 0.6, "grown": 0.15, "new": 0.125, "not seen again": 0.125}
GROWTH = 2.0


@dataclass(frozen=True)
class Mark:
    label: str
    along_mm: float  # of its middle, from the start of the track
    across_mm: float  # from the middle of the head
    length_mm: float
    width_mm: float
    look: int  # seeds its texture
    change: str = "unchanged"  # between the first visit and any later one


def lay_track(frames: int, seed: int = 0, visit: int = 0, per_frame: float = 0.7) -> list[Mark]:
    """The marks on `frames` frames of rail, in order. They lie anywhere, on seams too."""
    rng = np.random.default_rng(seed)
    marks, along, joint = [], END_MM + rng.uniform(0, 500), rng.uniform(0.2, 0.5) * RAIL_MM
    while along < frames * FRAME_MM - END_MM:
        look = int(rng.integers(1 << 31))
        change = str(rng.choice(list(CHANGES), p=list(CHANGES.values())))
        if along > joint:
            mark, joint = Mark("gap", along, 0, 36, 1.15 * HEAD_MM, look), joint + RAIL_MM
        elif rng.random() < 0.2:
            mark = Mark(
                "dirt",
                along,
                rng.uniform(-12, 12),
                rng.uniform(100, 160),
                rng.uniform(24, 32),
                look,
            )
        else:
            size = rng.uniform(60, 110), rng.uniform(20, 30)
            mark = Mark("defect", along, rng.uniform(-12, 12), *size, look, change)
        if visit and mark.change == "grown":
            mark = replace(mark, length_mm=GROWTH * mark.length_mm)
        if mark.change != ("not seen again" if visit else "new"):
            marks.append(mark)
        along += LEAST_SPACING_MM + rng.exponential(max(FRAME_MM / per_frame - LEAST_SPACING_MM, 1))
    return marks
