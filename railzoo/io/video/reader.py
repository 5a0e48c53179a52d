"""A video file or a folder of frames, read as a stream."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np

from railzoo.core.errors import InputError, NotInspectable
from railzoo.io.files import VIDEO_SUFFIXES, find_names, is_video
from railzoo.io.images import IMAGE_SUFFIXES, RARE_SUFFIXES, ImageReader, scaled
from railzoo.io.video.decoder import MAX_GAP_FRAMES, Decoder, StreamInfo
from railzoo.io.video.frames import MISSING_BEFORE, Problem, VideoFrame
from railzoo.io.video.stream import is_url, public_name
from railzoo.io.video.timing import frame_counter, frame_times, start_time

# Other formats, such as playlists, can name further files and addresses.
CONTAINERS = "mov,mp4,matroska,webm,avi,mpegts,mpeg,h264,hevc,flv,asf,mxf"
SHORT_BY_S = 0.25  # a video that ends this much before its header says was cut short
MAX_FAILED_READS = 100  # in a row, before the rest of a file is given up
UNTIMED_FPS = 30


class VideoReader:
    """Iterate once for each pass over it. `problems` then holds what could not be read.

    Args:
        fps: The rate at which it was captured, if the file's own is not that.
        sparse: In a high-speed video, leave out the frames that no others are coded from.
        spoiled: Also give the frames that damage has spoiled, marked as such.
    """

    def __init__(
        self,
        source: str | Path,
        fps: float | None = None,
        sparse: bool = False,
        spoiled: bool = False,
    ) -> None:
        self.path, self.fps = Path(source).expanduser(), fps
        self.sparse, self.spoiled = sparse, spoiled
        self.problems: list[Problem] = []
        check_fps(fps)
        if is_url(source):
            raise InputError(f"{public_name(str(source))}: this takes a file, not a stream.")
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
        self._times = frame_times(self.names) if self.names else None
        self.timed = bool(fps or not self.names) or self._times is not None
        self.count = len(self.names)  # 0 until it is known
        self.started: tuple[datetime, str] | None = None  # as `start_time` gives it, once read

    def __iter__(self) -> Iterator[VideoFrame]:
        self.problems = []
        return self._images() if self.names else self._video()

    def at_most(self, per_second: float, start_s: float = 0) -> Iterator[VideoFrame]:
        """Its frames from `start_s` on, thinned to that rate."""
        due = start_s
        for frame in self:
            if frame.seconds >= due - 1e-3:
                due = frame.seconds + 1 / per_second
                yield frame

    def _images(self) -> Iterator[VideoFrame]:
        self.started = start_time(self.path.absolute() / self.names[0], {})
        counter = frame_counter(self.names)
        if self._times is not None:
            counter = self._times
        elif counter is None:
            counter = np.arange(len(self.names))
        steps = np.diff(counter, prepend=counter[0])
        usual = np.median(steps[1:]) if len(steps) > 1 else 1
        rate = self.fps or UNTIMED_FPS
        if self.fps or self._times is None:
            times = (counter - counter[0]) / (1 if self._times is None else usual) / rate
        else:
            times = self._times
        for index, name in enumerate(self.names):
            if steps[index] > MAX_GAP_FRAMES * usual:
                span = float(times[index - 1]), float(times[index])
                self.problems.append(Problem(name, MISSING_BEFORE, seconds=span))
            try:
                image = ImageReader(self.path / name)
                pixels = image.rgb()
            except NotInspectable as error:
                self.problems.append(Problem(name, str(error)))
                continue
            yield VideoFrame(index, name, float(times[index]), image.size, partial(scaled, pixels))

    def _video(self) -> Iterator[VideoFrame]:
        options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "file"}
        try:
            self.started = start_time(self.path.absolute(), {})  # for a file that has no header
            container = av.open(str(self.path.absolute()), options=options)
        except (av.FFmpegError, OSError) as error:
            reason = f"the file is damaged, or is not a video ({error.strerror})"
            self.problems.append(Problem(0, reason))
            return
        with container:
            if not container.streams.video:
                raise InputError(f"{self.path}: it holds no video.")
            yield from self._frames(container, container.streams.video[0])

    def _frames(self, container: Any, stream: Any) -> Iterator[VideoFrame]:
        if stream.codec_context is None:
            self.problems.append(Problem(0, "FFmpeg has no decoder for this video"))
            return
        info, length_s = StreamInfo.of(container, stream, self.fps), _stated_s(container, stream)
        captured_s = length_s * info.rate / info.capture_rate
        self.started = start_time(self.path.absolute(), container.metadata, captured_s)
        self.count = stream.frames
        decoder = Decoder(info, self.problems, self.sparse and container.format.name != "avi")
        for frame in decoder.frames(self._packets(container, stream, decoder)):
            if self.spoiled or not frame.spoiled:
                yield frame
        self.count = decoder.count
        start_s = float((stream.start_time or 0) * stream.time_base)
        if not (self.count or self.problems):
            self.problems.append(Problem(0, "the video holds no frame that can be decoded"))
        elif self.count and decoder.end_s < start_s + length_s - SHORT_BY_S:
            self.problems.append(Problem(self.count, "the video is cut short here"))

    def _packets(self, container: Any, stream: Any, decoder: Decoder) -> Iterator[Any]:
        """All that can be read. A container can find its place again after a damaged stretch."""
        failures = 0
        while failures < MAX_FAILED_READS:
            try:
                for packet in container.demux(stream):
                    failures = 0
                    yield packet
                return
            except av.FFmpegError:
                failures += 1
                decoder.note_loss()


def check_fps(fps: float | None) -> None:
    if fps is not None and not 0 < fps < 1e6:
        raise InputError(f"--fps must be above 0, not {fps}.")


def _stated_s(container: Any, stream: Any) -> float:
    """The stream's length by its header, or 0."""
    if stream.duration:
        return float(stream.duration * stream.time_base)
    if tag := re.fullmatch(r"(\d+):(\d+):([\d.]+)", stream.metadata.get("DURATION", "")):
        end = sum(
            float(part) * unit for part, unit in zip(tag.groups(), (3600, 60, 1), strict=True)
        )
        return end - float((stream.start_time or 0) * stream.time_base)
    return float(container.duration or 0) / av.time_base if len(container.streams) == 1 else 0
