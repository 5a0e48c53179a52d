"""A copy of the video with each fault in red."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from railzoo.bogie.findings import Examination
from railzoo.bogie.site.source import SiteSource
from railzoo.core.detections import Array
from railzoo.io.video import VideoReader, write_video

RED = 255, 40, 30
MAX_WIDTH, FPS, BITS_PER_PIXEL = 1280, 30, 0.15
MAX_RATE = 60  # frames kept for each second of a faster video, which so plays in slow motion


def write_annotated(
    run: Examination,
    reader: VideoReader,
    travels: Sequence[tuple[int, float]],
    site: SiteSource | None,
    path: Path,
) -> None:
    """Between the views that judged a fault, and around them, its box moves with the train."""
    indices, moved = np.array(travels).T
    index_of = {name: index for index, name in enumerate(reader.names)}
    tracks = []
    for finding in run.findings:
        at = np.interp([index_of.get(str(b.frame), b.frame) for b in finding.boxes], indices, moved)
        fixed = np.array([b.view_xyxy or b.xyxy for b in finding.boxes]) - np.outer(
            at, (1, 0, 1, 0)
        )
        tracks.append((f"{finding.id}: {finding.label}", np.sort(at), fixed[np.argsort(at)]))

    def frames() -> Iterator[Array]:
        size = None
        for shot in reader.at_most(MAX_RATE):
            width = min(shot.size[0], MAX_WIDTH)
            image, travel = shot.pixels(width, True), np.interp(shot.index, indices, moved)
            for text, at, fixed in tracks:
                if at[0] - shot.size[0] < travel < at[-1] + shot.size[0]:
                    box = np.add(
                        [np.interp(travel, at, side) for side in fixed.T], (travel, 0, travel, 0)
                    )
                    box = site.frame_box(box) if site else box
                    x0, y0, x1, y1 = (box * width / shot.size[0]).astype(int).tolist()
                    cv2.rectangle(image, (x0, y0), (x1, y1), RED, 2)
                    cv2.putText(image, text, (x0, y0 - 6), 0, 0.6, RED, 2, cv2.LINE_AA)
            size = size or (width // 2 * 2, len(image) // 2 * 2)
            yield cv2.resize(image, size)

    write_video(path, frames(), FPS, BITS_PER_PIXEL)
