"""The work on one frame, and doing it for many on all cores."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

import numpy as np

from railzoo.core.detections import Array
from railzoo.core.errors import NotInspectable
from railzoo.core.parallel import cores, on_all_cores
from railzoo.io.files import is_video, stamp_of
from railzoo.io.images import ImageSource
from railzoo.io.video import Problem, VideoFrame, VideoReader
from railzoo.rail.findings import FrameRecord, RailRecord
from railzoo.rail.geometry import across_and_along
from railzoo.rail.inspection.grain import Grain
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
        """The result for the image file of that name."""
        return self._predict(self._blank(name, name), self.root / name)

    def examine_video_frame(self, file: str, frame: VideoFrame | Problem) -> FrameRecord:
        if isinstance(frame, Problem):
            record = self._blank(file, f"{file}#{frame.frame}")
            record.problem = frame.cause, f"{frame.cause}: {frame.reason}"
            return record
        record = self._blank(file, f"{file}#{frame.index}")
        record.seconds = round(frame.seconds, 4)
        return self._predict(record, frame.pixels(frame.size[0], False))

    def _blank(self, file: str, name: str) -> FrameRecord:
        stamp, digest = stamp_of(self.root / file), frame_digest(self.root, name)
        return FrameRecord(name=name, stamp=stamp, digest=digest)

    def _predict(self, record: FrameRecord, image: ImageSource) -> FrameRecord:
        try:
            preds = self.detector.predict_rails(image, self.min_score, self.head_px)
        except NotInspectable as error:
            record.problem = error.cause, str(error).replace(f"{self.root / record.name}: ", "")
        else:
            record.rails = [_rail_record(record.name, pred) for pred in preds]
            record.grains = [Grain.of(pred.strip) for pred in preds if pred.strip]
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
        curve=(pred.rail.slant * across, pred.rail.bend * across),
        boxes=sorted(boxes, key=lambda box: -box[1]),
        blind=[*pred.blind],
        appearance=pred.appearance,
        unfamiliar=not pred.familiar,
        highlight=_highlight(pred.strip.pixels) if pred.strip else 0,
    )


def _highlight(pixels: Array) -> int:
    sample = pixels[::16, ::4].ravel()
    rank = len(sample) * 199 // 200
    return int(np.partition(sample, rank)[rank])


def batches(names: list[str], size: int) -> Iterator[list[str]]:
    return (names[start : start + size] for start in range(0, len(names), size))


def examine_here(job: FrameJob, files: list[str], skip: int = 0) -> Iterator[FrameRecord]:
    """A record for each image and each frame of a video, but for the first video's first `skip`."""
    for videos, group in groupby(files, key=is_video):
        names = list(group)
        if videos:
            frames = ((name, frame) for name in names for frame in _video_frames(job.root / name))
            work = islice(frames, skip, None)
            yield from on_all_cores(lambda item: job.examine_video_frame(*item), work, 2 * cores())
        else:
            size = max(1, min(8, len(names) // (8 * cores())))  # fewer hand-overs between threads
            for records in on_all_cores(lambda b: list(map(job.examine, b)), batches(names, size)):
                yield from records
        skip = 0


def _video_frames(path: Path) -> Iterator[VideoFrame | Problem]:
    """Its frames, with each problem at the place where it arose."""
    reader, told = VideoReader(path), 0
    for frame in reader:
        problems, told = reader.problems[told:], len(reader.problems)
        yield from problems
        yield frame
    yield from reader.problems[told:]
