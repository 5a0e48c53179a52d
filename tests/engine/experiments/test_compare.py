import csv
import shutil
import sys

import pytest
import yaml

import railzoo
from railzoo.cli.main import main
from railzoo.core.comparison import Comparison, Cost, Entry, Outcome, Scores
from railzoo.core.errors import InputError
from railzoo.engine.experiments.trial import undertrained
from railzoo.report.comparison import write_comparison
from railzoo.tasks.checkpoints import read_checkpoint
from tests.tiny import NARROW


def test_one_failure_loses_nothing_and_a_second_call_resumes(
    tiny_set, tiny_run, tmp_path, monkeypatch
):
    good, bad, out = tmp_path / "good.yaml", tmp_path / "bad.yaml", tmp_path / "out"
    good.write_text(yaml.safe_dump({"extends": "rail/fast", **NARROW["rail/fast"]}))
    bad.write_text("extends: good.yaml\nmodel: {loss: railzoo.losses.OwnLoss}")
    words = [
        "compare",
        bad,
        good,
        tiny_run,
        "--data.root",
        tiny_set,
        "--out",
        out,
        "--max_images",
        48,
    ]
    assert main(list(map(str, words))) == 3

    failed, trained, loaded = csv.DictReader(
        (out / "comparison.csv").read_text("utf-8-sig").splitlines()
    )
    assert "OwnLoss cannot train" in failed["state"]
    assert trained["state"] == "undertrained"
    assert float(loaded["mAP50"]) == railzoo.test(tiny_run, out=tmp_path)["figures"]["mAP50"]
    assert float(loaded["mAP50 low"]) <= float(loaded["mAP50"]) <= float(loaded["mAP50 high"])
    assert loaded["mAP50 input 10%"]
    assert int(loaded["parameters"]) == sum(
        w.numel() for w in read_checkpoint(tiny_run).network().parameters()
    )
    assert float(loaded["gflops"]) > 0
    assert (
        read_checkpoint(next(out.glob("*good/seed-0")) / "checkpoints/last.ckpt").card.training[
            "crops_seen"
        ]
        == 48
    )
    assert {"comparison.md", "comparison.html", "speed.png", "noise.png"} <= {
        p.name for p in out.iterdir()
    }

    monkeypatch.setattr(sys, "executable", shutil.which("false"))  # a process that just dies
    again = railzoo.compare([bad, good, tiny_run], tiny_set, out, ["--max_images", "48"])
    assert [len(entry.finished) for entry in again.entries] == [0, 1, 1]
    assert "status 1" in again.entries[0].outcomes[0].error
    with pytest.raises(InputError, match="other settings"):
        railzoo.compare([good], tiny_set, out, {"max_images": 96})


def test_seeds_give_a_mean_and_spread_and_names_stay_text(tmp_path):
    outcomes = [
        Outcome(scores={"clean": Scores({"mAP50": value}, {})}) for value in (0.5, 0.7, 0.9)
    ]
    entry = Entry("=1|<script>", outcomes, Cost(10, 2_000_000, 1, 8))
    write_comparison(Comparison(data="d", split="val", flags=[], entries=[entry]), tmp_path)
    assert r"| =1\|\<script\> |  | 0.700 ± 0.200 |" in (tmp_path / "comparison.md").read_text()
    assert "<script>" not in (tmp_path / "comparison.html").read_text()
    assert "\n'=1|" in (tmp_path / "comparison.csv").read_text()


@pytest.mark.parametrize(
    ("curve", "expected"),
    [
        ([0.2, 0.4, 0.5, 0.6], True),
        ([0.0, 0.01, 0.02, 0.02], True),
        ([0.5, 0.8, 0.82, 0.81], False),
    ],
)
def test_a_model_that_still_gains_is_undertrained(curve, expected, tmp_path):
    (tmp_path / "log.csv").write_text("train/loss,val/mAP50\n" + "".join(f"1,{v}\n" for v in curve))
    assert undertrained(tmp_path / "log.csv") is expected
