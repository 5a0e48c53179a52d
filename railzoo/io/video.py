"""Videos and folders of frames, read as a stream."""

import re
from bisect import bisect_right, insort
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np

from railzoo.core.detections import Array
from railzoo.core.errors import InputError, NotInspectable
from railzoo.io.files import VIDEO_SUFFIXES, atomic_write, find_names, frame_number, is_video
from railzoo.io.images import IMAGE_SUFFIXES, MAX_PIXELS, RARE_SUFFIXES, ImageReader, scaled

# Other formats, such as playlists, can name further files and addresses.
CONTAINERS = "mov,mp4,matroska,webm,avi,mpegts,mpeg,h264,hevc,flv,asf,mxf"
SPARSE_FROM_FPS = 200
MAX_GAP_S, MAX_GAP_FRAMES = 1.0, 5  # in a video both, and in a folder the second, must be passed
MISSING_BEFORE = "frames are missing before this one"
SHORT_BY_S = 0.25  # a video that ends this much before its header says was cut short


@dataclass(frozen=True)
class VideoFrame:
    """One frame, whose pixels are converted only if they are asked for."""

    index: int
    name: str | int  # as findings give it
    seconds: float
    size: tuple[int, int]  # upright
    pixels: Callable[[int, bool], Array]  # upright, from a width and whether in colour


class VideoReader:
    """Iterate once for each pass over it. `problems` then holds frames that could not be read.

    Args:
        fps: The rate at which it was captured, if the file's own is not that.
        sparse: In a high-speed video, leave out the frames that no others are coded from.
    """

    def __init__(self, source: str | Path, fps: float | None = None, sparse: bool = False) -> None:
        self.path, self.fps, self.sparse = Path(source).expanduser(), fps, sparse
        self.problems: list[tuple[str | int, str]] = []
        if fps is not None and not 0 < fps < 1e6:
            raise InputError(f"--fps must be above 0, not {fps}.")
        if not self.path.exists():
            raise InputError(f"{source}: no such video or folder.")
        self.names = []
        if self.path.is_dir():
            self.names = find_names(self.path, IMAGE_SUFFIXES | RARE_SUFFIXES | VIDEO_SUFFIXES)
            for video in filter(is_video, self.names):
                raise InputError(f"{source}: give the video itself, as in {self.path / video}.")
            if len({Path(name).parent for name in self.names}) != 1:
                raise InputError(f"{source}: give one video, or a folder of one train's frames.")
        self.title = self.path.absolute().name
        self.timed = bool(fps or not self.names)
        self.count = len(self.names)  # 0 until it is known

    def __iter__(self) -> Iterator[VideoFrame]:
        self.problems = []
        return self._pictures() if self.names else self._video()

    def at_most(self, per_second: float, start_s: float = 0) -> Iterator[VideoFrame]:
        """Its frames from `start_s` on, thinned to that rate."""
        due = start_s
        for shot in self:
            if shot.seconds >= due - 1e-3:
                due = shot.seconds + 1 / per_second
                yield shot

    def _pictures(self) -> Iterator[VideoFrame]:
        numbers = [frame_number(name) for name in self.names]
        if len(set(numbers)) < len(numbers) or (np.diff(numbers) < 0).any():
            numbers = list(range(len(numbers)))
        usual = np.median(np.diff(numbers)) if numbers[1:] else 1
        for index, (name, number) in enumerate(zip(self.names, numbers, strict=True)):
            if index and number - numbers[index - 1] > MAX_GAP_FRAMES * usual:
                self.problems.append((name, MISSING_BEFORE))
            try:
                image = ImageReader(self.path / name)
                pixels = image.rgb()
            except NotInspectable as error:
                self.problems.append((name, str(error)))
                continue
            seconds = (number - numbers[0]) / (self.fps or 30)
            yield VideoFrame(index, name, seconds, image.size, partial(scaled, pixels))

    def _video(self) -> Iterator[VideoFrame]:
        index, options = -1, {"format_whitelist": CONTAINERS, "protocol_whitelist": "file"}
        try:
            with av.open(str(self.path.absolute()), options=options) as container:
                if not container.streams.video:
                    raise InputError(f"{self.path}: it holds no video.")
                for shot in self._shots(container, container.streams.video[0]):
                    index = shot.index
                    yield shot
        except av.FFmpegError as error:
            cause = "is damaged from here on" if index >= 0 else "is damaged, or is not a video"
            self.problems.append((index + 1, f"the file {cause} ({error.strerror})"))
            self.count = index + 1

    def _shots(self, container: Any, stream: Any) -> Iterator[VideoFrame]:
        rate, coder = float(stream.average_rate or stream.guessed_rate or 30), stream.codec_context
        coder.thread_type, self.count = "AUTO", stream.frames
        coder.options = {"max_pixels": str(MAX_PIXELS), "err_detect": "explode"}
        sparse = (
            self.sparse and (self.fps or rate) >= SPARSE_FROM_FPS and container.format.name != "avi"
        )
        waiting: list[int] = []  # times of packets whose frames have not come out, or never will
        index, seconds, start, turns = -1, 0.0, None, 0
        for packet in container.demux(stream):
            if sparse and packet.pts is not None and not packet.is_discard:
                coder.skip_frame = "NONREF"
                insort(waiting, packet.pts)
            for frame in packet.decode():
                passed = bisect_right(waiting, frame.pts or 0)
                index, waiting = index + max(passed, 1), waiting[passed:]
                if frame.is_corrupt:
                    raise av.InvalidDataError(0, "a frame could not be decoded")
                if start is None:
                    start, turns = frame.time or 0.0, round(frame.rotation / 90) % 4
                stamp = index / rate if frame.time is None else frame.time - start
                if stamp - seconds > max(MAX_GAP_S, MAX_GAP_FRAMES / rate):
                    self.problems.append((index, MISSING_BEFORE))
                seconds = stamp if stamp > seconds or not index else seconds + 1 / rate
                size = (frame.height, frame.width) if turns % 2 else (frame.width, frame.height)
                pixels = partial(_pixels, frame, turns)
                yield VideoFrame(index, index, seconds * rate / (self.fps or rate), size, pixels)
        self.count = index + 1 + len(waiting)
        if seconds + (1 + len(waiting)) / rate < _stated_seconds(container, stream) - SHORT_BY_S:
            self.problems.append((self.count, "the video is cut short here"))


