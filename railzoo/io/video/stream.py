"""A camera's stream: received on a thread of its own, and opened again whenever it is lost."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

import av

from railzoo.core.errors import InputError
from railzoo.io.video.decoder import Decoder, StreamInfo
from railzoo.io.video.frames import Problem, VideoFrame

OUTAGE, OVERRUN = "outage", "overrun"
OPTIONS = {
    # Not `file`: a playlist from the network must not name files on this machine.
    "protocol_whitelist": "rtsp,rtsps,rtp,srtp,rtmp,rtmps,srt,http,https,tcp,udp,tls,crypto",
    "rtsp_flags": "prefer_tcp",
}
OPEN_TIMEOUT_S, READ_TIMEOUT_S, RETRY_S, POLL_S = 15.0, 5.0, 0.5, 0.1
FIRST_CONNECTION_S = 20.0  # for which an address that has never worked is tried
MAX_BACKLOG_BYTES = 128 << 20
REFUSED = (av.HTTPUnauthorizedError, av.HTTPForbiddenError, av.ProtocolNotFoundError)


def is_url(source: object) -> bool:
    return isinstance(source, str) and bool(re.match(r"[A-Za-z][A-Za-z0-9+]+://", source))


def public_name(url: str) -> str:
    """Its scheme, host and port. Cameras take passwords before the host, in the path and after."""
    scheme, _, rest = url.partition("://")
    before, _, after = rest.rpartition("@")
    host = re.match(r"([\w.-]+|\[[\w:]+\])(:\d+)?(?=[/?]|$)", after)
    is_clear = host and not re.search("[/?]", before)  # or that `@` may lie within a password
    return f"{scheme}://{host[0] if host and is_clear else '…'}"


def check_url(url: str) -> None:
    """Refuse a password that would be read as the end of the host's name, and be sent there."""
    before = url.partition("://")[2].rpartition("@")[0]
    authority, *rest = re.split("[/?#]", before, maxsplit=1)
    if "#" in before or (rest and not re.fullmatch(r"(.*@)?(\[.*\]|[^:@]*)(:\d+)?", authority)):
        raise InputError(
            f"{public_name(url)}: in a user's name or password, write # as %23, / as %2F and ? as "
            "%3F."
        )


@dataclass(frozen=True)
class Loss:
    """Why no frames come for now."""

    cause: str
    reason: str


class Connection:
    """The frames of one unbroken connection. Iterate it once, and to its end."""

    def __init__(self, info: StreamInfo, stream: "StreamReader") -> None:
        self.problems: list[Problem] = []
        self.arrived = time.time()  # of the latest packet that was decoded
        self._decoder, self._stream = Decoder(info, self.problems, sparse=True), stream

    def __iter__(self) -> Iterator[VideoFrame]:
        return self._decoder.frames(self._packets())

    def _packets(self) -> Iterator[Any]:
        while item := self._stream.take():
            self.arrived, packet = item
            yield packet


class StreamReader:
    """Gives each `Connection`, and a `Loss` after it and for each try that fails, until `stop`.

    Packets wait undecoded, which takes little memory. If `MAX_BACKLOG_BYTES` of them do, the
    stream is given up until half are done, and that is a `Loss` too. An address that holds a
    finished video is read to its end, at the reader's pace.

    Args:
        fps: The rate of capture, if the stream's own is not that.
        patient: Keep trying an address that has never worked.
    """

    def __init__(self, url: str, fps: float | None, stop: threading.Event, patient: bool) -> None:
        self.title = public_name(url)
        self._url, self._fps, self._stop, self._patient = url, fps, stop, patient
        self._queue = SimpleQueue[Any]()
        self._received = self._taken = 0  # bytes; each is written by one thread only
        self._is_closed = False
        self.is_finite = False  # the address holds a finished video, so no train goes by unseen

    def __iter__(self) -> Iterator[Connection | Loss]:
        threading.Thread(target=self._receive, daemon=True).start()
        try:
            while item := self.take():
                if isinstance(item, Exception):
                    raise item
                if isinstance(item, StreamInfo):
                    yield Connection(item, self)
                elif isinstance(item, Loss):  # and not a packet that came just after `stop`
                    yield item
        finally:
            self._is_closed = True

    def take(self) -> Any:
        """The next thing that was received. None ends a connection, or else the stream."""
        while True:
            with suppress(Empty):
                item = self._queue.get(timeout=POLL_S)
                self._taken += item[1].size if isinstance(item, tuple) else 0
                return item
            if self._stop.is_set():
                return None

    @property
    def _is_wanted(self) -> bool:
        return not (self._is_closed or self._stop.is_set())

    def _receive(self) -> None:
        self._has_worked, give_up = False, time.monotonic() + FIRST_CONNECTION_S
        try:
            while self._is_wanted and (loss := self._connect()):
                if not (self._has_worked or self._patient) and time.monotonic() > give_up:
                    raise InputError(
                        f"{self.title}: {loss.reason}. Check the address, or add --watch to keep "
                        "trying."
                    )
                self._queue.put(loss)
                time.sleep(RETRY_S)
                if loss.cause == OVERRUN:
                    self._wait_for_room(MAX_BACKLOG_BYTES // 2)
        except Exception as error:  # for the reading thread to raise
            self._queue.put(error)
        self._queue.put(None)

    def _connect(self) -> Loss | None:
        """Receive for as long as it lasts. None if there is nothing more to ask for."""
        try:
            timeouts = OPEN_TIMEOUT_S, READ_TIMEOUT_S
            with av.open(self._url, options=OPTIONS, timeout=timeouts) as container:
                if not container.streams.video or not container.streams.video[0].codec_context:
                    return Loss(OUTAGE, "the stream holds no video that can be decoded")
                return self._forward(container, container.streams.video[0])
        except av.FFmpegError as error:  # only its `strerror` is free of the address
            why = "no answer" if isinstance(error, av.ExitError) else error.strerror
            if isinstance(error, REFUSED) and not self._has_worked:
                raise InputError(
                    f"{self.title}: {why}. Check the address, the user and the password."
                ) from None
            return Loss(OUTAGE, f"no connection ({why})")

    def _forward(self, container: Any, stream: Any) -> Loss | None:
        is_finished = self.is_finite = bool(container.duration) or (container.size or 0) > 0
        self._queue.put(StreamInfo.of(container, stream, self._fps))
        self._has_worked = True
        try:
            for packet in container.demux(stream):
                if is_finished:
                    self._wait_for_room(MAX_BACKLOG_BYTES // 8)
                elif self._received - self._taken > MAX_BACKLOG_BYTES:
                    return Loss(
                        OVERRUN, "the stream came faster than this machine could examine it"
                    )
                if not self._is_wanted:
                    return None
                self._received += packet.size
                self._queue.put((time.time(), packet))
        except av.FFmpegError as error:
            if not is_finished:
                raise
            # Asking again would examine its first trains twice.
            raise InputError(f"{self.title}: it broke off ({error.strerror}).") from None
        finally:
            self._queue.put(None)
        return None if is_finished else Loss(OUTAGE, "the stream ended")

    def _wait_for_room(self, backlog_bytes: int) -> None:
        while self._is_wanted and self._received - self._taken > backlog_bytes:
            time.sleep(POLL_S)
