"""Each long command is killed twenty times at random, and started again each time."""

import csv
import json
import random
import subprocess
import sys
import time

import pytest
import yaml
from PIL import Image

import railzoo
from railzoo.api.recipes import as_flags
from railzoo.io.video import Footage
from railzoo.tasks.checkpoints import read_checkpoint
from tests.tiny import NARROW

pytestmark = pytest.mark.slow
KILLS = 20


def whole(path):
    """Fails for a file that was cut short."""
    if path.suffix in (".json", ".job"):
        json.loads(path.read_text())
    elif path.suffix == ".ckpt":
        read_checkpoint(path)
    elif path.suffix == ".png":
        Image.open(path).load()
    elif path.suffix == ".csv":
        assert len(set(map(len, csv.reader(path.read_text("utf-8-sig").splitlines())))) == 1
    elif path.suffix == ".html":
        assert path.read_text().rstrip().endswith("</html>")
    elif path.suffix == ".mp4":
        assert list(footage := Footage(path))
        assert not footage.problems


def survive(words, folder, last, seconds, progress=lambda _: 0, again=lambda _: []):
    """Returns the folders that were finished, which `last` marks. `progress` must never fall."""
    rng, kills, finished, before = random.Random(0), 0, [], 0
    while kills < KILLS or not finished:
        out = folder / str(len(finished))
        command = [
            sys.executable,
            "-m",
            "railzoo",
            *map(str, words),
            "--out",
            str(out),
            *again(out),
        ]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
            try:
                said = child.communicate(timeout=rng.uniform(*seconds) if kills < KILLS else 300)[1]
                assert child.returncode in (0, 3), said
            except subprocess.TimeoutExpired:
                child.kill()
                kills += 1
        time.sleep(0.1)
        for path in out.rglob("[!.]*.*"):
            whole(path)
        assert progress(out) >= before
        before = progress(out)
        if (out / last).exists():
            finished.append(out)
            before = 0
    return finished


def epochs(run):
    last = next(run.rglob("last.ckpt"), None)
    return (last and read_checkpoint(last).card.training["crops_seen"]) or 0


def test_fit(tiny_set, tmp_path):
    options = NARROW["rail/fast"] | {
        "data.root": tiny_set,
        "data.epoch_crops": 240,
        "trainer.max_epochs": 30,
    }

    def again(run):
        return ["--resume"] if (run / "config.yaml").exists() else []

    for run in survive(["fit", *as_flags(options)], tmp_path, "scores.json", (3, 9), epochs, again):
        rows = csv.DictReader((run / "metrics.csv").read_text().splitlines())
        assert [int(row["epoch"]) for row in rows] == list(range(30))


def test_compare(tiny_set, tmp_path):
    (tmp_path / "a.yaml").write_text(
        yaml.safe_dump({"extends": "rail/fast", **NARROW["rail/fast"]})
    )
    words = [
        "compare",
        tmp_path / "a.yaml",
        "--data.root",
        tiny_set,
        "--max_images",
        1200,
        "--seeds",
        0,
        1,
        2,
    ]

    def done(out):
        return len(list(out.glob("jobs/[!.]*.json"))) + len(list(out.rglob("last.ckpt")))

    for out in survive(words, tmp_path, "comparison.json", (6, 16), done):
        assert [
            o["error"]
            for o in json.loads((out / "comparison.json").read_text())["entries"][0]["outcomes"]
        ] == [None] * 3


def test_inspect_rail(tmp_path):
    frames = railzoo.simulate_rail(tmp_path / "track", 40) / "images"
    for n in range(40, 600):
        (frames / f"frame_{n:06d}.jpg").hardlink_to(frames / f"frame_{n % 40:06d}.jpg")
    expected = railzoo.inspect_rail(frames).findings
    for out in survive(["inspect", "rail", frames], tmp_path, "findings.json", (0.4, 2)):
        assert railzoo.read_findings(out).findings == expected


def test_inspect_bogie(tmp_path):
    video = (
        railzoo.simulate_bogie(tmp_path / "train", 1, 28, "freight", 1, 1, (640, 360), 30, 0)
        / "pass.mp4"
    )
    expected = railzoo.inspect_bogie(video).findings
    for out in survive(
        ["inspect", "bogie", video, "--annotate"], tmp_path, "findings.json", (0.8, 3.5)
    ):
        assert railzoo.read_findings(out).findings == expected
        assert (out / "report.html").exists()
