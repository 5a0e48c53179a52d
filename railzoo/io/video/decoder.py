"""From a video's packets to timed frames, going on past damage."""

from bisect import bisect_right, insort
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import av
from av.video.frame import PictureType

from railzoo.io.images import MAX_PIXELS
from railzoo.io.video.frames import Geometry, Problem, VideoFrame

SPARSE_FROM_FPS = 200
MAX_GAP_S, MAX_GAP_FRAMES = 1.0, 5  # in a video both, and in a folder the second, must be passed
RETIMED_FROM = 1.9  # phones state a capture rate on plain videos too, and miss it in dim light


@dataclass(frozen=True)
class StreamInfo:
    """What decoding needs to know of a video stream. It outlives the container."""

    codec: Any
    rate: float  # frames a second, as stored
    capture_rate: float
    pixel_aspect: float

    @classmethod
    def of(cls, container: Any, stream: Any, fps: float | None) -> Self:
        """`fps` is the rate of capture, if the user gave one."""
        rate = float(stream.average_rate or stream.guessed_rate or 30)
        if container.format.name in ("h264", "hevc"):  # bare, so only the codec knows its rate
            rate = float(stream.codec_context.framerate or rate)
        try:
            stated = float(container.metadata.get("com.android.capture.fps", 0))
        except ValueError:
            stated = 0
        retimed = 0 < stated < 1e6 and max(stated / rate, rate / stated) >= RETIMED_FROM
        capture_rate = fps or (stated if retimed else rate)
        return cls(stream.codec_context, rate, capture_rate, float(stream.sample_aspect_ratio or 1))


class Decoder:
    """Decodes one run of packets. Whatever is lost or spoiled is added to `problems`.

    Args:
        sparse: In a high-speed video, leave out the frames that no others are coded from.
    """

    def __init__(self, info: StreamInfo, problems: list[Problem], sparse: bool = False) -> None:
        self.info, self.problems = info, problems
        self.sparse = sparse and info.capture_rate >= SPARSE_FROM_FPS
        self._index, self._seconds = -1, 0.0  # of the last frame, at the stored rate
        self._start: float | None = None  # the first frame's time stamp
        self._geometry = Geometry(info.pixel_aspect, 0)
        self._waiting: list[int] = []  # stamps of packets whose frames have not come, or never will
        self._damaged: list[int] = []  # stamps of packets that the container lost a piece of
        self._after_loss = False
        self._spoiled_from: tuple[int, float] | None = None  # an index and its seconds
        self._lasting = False  # whether the damage lasts until the next key frame

    @property
    def count(self) -> int:
        """Frames so far, with those that were left out."""
        return self._index + 1 + len(self._waiting)

    @property
    def end_s(self) -> float:
        """The time stamp at which the frames so far end."""
        return (self._start or 0) + self._seconds + (1 + len(self._waiting)) / self.info.rate

    def frames(self, packets: Iterable[Any]) -> Iterator[VideoFrame]:
        """Those from the first key frame on: a capture may start at any packet."""
        codec, time_base = self.info.codec, None
        codec.thread_type = "AUTO"
        # H.264 marks the frames that it had to patch up, and if strict refuses a sound open GOP.
        strict = {} if codec.name == "h264" else {"err_detect": "explode"}
        codec.options = {"max_pixels": str(MAX_PIXELS), **strict}
        for packet in packets:
            if packet.size and (time_base or packet.is_keyframe):
                time_base = packet.time_base
                yield from self._decode(packet)
        if time_base:
            last = av.Packet()  # an empty one brings out the frames that are still held
            last.time_base = time_base
            yield from self._decode(last)
        self._end_damage()

    def note_loss(self) -> None:
        """A packet could not be read, which spoils the frames up to the next key frame."""
        self._start_damage(self._index + 1, lasting=True)

    def _decode(self, packet: Any) -> Iterator[VideoFrame]:
        if packet.pts is not None and not packet.is_discard:
            if self.sparse:
                self.info.codec.skip_frame = "NONREF"
                insort(self._waiting, packet.pts)
            if packet.is_corrupt or self._after_loss:  # a parser may pass the mark on one early
                insort(self._damaged, packet.pts)
            self._after_loss = packet.is_corrupt
        try:
            decoded = self.info.codec.decode(packet)
        except av.FFmpegError:
            self.note_loss()
        else:
            yield from map(self._timed, decoded)

    def _timed(self, frame: Any) -> VideoFrame:
        rate, passed = self.info.rate, bisect_right(self._waiting, frame.pts or 0)
        self._index += max(passed, 1)
        del self._waiting[:passed]
        if first := self._start is None:
            self._start = frame.time or 0.0
            self._geometry = Geometry(self.info.pixel_aspect, round(frame.rotation / 90) % 4)
        spoiled, before = self._is_spoiled(frame), self._captured_s
        stamp = self._index / rate if frame.time is None else frame.time - self._start
        skipped = stamp - self._seconds > max(MAX_GAP_S, MAX_GAP_FRAMES / rate)
        self._seconds = stamp if stamp > self._seconds or first else self._seconds + 1 / rate
        if not spoiled and self._spoiled_from:
            self._end_damage()
        elif skipped and not spoiled:
            span = before, self._captured_s
            reason = f"frames are missing from {before:.1f} to {span[1]:.1f} s"
            self.problems.append(Problem(self._index, reason, seconds=span))
        return VideoFrame(
            self._index,
            self._index,
            self._captured_s,
            self._geometry.size(frame),
            partial(self._geometry.pixels, frame),
            spoiled,
            partial(self._geometry.sample, frame),
        )

    @property
    def _captured_s(self) -> float:
        return self._seconds * self.info.rate / self.info.capture_rate

    def _is_spoiled(self, frame: Any) -> bool:
        """Damage spreads to the next key frame; from a B-frame, only to those beside it."""
        is_b = frame.pict_type == PictureType.B
        lost = bisect_right(self._damaged, frame.pts or 0)
        del self._damaged[:lost]
        if frame.is_corrupt or lost:
            self._start_damage(self._index, lasting=not is_b)
            return True
        return bool(self._spoiled_from) and (not frame.key_frame if self._lasting else is_b)

    def _start_damage(self, index: int, lasting: bool) -> None:
        self._spoiled_from = self._spoiled_from or (index, self._captured_s)
        self._lasting |= lasting

    def _end_damage(self) -> None:
        if self._spoiled_from and self._start is not None:
            index, start = self._spoiled_from
            reason = f"the video is damaged from {start:.1f} to {self._captured_s:.1f} s"
            self.problems.append(Problem(index, reason, seconds=(start, self._captured_s)))
        self._spoiled_from, self._lasting = None, False
