"""A trackside camera for tests and benchmarks: a real RTSP server on loopback, fed from a video."""

import json
import os
import socket
import subprocess
import threading
import time
from contextlib import suppress
from fractions import Fraction

import av

from railzoo.io.video import VideoReader

USER, PASSWORD = "examiner", "s3cret-Pa55"
ONLY_RTSP = {f"MTX_{name}": "no" for name in ("RTMP", "HLS", "WEBRTC", "SRT", "MOQ")}


def join_passes(videos, path, gap_s, fps=30, bits_per_pixel=None):
    """One video as a camera codes it, with the empty scene before each pass and after the last.

    Returns the frame at which each pass starts.
    """
    starts = []
    with av.open(path, "w") as container:
        options = {"g": str(round(fps)), "bf": "0"}
        options |= (
            {"preset": "veryfast"} if bits_per_pixel else {"preset": "ultrafast", "crf": "20"}
        )
        stream, count = container.add_stream("libx264", round(fps), options=options), 0

        def add(image, times=1):
            nonlocal count
            frame = av.VideoFrame.from_ndarray(image, "rgb24").reformat(format="yuv420p")
            if not count:
                stream.codec_context.width = frame.width
                stream.codec_context.height = frame.height
                stream.codec_context.bit_rate = round((bits_per_pixel or 0) * fps * image.size / 3)
            for _ in range(times):
                frame.pts, count = count, count + 1
                container.mux(stream.encode(frame))

        for video in videos:
            for frame in VideoReader(video):
                image = frame.pixels(frame.size[0], True)
                if not frame.index:
                    add(image, round(gap_s * fps))
                    starts.append(count)
                add(image)
        add(image, round(gap_s * fps))
        container.mux(stream.encode())
    return starts


class Camera:
    """mediamtx on a free port of this machine, asking for a password."""

    def __init__(self, folder):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"rtsp://{USER}:{PASSWORD}@127.0.0.1:{self.port}/track"
        rights = [{"action": "publish"}, {"action": "read"}]
        settings = {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "writeQueueSize": 8192,
            "authInternalUsers": [{"user": USER, "pass": PASSWORD, "permissions": rights}],
            "paths": {"track": {}},
        }
        self.folder, self.server = folder, None
        self.sent = []  # when each frame of the video was due, by `time.time`
        self._closed = threading.Event()
        (folder / "mediamtx.yml").write_text(json.dumps(settings))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self.kill()

    def start(self):
        with (self.folder / "mediamtx.log").open("a") as log:
            self.server = subprocess.Popen(
                ["mediamtx", "mediamtx.yml"],
                cwd=self.folder,
                stdout=log,
                env=os.environ | ONLY_RTSP,
            )
        while self.server.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.05)
        raise RuntimeError((self.folder / "mediamtx.log").read_text())

    def kill(self):
        self.server.kill()
        self.server.wait()

    def play(self, video, speed=1, times=1, ready=lambda: True, idle_s=0):
        """Send it on a thread, which is returned. Frames go by while the server is down.

        Its first second, which must be empty, is repeated until `ready()`, and `idle_s` times
        after each playing.
        """
        args = video, speed, times, ready, idle_s
        thread = threading.Thread(target=self._play, args=args, daemon=True)
        thread.start()
        return thread

    def _play(self, video, speed, times, ready, idle_s):
        with av.open(video) as source:
            template = source.streams.video[0]
            fps = round(float(template.average_rate))
            packets = [(bytes(p), p.is_keyframe) for p in source.demux(template) if p.size]

            def schedule():
                while not ready():
                    yield from ((packet, False) for packet in packets[:fps])
                for _ in range(times):
                    yield from ((packet, True) for packet in packets)
                    yield from ((packet, False) for packet in packets[:fps] * idle_s)

            target, started = None, time.time()
            for number, ((content, is_key), counts) in enumerate(schedule()):
                if self._closed.wait(max(started + number / fps / speed - time.time(), 0)):
                    break
                self.sent += [time.time()] * counts
                try:
                    if not target and is_key:
                        target = av.open(self.url, "w", "rtsp", {"rtsp_transport": "tcp"})
                        stream = target.add_stream_from_template(template)
                    if target:
                        packet = av.Packet(content)
                        packet.stream, packet.is_keyframe = stream, is_key
                        packet.time_base, packet.pts = Fraction(1, fps), number
                        packet.dts = number
                        target.mux(packet)
                except av.FFmpegError:
                    target = _close(target)
            _close(target)


def _close(container):
    if container:
        with suppress(av.FFmpegError):
            container.close()
