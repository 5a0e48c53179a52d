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
from railzoo.engine.options import as_flags
from railzoo.io.files import stamp_of
from railzoo.io.video import VideoReader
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
        assert list(reader := VideoReader(path))
        assert not reader.problems


def contents(folder):
    return {path: stamp_of(path) for path in folder.rglob("*")}


def survive(words, folder, last, seconds, progress, again=lambda _: []):
    """Returns the folders that were finished, which `last` marks. `progress` must never fall.

    A kill comes within `seconds` of the first write, so that none is spent on starting up.
    """
    rng, kills, finished, before, kept = random.Random(0), 0, [], 0, 0
    while kills < KILLS or not finished:
        out = folder / str(len(finished))
        command = [sys.executable, "-m", "railzoo", *map(str, words), "--out", out, *again(out)]
        untouched = contents(out)
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
            while child.poll() is None and contents(out) == untouched:
                time.sleep(0.02)
            try:
                said = child.communicate(timeout=rng.uniform(0, seconds) if kills < KILLS else 600)[
                    1
                ]
                assert child.returncode in (0, 3), said
            except subprocess.TimeoutExpired:
                child.kill()
                kills += 1
        time.sleep(0.2)
        for path in out.rglob("[!.]*.*"):
            whole(path)
        if (out / last).exists():
            finished.append(out)
            before = 0
        else:
            assert progress(out) >= before
            before = progress(out)
            kept += bool(before)
    assert kept >= KILLS / 4, "too few kills came after some work was finished"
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

    for run in survive(["fit", *as_flags(options)], tmp_path, "scores.json", 3, epochs, again):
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

    for out in survive(words, tmp_path, "comparison.json", 14, done):
        assert [
            o["error"]
            for o in json.loads((out / "comparison.json").read_text())["entries"][0]["outcomes"]
        ] == [None] * 3


def test_inspect_rail(tmp_path):
    frames = railzoo.simulate_rail(tmp_path / "track", 40) / "images"
    for n in range(40, 600):
        (frames / f"frame_{n:06d}.jpg").hardlink_to(frames / f"frame_{n % 40:06d}.jpg")
    expected = railzoo.inspect_rail(frames).findings

    def done(out):
        return sum(path.read_bytes().count(b"\n") for path in out.glob("unfinished.jsonl"))

    for out in survive(["inspect", "rail", frames], tmp_path, "findings.json", 0.7, done):
        assert railzoo.read_findings(out).findings == expected


def test_inspect_bogie(tmp_path):
    video = (
        railzoo.simulate_bogie(tmp_path / "train", 1, 28, "freight", 3, 1, (640, 360), 30, 0)
        / "pass.mp4"
    )
    expected = railzoo.inspect_bogie(video).findings

    def done(out):
        return sum(len(railzoo.read_findings(path).bogies) for path in out.glob("unfinished.json"))

    for out in survive(
        ["inspect", "bogie", video, "--annotate"], tmp_path, "findings.json", 2, done
    ):
        assert railzoo.read_findings(out).findings == expected
        assert (out / "report.html").exists()
