import csv
import shutil
import sys
from pathlib import Path

import pytest
import yaml

import railzoo
from railzoo.cli.main import main
from railzoo.core.comparison import Comparison, Cost, Entry, Outcome, Scores, Trial
from railzoo.core.errors import InputError
from railzoo.engine.experiments import bench
from railzoo.engine.experiments.trial import run_trial, undertrained
from railzoo.engine.scoring import scored_images
from railzoo.io.documents import read_document, write_json
from railzoo.report.comparison import write_comparison
from railzoo.tasks.checkpoints import read_checkpoint
from tests.tiny import NARROW


@pytest.mark.slow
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
    assert (trained["start"], loaded["start"]) == ("random weights", "its own checkpoint")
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
    again.entries.sort(key=lambda entry: len(entry.finished))
    assert [len(entry.finished) for entry in again.entries] == [0, 1, 1]
    assert "status 1" in again.entries[0].outcomes[0].error
    weak, strong = again.entries[1:]
    assert (weak.outcomes[0].found_nothing, weak.outcomes[0].undertrained) == (True, False)
    assert "mFI" not in weak.outcomes[0].scores["clean"].figures
    assert (weak.flags, strong.flags) == (["--max_images", "48"], [])
    assert again.reference == strong.name
    assert weak.differences["mAP50"].high < -0.5
    assert strong.name in (out / "comparison.tex").read_text().replace("\\_", "_")

    fewer = railzoo.compare([tiny_run], tiny_set, out, reference=weak.name)
    assert [entry.name for entry in fewer.entries] == [weak.name, strong.name]
    assert fewer.entries[1].differences["mAP50"].value == -weak.differences["mAP50"].value
    with pytest.raises(InputError, match="other data, folds or split"):
        railzoo.compare(["rail/ssd"], tiny_set, out, split="val")
    with pytest.raises(InputError, match="other settings"):
        railzoo.compare([good], tiny_set, out, {"max_images": 96})


def test_folds_score_a_recipe_and_outside_predictions_on_the_same_runs(
    tiny_set, tiny_run, tmp_path, monkeypatch
):
    def in_this_process(command, **_):
        stored, run, results, result = map(Path, command[3:7])
        write_json(result, run_trial(read_document(stored, Trial, 1), run, results))

    monkeypatch.setattr(bench.subprocess, "call", in_this_process)
    (peer := tmp_path / "peer").mkdir()
    for label in tiny_set.glob("labels/*/*"):  # perfect, but blind to the run called `train`
        rows = label.read_text().splitlines()
        rows = ["0 .02 .02 .01 .01"] if "train" in label.stem else rows
        (peer / label.name).write_text("".join(f"{row} .9\n" for row in rows))
    options = NARROW["rail/fast"] | {"max_images": 12, "data.group": "^[a-z]+"}
    models, out = {"ours": "rail/fast", "peer": peer}, tmp_path / "out"
    done = railzoo.compare(models, tiny_set, out, options, noise=[], folds=2, reference="ours")
    (outcome,) = done.entries[1].outcomes
    assert [fold["mAP50"] for fold in outcome.by_fold] == [0, 1]
    assert (outcome.origin, done.entries[1].cost) == ("predictions", None)
    assert outcome.scores["clean"].figures["mAP50"] == 0.5
    assert outcome.scores["clean"].intervals["mAP50"] == (0, 1)
    assert not done.entries[1].differences["mAP50"].is_clear
    tested = scored_images(out / "ours/seed-0-fold-0", None, "test")
    assert sorted(tested) == sorted(tiny_set.glob("images/train/*"))
    with pytest.raises(InputError, match="trained already"):
        railzoo.compare([tiny_run], tiny_set, tmp_path / "other", folds=2)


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
        ([0.0, 0.01, 0.02, 0.02], False),
        ([0.5, 0.8, 0.82, 0.81], False),
    ],
)
def test_a_model_that_still_gains_is_undertrained(curve, expected, tmp_path):
    (tmp_path / "log.csv").write_text("train/loss,val/mAP50\n" + "".join(f"1,{v}\n" for v in curve))
    assert undertrained(tmp_path / "log.csv") is expected
