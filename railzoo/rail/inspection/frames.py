"""The work on one frame, and doing it for many on all cores."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from railzoo.core.errors import NotInspectable
from railzoo.core.parallel import cores, on_all_cores
from railzoo.io.files import stamp_of
from railzoo.rail.findings import FrameRecord, RailRecord
from railzoo.rail.geometry import across_and_along
from railzoo.rail.inspection.sources import frame_digest
from railzoo.rail.predictor import Prediction, RailDetector


@dataclass(frozen=True)
class FrameJob:
    """All that a worker needs, here or on another machine."""

    detector: RailDetector
    root: Path
    min_score: float
    head_px: float | None = None

    def examine(self, name: str) -> FrameRecord:
        path = self.root / name
        record = FrameRecord(name=name, stamp=stamp_of(path), digest=frame_digest(self.root, name))
        try:
            preds = self.detector.predict_rails(path, self.min_score, self.head_px)
        except NotInspectable as error:
            record.problem = error.cause, str(error).replace(f"{path}: ", "")
        else:
            record.rails = [_rail_record(name, pred) for pred in preds]
        return record


def _rail_record(name: str, pred: Prediction) -> RailRecord:
    across, along = across_and_along(pred.size, pred.rail)
    scores, corners = pred.detections.scores.tolist(), pred.detections.xyxy.tolist()
    boxes = [
        (label, round(score, 4), (round(x0, 1), round(y0, 1), round(x1, 1), round(y1, 1)))
        for label, score, (x0, y0, x1, y1) in zip(pred.names, scores, corners, strict=True)
    ]
    return RailRecord(
        frame=name,
        length_px=along,
        sideways=pred.rail.sideways,
        head=(pred.rail.start * across, pred.rail.stop * across),
        boxes=sorted(boxes, key=lambda box: -box[1]),
        blind=[*pred.blind],
        appearance=pred.appearance,
    )


def batches(names: list[str], size: int) -> Iterator[list[str]]:
    return (names[start : start + size] for start in range(0, len(names), size))


def examine_here(job: FrameJob, names: list[str]) -> Iterator[FrameRecord]:
    size = max(1, min(8, len(names) // (8 * cores())))  # fewer hand-overs between threads
    for records in on_all_cores(lambda batch: list(map(job.examine, batch)), batches(names, size)):
        yield from records
