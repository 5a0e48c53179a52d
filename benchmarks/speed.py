"""Frames a second from JPEG file to result, ours beside the peer's, taking turns in one run.

python -m benchmarks.speed RAIL400 PEER [MODEL.onnx ...]
"""

import argparse
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

import railzoo
from benchmarks.peer import COLUMNS, STRIP_SIZE, predict_strip
from railzoo.core.parallel import cores, on_all_cores
from railzoo.io.images import ImageReader

ROUNDS = 5


def decode(path):
    return ImageReader(path).grey(4)


def peer_graph(folder):
    """The peer's network in our pipeline: our decoding, a stream a core, and no output files."""
    import openvino

    config = {"NUM_STREAMS": cores(), "ENABLE_CPU_PINNING": False}
    compiled, local = (
        openvino.Core().compile_model(next(folder.glob("*.xml")), "CPU", config),
        threading.local(),
    )

    def run(path):
        if not hasattr(local, "request"):
            local.request = compiled.create_infer_request()
        strip = decode(path)[:, COLUMNS[0] // 4 : COLUMNS[1] // 4]
        tile = np.zeros((1, 3, *STRIP_SIZE), np.float32)
        tile[..., : strip.shape[0], : strip.shape[1]] = strip / np.float32(255)
        return local.request.infer(tile)[0]

    return run


def inspect(paths, model):
    with tempfile.TemporaryDirectory() as out:
        railzoo.inspect_rail(paths, out, model, report=False)


def seconds(call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def command_seconds(*words):
    run = partial(
        subprocess.run, [sys.executable, "-m", "railzoo", *words], capture_output=True, check=True
    )
    return median(seconds(run) for _ in range(ROUNDS))


def main():
    from ultralytics import YOLO

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rail400", type=Path)
    parser.add_argument("peer", type=Path, help="the output of benchmarks.peer")
    parser.add_argument("models", nargs="*")
    args = parser.parse_args()
    paths = sorted(args.rail400.glob("images/*/*.jpg"))
    strip, whole = (
        YOLO(args.peer / f"{name}_openvino_model", task="detect") for name in ("strip", "whole")
    )
    graph = peer_graph(args.peer / "strip_openvino_model")
    runs = {
        "peer, tuned": lambda files: [predict_strip(strip, file) and None for file in files],
        "peer, whole frame": lambda files: [
            whole.predict(file, imgsz=640, verbose=False) and None for file in files
        ],
        "decoding alone": lambda files: sum(1 for _ in on_all_cores(decode, files)),
        "peer's graph, our pipeline": lambda files: sum(1 for _ in on_all_cores(graph, files)),
    }
    for name in ["shipped", *args.models]:
        model = railzoo.load(name)
        runs[f"{Path(name).name} on {model.engine_name}"] = partial(inspect, model=model)
    for run in runs.values():
        run(paths[:16])
    rounds = [
        {name: len(paths) / seconds(partial(run, paths)) for name, run in runs.items()}
        for _ in range(ROUNDS)
    ]
    bases = list(runs)[:3]
    print(
        f"{len(paths)} frames, {cores()} cores, median of {ROUNDS}; frames/s, then against {bases}"
    )
    for name in runs:
        ratios = "".join(f"{median(r[name] / r[base] for r in rounds):7.2f}" for base in bases)
        print(f"{name:44}{median(r[name] for r in rounds):6.0f}{ratios}")
    with tempfile.TemporaryDirectory() as out:
        one = command_seconds(
            "inspect", "rail", paths[0], "--out", out, "--overwrite", "--no-report"
        )
    print(f"--help {command_seconds('--help'):.2f} s; one frame {one:.2f} s")


if __name__ == "__main__":
    main()
