"""Every command on a small input and a large one, and the share of a step that loading takes.

python -m tests.benchmarks.commands RAIL400 SCRATCH

Each command is one Python call, so one run gives both times: the whole process, and the call alone
once its modules are imported. The large labelled set is rail400 linked thirty times over.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import msgspec
from lightning.pytorch.profilers import SimpleProfiler

import railzoo
from railzoo.api.recipes import Recipe, as_flags, quiet_libraries, recipe_files
from railzoo.io.files import find_files
from railzoo.tasks.checkpoints import read_checkpoint

PROGRAM = """
import sys, time, railzoo
from railzoo.cli.main import main
getattr(railzoo, sys.argv[1])
started = time.perf_counter()
assert main(sys.argv[2:]) in (0, 3)
print(time.perf_counter() - started)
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
    "test": lambda at, n: f"test --out {at}/run",
    "export_model": lambda at, n: f"export {at}/run --out {at}/model.onnx",
    "simulate_rail": lambda at, n: f"simulate rail --out {at}/track --frames {20 * n}",
    "inspect_rail": lambda at, n: f"inspect rail {at}/track/images --out {at}/seen",
    "diff": lambda at, n: f"diff {at}/seen {at}/seen",
    "labels_from_review": lambda at, n: review(at),
    "simulate_bogie": lambda at, n: (
        f"simulate bogie --out {at}/train --kind freight --fps 30 --vehicles {2 * n}"
    ),
    "key_frames": lambda at, n: f"data keyframes {at}/train/pass.mp4 --out {at}/keys",
    "induce_faults": lambda at, n: f"simulate faults {at}/train --out {at}/faults",
    "inspect_bogie": lambda at, n: f"inspect bogie {at}/train/pass.mp4 --out {at}/examined",
}


@quiet_libraries()
def loading_share(recipe, data, **options):
    flags = {"data.root": data, "trainer.max_steps": 60, "trainer.limit_val_batches": 0}
    cli = Recipe(recipe_files(recipe), as_flags(flags | options))
    if recipe == "bogie/fast":
        cli.model.use_segmenter(read_checkpoint("shipped", "segmentation"))
    cli.trainer.profiler = profiler = SimpleProfiler()
    profiler.describe = lambda: None
    cli.trainer.fit(cli.model, datamodule=cli.datamodule)
    spent = profiler.recorded_durations
    loading, step = (
        sum(spent[name][20:])
        for name in ("[_TrainingEpochLoop].train_dataloader_next", "run_training_batch")
    )
    print(f"{recipe}: loading takes {loading / (loading + step):.0%} of a step", flush=True)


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
    loading_share("rail/fast", rail400)
    for recipe in ("bogie/fast-segmenter", "bogie/fast"):
        loading_share(recipe, f"{scratch}/small/train")


if __name__ == "__main__":
    main(*sys.argv[1:])