def _stated_seconds(container: Any, stream: Any) -> float:
    if stream.duration:
        return float(stream.duration * stream.time_base)
    if tag := re.fullmatch(r"(\d+):(\d+):([\d.]+)", stream.metadata.get("DURATION", "")):
        end = sum(
            float(part) * unit for part, unit in zip(tag.groups(), (3600, 60, 1), strict=True)
        )
        return end - float((stream.start_time or 0) * stream.time_base)
    return float(container.duration or 0) / av.time_base if len(container.streams) == 1 else 0


def _pixels(frame: Any, turns: int, width: int, colour: bool) -> Array:
    zoom = width / (frame.height if turns % 2 else frame.width)
    pixels = frame.to_ndarray(
        width=max(1, round(frame.width * zoom)),
        height=max(1, round(frame.height * zoom)),
        format="rgb24" if colour else "gray",
        interpolation="AREA",
    )
    return np.ascontiguousarray(np.rot90(pixels, turns))


def write_video(path: Path, frames: Iterable[Array], fps: float, bits_per_pixel: float) -> None:
    """RGB frames of even size as H.264."""
    frames = iter(frames)
    first = next(frames)
    with (
        atomic_write(path) as partial_file,
        av.open(str(partial_file.absolute()), "w") as container,
    ):
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, options={"preset": "veryfast"})
        stream.codec_context.height, stream.codec_context.width = first.shape[:2]
        stream.codec_context.bit_rate = round(bits_per_pixel * fps * first.size / 3)
        for pixels in chain([first], frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
