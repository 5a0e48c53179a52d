"""Frames by name: image files below a folder, and the frames of videos there."""

import hashlib
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from railzoo.core.errors import InputError
from railzoo.io.files import VIDEO_SUFFIXES, find_names, is_video
from railzoo.io.images import IMAGE_SUFFIXES, RARE_SUFFIXES, ImageReader
from railzoo.io.video import VideoReader
from railzoo.rail.survey.numbering import in_run_order, split_name

log = logging.getLogger(__name__)

FRAME_SUFFIXES = IMAGE_SUFFIXES | RARE_SUFFIXES
DIGEST_SAMPLES, DIGEST_SAMPLE_BYTES = 4, 2048

Frames = str | Path | Sequence[str | Path]


def list_frames(frames: Frames) -> tuple[Path, list[str]]:
    """The folder that holds all the given files and folders, and each file's name below it.

    A folder gives its images, or if it has none, its videos.
    """
    paths = _absolute(frames)
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder.")
    if not paths:
        raise InputError("No frames given.")
    root = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in paths]))
    names = []
    for path in paths:
        here = path.relative_to(root).as_posix()
        prefix = "" if here == "." else f"{here}/"
        names += [prefix + name for name in _names_in(path)] if path.is_dir() else [here]
    return root, in_run_order(names)


def watched_folder(frames: Frames) -> Path:
    """The one folder in `frames`. It may be empty."""
    paths = _absolute(frames)
    if len(paths) != 1 or not paths[0].is_dir():
        raise InputError(f"{', '.join(map(str, paths))}: --watch needs one folder that exists.")
    return paths[0]


def _absolute(frames: Frames) -> list[Path]:
    given = [frames] if isinstance(frames, str | Path) else frames
    return [Path(os.path.abspath(Path(path).expanduser())) for path in given]


def _names_in(folder: Path) -> list[str]:
    names = find_names(folder, FRAME_SUFFIXES | VIDEO_SUFFIXES)
    if not names:
        raise InputError(f"{folder}: no pictures here ({', '.join(sorted(IMAGE_SUFFIXES))}).")
    images = [name for name in names if not is_video(name)]
    if images and (video := next(filter(is_video, names), None)):
        log.warning("%s holds images, so its videos, such as %s, are left out.", folder, video)
    return images or names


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
