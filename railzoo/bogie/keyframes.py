"""A video's key frames, as pictures to label."""

import logging
from itertools import takewhile
from pathlib import Path

import numpy as np

from railzoo.bogie.entropy import entropy, extremes
from railzoo.bogie.motion import THUMB_WIDTH
from railzoo.core.errors import InputError
from railzoo.io.files import new_folder
from railzoo.io.images import write_image
from railzoo.io.video import VideoReader

log = logging.getLogger(__name__)

SAMPLED_PER_S, REACH = 30, 2  # entropies a second, and how many on each side an extreme must beat


def key_frames(
    video: str | Path,
    out: str | Path,
    count: int | None = None,
    start: float = 0,
    stop: float | None = None,
) -> list[Path]:
    """Write the frames at which grey-level entropy peaks or dips, and return their paths.

    Args:
        video: A video, or a folder of its frames.
        out: A new folder.
        count: Keep only so many, evenly spread.
        start: Seconds into the video.
        stop: Likewise. By default its end.
    """
    if count is not None and count < 1:
        raise InputError("--count must be at least 1.")
    reader, folder = VideoReader(video), new_folder(out)
    shots = takewhile(
        lambda shot: stop is None or shot.seconds <= stop, reader.at_most(SAMPLED_PER_S, start)
    )
    scored = ((shot, entropy(shot.pixels(THUMB_WIDTH, False))) for shot in shots)
    paths = []
    for shot in extremes(scored, REACH):
        paths.append(folder / f"frame_{shot.index:06d}.jpg")
        write_image(paths[-1], shot.pixels(shot.size[0], True), quality=95)
    for problem in reader.problems:
        log.warning("%s, frame %s: %s", video, problem.frame, problem.reason)
    if not paths:
        raise InputError(
            f"{video}: no key frame here. It is unreadable, too short or never changes."
        )
    kept = [
        paths[n]
        for n in np.unique(np.linspace(0, len(paths) - 1, count or len(paths)).round().astype(int))
    ]
    for path in set(paths) - set(kept):
        path.unlink()
    log.info("%d key frames in %s", len(kept), folder.absolute())
    return kept
