"""Frames by name: image files below a folder, and the frames of videos there."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from railzoo.core.errors import InputError
from railzoo.io.files import is_video
from railzoo.io.images import ImageReader
from railzoo.io.video import VideoReader

DIGEST_SAMPLES, DIGEST_SAMPLE_BYTES = 4, 2048


def split_name(name: str) -> tuple[str, int | None]:
    """The file of a frame, and its index if the name is a video's, as in `run.mp4#12`."""
    file, _, index = name.rpartition("#")
    return (file, int(index)) if index.isdecimal() and is_video(file) else (name, None)


def frame_file(root: Path, name: str) -> Path:
    """The file that holds a frame. `root` is the inspected folder, or the inspected video."""
    return root if root.is_file() else root / split_name(name)[0]


def frame_digest(root: Path, name: str) -> str:
    """A short hash that tells a frame from others of the same name; empty if it is unreadable.

    It samples the file, since hashing all of it would cost a tenth of the inspection.
    """
    try:
        with frame_file(root, name).open("rb", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            digest = hashlib.sha256(f"{size} {split_name(name)[1]}".encode())
            for sample in range(DIGEST_SAMPLES):
                file.seek(size * (2 * sample + 1) // (2 * DIGEST_SAMPLES))
                digest.update(file.read(DIGEST_SAMPLE_BYTES))
    except OSError:
        return ""
    return digest.hexdigest()[:16]


def read_frames(root: Path, names: Iterable[str]) -> Iterator[tuple[str, ImageReader]]:
    """Each of these frames that can be read, once, with its name.

    Files come in the order given. A video is read once, so its frames come in its own order.
    """
    wanted = [(*split_name(name), name) for name in dict.fromkeys(names)]
    order = {file: at for at, file in enumerate(dict.fromkeys(file for file, _, _ in wanted))}
    wanted.sort(key=lambda frame: order[frame[0]])
    for file, frames in groupby(wanted, key=lambda frame: frame[0]):
        indexed = {index: name for _, index, name in frames}
        path = frame_file(root, file)
        with suppress(InputError):
            if None in indexed:
                yield file, ImageReader(path)
                continue
            for frame in VideoReader(path):
                if frame.index in indexed:
                    yield indexed.pop(frame.index), ImageReader(frame.pixels(frame.size[0], True))
                if not indexed:
                    break
