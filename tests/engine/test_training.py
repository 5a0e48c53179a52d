import csv
import json
import shutil

import pytest
import torch
from lightning import Callback

import railzoo
from railzoo.cli.main import main
from railzoo.core.errors import InputError
from railzoo.data.detection import DetectionData
from railzoo.engine.options import as_flags
from railzoo.engine.scoring import scored_images
from railzoo.io.images import write_image
from railzoo.tasks.checkpoints import BEST, LAST, read_checkpoint
from railzoo.testing.tiny import rail_picture, write_tiny_set
from tests.tiny import NARROW

BRIEF = NARROW["rail/fast"] | {
    "data.epoch_crops": 48,
    "trainer.max_epochs": 4,
    "model.optimizer": "torch.optim.AdamW",
}


class Crash(Callback):
    armed = True

    def on_train_batch_end(self, trainer, *_):
        if Crash.armed and trainer.global_step == 10:
            raise MemoryError


def log_of(run):
    return list(csv.DictReader((run / "metrics.csv").read_text().splitlines()))


def test_the_commands_go_from_fit_to_findings(tiny_set, tmp_path, monkeypatch):
    name = "rail/fast"
    monkeypatch.chdir(tmp_path)
    recipe = ["--config", name, "--data.root", str(tiny_set), "--out", "run"]
    assert main(["fit", *recipe, *as_flags(NARROW[name]), "--trainer.max_steps", "3"]) == 0
    # After three steps the model finds nothing, so what it inspects is never complete.
    assert [main([command, *recipe]) for command in ("validate", "test", "predict")] == [0, 0, 3]
    assert main(["export", "run", "--out", "model.onnx"]) == 0
    frames = str(tiny_set / "images/val")
    assert main(["inspect", "rail", frames, "--model", "model.onnx", "--out", "seen"]) == 3
    assert [gap.cause for gap in railzoo.read_findings("seen").not_inspected] == ["weak model"]
    assert json.loads((tmp_path / "seen/findings.json").read_text())["frames"] == 6
    assert json.loads((tmp_path / "run/predict/findings.json").read_text())["frames"] == 24
    assert json.loads((tmp_path / "run/test/scores.json").read_text())["boxes"] == 12


def test_a_run_learns_and_leaves_its_records(tiny_run, tmp_path):
    names = {
        "config.yaml",
        "metrics.csv",
        "curves.png",
        "precision_recall.png",
        "confusion.png",
        "samples.png",
    }
    assert names <= {path.name for path in tiny_run.iterdir()}
    scores = railzoo.test(tiny_run, out=tmp_path, options={"data.mm_per_px": 1})
    low, high = scores["intervals"]["mAP50"]
    assert 0.8 < scores["figures"]["mAP50"] <= high
    assert low <= scores["figures"]["mAP50"]
    assert scores["threshold"] == read_checkpoint(tiny_run).card.threshold
    assert "false_alarms_per_km" in scores["recall_against_false_alarms"][0]
    assert read_checkpoint(tiny_run).card.not_defects == ["dirt"]
    assert (
        str(tiny_run.parent).encode()
        not in read_checkpoint(tiny_run).card.training["data"].encode()
    )


def test_a_crashed_run_resumes_with_its_optimiser_schedule_and_log(tiny_set, tmp_path, monkeypatch):
    whole = railzoo.fit("rail/fast", tiny_set, tmp_path / "whole", BRIEF)
    with pytest.raises(MemoryError):
        railzoo.fit(
            "rail/fast",
            tiny_set,
            tmp_path / "run",
            BRIEF | {"trainer.callbacks": f"{__name__}.Crash"},
        )
    before = log_of(tmp_path / "run")
    monkeypatch.setattr(Crash, "armed", False)
    run = railzoo.fit(out=tmp_path / "run", resume=True)
    assert len(before) == 2
    assert log_of(run)[:2] == before
    assert [(row["step"], row["lr"]) for row in log_of(run)] == [
        (row["step"], row["lr"]) for row in log_of(whole)
    ]
    assert (
        torch.load(run / LAST, weights_only=True)["optimizer_states"][0]["state"][0]["step"] == 16
    )


def test_a_time_budget_ends_with_the_rate_at_its_floor(tiny_set, tmp_path):
    options = NARROW["rail/fast"] | {"trainer.max_time": "00:00:00:03", "model.optimizer.lr": 0.01}
    run = railzoo.fit("rail/fast", tiny_set, tmp_path / "run", options)
    assert float(log_of(run)[-1]["lr"]) < 0.001
    assert (run / BEST).is_file()


