"""Two CPU processes, on loopback."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import railzoo
from railzoo.engine.options import as_flags
from railzoo.io.images import encode
from railzoo.testing.tiny import write_tiny_set
from tests.tiny import NARROW

TWO = {"trainer.devices": 2, "trainer.accelerator": "cpu", "trainer.strategy": "ddp"}


def run(*words, **options):
    loopback = {"MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "railzoo", *map(str, words), *as_flags(options)]
    done = subprocess.run(
        command, env=os.environ | loopback, capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done.stderr
    return done.stderr


def same_scores(ours, theirs):
    assert ours["frames"] == theirs["frames"]
    assert ours["figures"] == pytest.approx(theirs["figures"], abs=1e-5)
    assert ours["intervals"]["mAP50"] == pytest.approx(theirs["intervals"]["mAP50"], abs=1e-5)


def test_an_odd_number_of_pictures_and_a_rank_that_finds_nothing(tiny_run, tmp_path):
    data = write_tiny_set(tmp_path / "data", (("train", 2), ("val", 2), ("test", 5)))
    for name in ("test3.png", "test4.png"):  # the second rank's share shows no rail
        (data / "images/test" / name).write_bytes(encode(np.zeros((128, 160), np.uint8), ".png"))
    alone = railzoo.test(tiny_run, data, tmp_path / "one")
    run("test", "--ckpt_path", tiny_run, "--data.root", data, "--out", tmp_path / "two", **TWO)
    assert [path.name for path in (tmp_path / "two").iterdir()] == ["test"]
    same_scores(json.loads((tmp_path / "two/test/scores.json").read_text()), alone)
    assert alone["figures"]["recall"] == pytest.approx(0.6, abs=0.11)


@pytest.mark.slow
def test_both_bogie_stages_train_with_a_rank_that_has_no_picture(tiny_trains, tmp_path):
    options = (
        NARROW["bogie/fast"]
        | TWO
        | {"max_images": 40, "data.validate_on": "frame_0000(0[0-9]|1[01])"}
    )
    said = run(
        "fit",
        "--config",
        "bogie/fast",
        "--data.root",
        tiny_trains,
        "--out",
        tmp_path / "run",
        **options,
    )
    assert said.count("Figures and plots") == 2
    for folder in (tmp_path / "run/segmenter", tmp_path / "run"):
        same_scores(json.loads((folder / "scores.json").read_text()), railzoo.validate(folder))
    assert railzoo.load(tmp_path / "run").card.training["segmenter"]["crops_seen"] == 28
