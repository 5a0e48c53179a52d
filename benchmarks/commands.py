"""Every command on a small input and a large one, and the share of a step that loading takes.

python -m benchmarks.commands RAIL400 SCRATCH

Each command is one Python call, so one run gives both times: the whole process, and the call alone
once its modules are imported. The large labelled set is rail400 linked thirty times over.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import patch

import msgspec
import numpy as np
from lightning import Callback

import railzoo
from railzoo.io.files import find_files, unused

STEPS = 220
PROGRAM = """
import sys, time, railzoo
from railzoo.cli import main as cli
def main(run=cli.main):
    getattr(railzoo, sys.argv[1])
    started = time.perf_counter()
    assert run(sys.argv[2:]) in (0, 3)
    print(time.perf_counter() - started)
cli.main = main
cli.run()
"""


def timed(function, line):
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, function, *line.split()], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return f"{time.perf_counter() - started:.1f} ({float(done.stdout.split()[-1]):.1f})"


def linked(source, target, times):
    for file in find_files(source / "images", {".jpg"}) + find_files(source / "labels", {".txt"}):
        for copy in range(times):
            link = target / file.relative_to(source).with_stem(f"{copy}-{file.stem}")
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(file)
    (target / "classes.txt").write_text("defect\ndirt\ngap")


def review(at):
    findings = msgspec.to_builtins(railzoo.read_findings(at / "seen").findings)
    verdicts = [finding | {"verdict": "accepted"} for finding in findings]
    (at / "review.json").write_text(json.dumps({"format": 1, "classes": [], "findings": verdicts}))
    return f"review {at}/review.json --frames {at}/track/images --out {at}/reviewed"


COMMANDS = {
    "check_data": lambda at, n: f"data check {at}/data --out {at}/check",
    "fit": lambda at, n: (
        f"fit --data.root {at}/data --out {at}/run --model.start_from shipped --trainer.max_steps 1"
    ),
    "validate": lambda at, n: f"validate --out {at}/run",
    "test": lambda at, n: f"test --out {at}/run",
    "export_model": lambda at, n: f"export {at}/run --out {at}/model.onnx",
    "compare": lambda at, n: f"compare {at}/run --out {at}/compared --noise",
    "sweep": lambda at, n: (
        f"sweep sweeps/hyperparameters --data.root {at}/data --out {at}/swept --count 1 "
        "--max_images 12"
    ),
    "simulate_rail": lambda at, n: f"simulate rail --out {at}/track --frames {200 * n}",
    "inspect_rail": lambda at, n: f"inspect rail {at}/track/images --out {at}/seen",
    "predict": lambda at, n: f"predict --out {at}/run --data.root {at}/track/images",
    "diff": lambda at, n: f"diff {at}/seen {at}/seen",
    "labels_from_review": lambda at, n: review(at),
    "simulate_bogie": lambda at, n: (
        f"simulate bogie --out {at}/train --kind freight --fps 30 --vehicles {2 * n}"
    ),
    "key_frames": lambda at, n: f"data keyframes {at}/train/pass.mp4 --out {at}/keys",
    "induce_faults": lambda at, n: f"simulate faults {at}/train --out {at}/faults",
    "inspect_bogie": lambda at, n: f"inspect bogie {at}/train/pass.mp4 --out {at}/examined",
    "demo": lambda at, n: f"demo --out {at}/demo",
}


class Stopwatch(Callback):
    """Of steps after the first twenty: their whole time, and that between one and the next."""

    def __init__(self):
        self.starts, self.ends = [], []

    def on_train_batch_start(self, *_):
        self.starts.append(time.perf_counter())

    def on_train_batch_end(self, *_):
        self.ends.append(time.perf_counter())


def loading_share(recipe, data, out, **options):
    flags = {"trainer.max_steps": STEPS, "trainer.limit_val_batches": 1, **options}
    with patch("railzoo.engine.training.Progress", return_value=(watch := Stopwatch())):
        railzoo.fit(recipe, data, unused(Path(out, "loading")), flags)
    whole, between = np.diff(watch.ends[20:]), np.subtract(watch.starts[21:], watch.ends[20:-1])
    share = between.sum() / whole.sum()
    print(recipe, options, f"{1000 * whole.mean():.0f} ms a step, {share:.0%} loading", flush=True)


def main(rail400, scratch):
    sizes = {Path(scratch, "small"): 1, Path(scratch, "large"): 10}
    for at, n in sizes.items():
        linked(Path(rail400).absolute(), at / "data", 1 if n == 1 else 30)
    for function, line in COMMANDS.items():
        print(
            function,
            *(timed(function, line(at, n)) for at, n in sizes.items()),
            sep=" | ",
            flush=True,
        )
    trains, shipped = f"{scratch}/small/train", {"segmenter.source": "shipped"}
    loading_share("rail/fast", rail400, scratch)
    loading_share("bogie/fast-segmenter", trains, scratch)
    loading_share("bogie/fast", trains, scratch, **shipped)
    loading_share("bogie/fast", trains, scratch, **shipped, **{"data.workers": 0})


if __name__ == "__main__":
    main(*sys.argv[1:])