def test_the_papers_schedule_swaps_in(tiny_set, tmp_path):
    options = {
        "model.scheduler": "railzoo.tasks.PaperPlateau",
        "model.scheduler.min_change": 99,
        "model.optimizer.lr": 0.001,
    }
    run = railzoo.fit("rail/fast", tiny_set, tmp_path / "run", BRIEF | options)
    assert float(log_of(run)[-1]["lr"]) < 0.0002


def test_fit_starts_from_the_shipped_weights(tiny_set, tmp_path):
    options = {"model.start_from": "shipped", "trainer.max_steps": 1, "model.optimizer.lr": 1e-9}
    tuned, start = (
        read_checkpoint(railzoo.fit(data=tiny_set, out=tmp_path / "run", options=options)),
        read_checkpoint("shipped"),
    )
    first = next(iter(start.weights))
    torch.testing.assert_close(tuned.weights[first], start.weights[first])
    assert tuned.card.classes == ["defect", "dirt"]


def test_test_uses_the_split_that_the_run_made(tiny_set, tmp_path):
    flat = tmp_path / "flat"
    flat.mkdir()
    for file in tiny_set.rglob("*.*"):
        shutil.copy(file, flat)
    run = railzoo.fit(
        "rail/fast",
        flat,
        tmp_path / "run",
        BRIEF | {"data.group": "^[a-z]+", "trainer.max_epochs": 1},
    )
    assert railzoo.test(run)["frames"] == 6
    assert railzoo.test(run, options={"data.group": None})["frames"] == 4


def test_a_run_is_never_overwritten(tiny_run, tiny_set):
    with pytest.raises(InputError, match="not empty"):
        railzoo.fit(data=tiny_set, out=tiny_run)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--config", "rail/fats"], "Did you mean rail/fast?"),
        (["--trainer.max_epcohs", "1"], "Did you mean --trainer.max_epochs?"),
        (["--data.batch_size", "many"], "batch_size"),
        (["--data.batch_size", "0"], "at least 2"),
        (["--model.network.neck.width", "0"], "0 channels wide"),
        (["--data.root", "nowhere"], "nowhere: no such folder"),
        (["--model.loss", "railzoo.losses.AnchorLoss"], "AnchorLoss cannot train"),
        (["--model.loss", "railzoo.losses.OwnLoss"], "has no loss of its own"),
        (["--config", "rail/ssd", "--model.loss.box_loss", "giou"], "box_loss"),
        (["--data", "railzoo.data.parts.SegmentationData"], "needs DetectionData"),
        (["--config", "bogie/fast"], "none of its 24 pictures has outlines"),
        (["--model.network.neck", "Passthrough", "--model.network.neck.skips", "3"], "4 strides"),
        (["--trainer.max_time", "5min"], "DD:HH:MM:SS"),
        (
            [
                "--config",
                "rail/mobilenet-yolov4",
                "--model.network.backbone.name",
                "mobilenetv3_small_050",
            ],
            "pretrained false",
        ),
    ],
)
def test_a_mistake_gets_a_short_message_and_leaves_nothing(
    flags, message, tiny_set, tmp_path, capsys
):
    assert main(["fit", "--data.root", str(tiny_set), "--out", str(tmp_path / "run"), *flags]) == 2
    last = capsys.readouterr().err.splitlines()[-1]
    assert message in last
    assert len(last) < 500
    assert not (tmp_path / "run").exists()


def test_new_pictures_do_not_shift_a_runs_split_but_edited_labels_count(tmp_path):
    root = write_tiny_set(tmp_path / "data", [("all", 40)])
    run = railzoo.fit("rail/fast", root, tmp_path / "run", BRIEF | {"trainer.max_epochs": 1})
    held_out = scored_images(run, None, "test")
    for index in range(20):
        shutil.copy(root / "labels/all/all0.txt", root / f"labels/all/added{index}.txt")
        write_image(root / f"images/all/added{index}.png", rail_picture(seed=index))
    assert [sample.image for sample in DetectionData(str(root)).samples("test")] != held_out
    assert scored_images(run, None, "test") == held_out

    (root / f"labels/all/{held_out[0].stem}.txt").write_text("")
    moved = root.rename(tmp_path / "moved")
    assert railzoo.test(run, moved)["boxes"] == 2 * len(held_out) - 2


def test_a_weak_model_still_reports(tiny_set, tmp_path):
    run = railzoo.fit("rail/fast", tiny_set, tmp_path / "run", BRIEF | {"trainer.max_epochs": 1})
    findings = railzoo.inspect_rail(tiny_set / "images/val", model=run).findings
    assert 0 < max(finding.score for finding in findings) < 0.25
