"""The work on one frame, and doing it for many on all cores."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from railzoo.core.errors import NotInspectable
from railzoo.core.parallel import cores, on_all_cores
from railzoo.io.files import stamp_of
from railzoo.rail.findings import FrameRecord
from railzoo.rail.predictor import RailDetector
from railzoo.rail.strips import across_and_along


@dataclass(frozen=True)
class FrameJob:
    """All that a worker needs, here or on another machine."""

    detector: RailDetector
    root: Path
    min_score: float
    head_px: float | None = None

    def examine(self, name: str) -> FrameRecord:
        path = self.root / name
        stamp = stamp_of(path)
        try:
            seen = self.detector.predict(path, self.min_score, self.head_px)
        except NotInspectable as error:
            return FrameRecord(name, stamp, (error.cause, str(error).replace(f"{path}: ", "")))
        across, along = across_and_along(seen.size, seen.rail)
        found = seen.detections
        boxes = [
            (label, round(score, 4), (round(x0, 1), round(y0, 1), round(x1, 1), round(y1, 1)))
            for label, score, (x0, y0, x1, y1) in zip(
                seen.names, found.scores.tolist(), found.xyxy.tolist(), strict=True
            )
        ]
        boxes.sort(key=lambda box: -box[1])
        head = seen.rail.start * across, seen.rail.stop * across
        return FrameRecord(name, stamp, None, along, seen.rail.sideways, head, boxes, [*seen.blind])


def batches(names: list[str], size: int) -> Iterator[list[str]]:
    return (names[start : start + size] for start in range(0, len(names), size))


def examine_here(job: FrameJob, names: list[str]) -> Iterator[FrameRecord]:
    size = max(1, min(8, len(names) // (8 * cores())))  # fewer hand-overs between threads
    for records in on_all_cores(lambda batch: list(map(job.examine, batch)), batches(names, size)):
        yield from records
