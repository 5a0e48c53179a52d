"""`inspect bogie` against bare decoding and against Ultralytics, and its memory.

python -m benchmarks.video_speed FOLDER

The 1080p, 240 frames/s pass is made in FOLDER unless it is there. Install Ultralytics by hand.
"""

import json
import os
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path
from statistics import median
from unittest.mock import patch

import av

import railzoo

ROUNDS, PEER_FRAMES = 3, 500


def frames_of(video):
    with av.open(video) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        yield from container.decode(video=0)


def peer(folder, video):
    """Its weights are random, so it finds nothing and has no masks to build: its best case."""
    os.environ["YOLO_OFFLINE"] = "1"
    from ultralytics import YOLO, settings

    settings.update(sync=False)
    exported = folder / "yolo26n-seg_openvino_model"
    if not exported.exists():
        YOLO("yolo26n-seg.yaml").save(folder / "yolo26n-seg.pt")
        YOLO(folder / "yolo26n-seg.pt").export(format="openvino", imgsz=(256, 448))
    model = YOLO(exported, task="segment")
    return lambda: sum(
        1
        for _ in islice(
            model.predict(video, imgsz=(256, 448), stream=True, verbose=False), PEER_FRAMES
        )
    )


def remuxed(video, path, times):
    with av.open(path, "w") as target:
        stream, offset = None, 0
        for _ in range(times):
            with av.open(video) as source:
                stream = stream or target.add_stream_from_template(source.streams.video[0])
                for packet in (p for p in source.demux(video=0) if p.dts is not None):
                    packet.pts, packet.dts, packet.stream = (
                        packet.pts + offset,
                        packet.dts + offset,
                        stream,
                    )
                    target.mux(packet)
                offset += source.streams.video[0].duration
    return path


def command(video, out, *flags):
    started = time.perf_counter()
    child = subprocess.Popen(
        [
            sys.executable,
            "-m",
            "railzoo",
            "inspect",
            "bogie",
            video,
            "--out",
            out,
            "--overwrite",
            *flags,
        ],
        stderr=subprocess.DEVNULL,
    )
    peak = os.wait4(child.pid, 0)[2].ru_maxrss / 1024
    bogies = len(railzoo.read_findings(out).bogies)
    print(
        video.name,
        *flags,
        f"{time.perf_counter() - started:.1f} s, {peak:.0f} MB, {bogies} bogies",
        flush=True,
    )


def main(folder):
    folder = Path(folder)
    video = folder / "pass.mp4"
    if not folder.exists():
        railzoo.simulate_bogie(folder, 1, 7000, "mixed", 10, size=(1920, 1080), fps=240, views=0)
    target = json.loads((folder / "truth.json").read_text())
    seconds = target["frames"] / target["fps"]
    rate = video.stat().st_size * 8e-6 / seconds
    print(f"{seconds:.1f} s at {rate:.1f} Mbit/s, {len(target['bogies'])} bogies")
    # Before the peer is loaded: a child's peak memory starts from its parent's.
    command(video, folder / "out")
    command(video, folder / "out", "--no-report")
    command(remuxed(video, folder / "long.mp4", 10), folder / "out", "--no-report")
    (folder / "long.mp4").unlink()
    model = railzoo.load("shipped-bogie")

    def ours():
        run = railzoo.inspect_bogie(video, folder / "out", model, report=False, overwrite=True)
        assert len(run.bogies) == len(target["bogies"])
        return run.frames

    runners = {
        "decoding": lambda: sum(1 for _ in frames_of(video)),
        "railzoo": ours,
        "railzoo, decoding every frame": patch("railzoo.io.video.decoder.SPARSE_FROM_FPS", 999)(
            ours
        ),
        "peer": peer(folder, video),
    }
    rates = {name: [] for name in runners}
    for _ in range(ROUNDS):
        for name, run in runners.items():
            started = time.perf_counter()
            rates[name].append(run() / (time.perf_counter() - started))
    for name, own in rates.items():
        ratio = median(a / b for a, b in zip(rates["railzoo"], own, strict=True))
        print(f"{name}: {median(own):.0f} frames/s; railzoo is {ratio:.2f}× that")


if __name__ == "__main__":
    main(*sys.argv[1:])
