"""Runs of the release go on, and fine-tuning starts where its model stands."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from msgspec import structs

import railzoo
from railzoo.models.checkpoint import read_checkpoint
from railzoo.models.transfer import transfer_weights
from tests.tiny import NARROW

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("job", ["rail", "bogie"])
def test_a_stored_run_tests_resumes_and_exports(job, tiny_set, tiny_trains, tmp_path):
    run = shutil.copytree(STORED / f"{job}-run-format-1", tmp_path / "run")
    data, stored = (
        tiny_set if job == "rail" else tiny_trains,
        json.loads((run / "scores.json").read_text()),
    )
    figures = railzoo.validate(run, data)["figures"]
    assert figures["mAP50"] == pytest.approx(stored["figures"]["mAP50"], abs=0.02)
    railzoo.export_model(run, tmp_path / "model.onnx", data=data)
    assert railzoo.load(tmp_path / "model.onnx").card.threshold == stored["threshold"]

    last = run / "checkpoints/last.ckpt"
    steps = torch.load(last)["global_step"] + 2
    longer = {"trainer.max_epochs": 99, "trainer.max_steps": steps, "max_images": None}
    railzoo.fit(data=data, out=run, options=longer, resume=True)
    assert torch.load(last)["global_step"] == steps


def test_fine_tuning_keeps_scale_and_head_and_no_worse_model_is_best(tiny_set, tmp_path):
    start = STORED / "rail-run-format-1"
    options = {name: value for name, value in NARROW["rail/fast"].items() if name != "data.scale"}
    options |= {"model.start_from": start, "model.optimizer.lr": 3, "trainer.max_steps": 4}
    run = railzoo.fit("rail/fast", tiny_set, tmp_path / "run", options)
    before, best = read_checkpoint(start), read_checkpoint(run)
    assert best.card.plan == structs.replace(before.card.plan, head_only=True)
    torch.testing.assert_close(best.weights, before.weights)
    assert read_checkpoint(run / "checkpoints/last.ckpt").card.scores["val"]["mAP50"] < 0.5
    assert best.card.scores["val"]["mAP50"] > 0.8


def test_each_class_keeps_its_own_outputs_by_name():
    stored, images = read_checkpoint(STORED / "rail-run-format-1"), torch.rand(1, 1, 64, 64)
    network = stored.factory()(num_classes=3).eval()
    transfer_weights(network, stored, ["Dirt", "squat", "defect"])
    (boxes, scores), (old_boxes, old_scores) = network(images), stored.network()(images)
    torch.testing.assert_close((boxes, scores), (old_boxes, old_scores[..., [1, 0, 0]]))
