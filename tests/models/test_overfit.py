"""Every architecture, at full size and from random weights, can learn a few pictures by heart."""

import shutil
from dataclasses import fields

import pytest

import railzoo
from railzoo.data.augment import RailAugment
from railzoo.testing.tiny import write_tiny_set
from tests.tiny import NARROW

pytestmark = pytest.mark.slow
DETECTORS = ["fast", "mobilenet-yolov4", "yolov2", "yolov2-bifold", "yolov3", "yolov4", "yolov5"]
DETECTORS += ["ssd", "rcnn", "fast-rcnn", "faster-rcnn", "mask-rcnn"]


def unaided(name):
    return {key: value for key, value in NARROW[name].items() if "pretrained" in key}


@pytest.mark.parametrize("name", DETECTORS)
def test_a_detector_overfits(name, tmp_path):
    data = write_tiny_set(tmp_path / "data", [("train", 3)])
    for kind in ("images", "labels"):
        shutil.copytree(data / kind / "train", data / kind / "val")
    options = {f"data.augment.{field.name}": 0 for field in fields(RailAugment)}
    options |= {"data.scale": 1, "data.batch_size": 3}
    options["trainer.max_steps"] = 300 if name == "mobilenet-yolov4" else 150
    run = railzoo.fit(f"rail/{name}", data, tmp_path / "run", options | unaided(f"rail/{name}"))
    assert railzoo.load(run).card.scores["val"]["mAP50"] >= 0.9
    shutil.rmtree(run)  # up to 1.5 GB


@pytest.mark.parametrize("name", ["b-mhac", "fast", "smp-unet"])
def test_a_bogie_model_overfits(name, tmp_path):
    data = tmp_path / "data"
    railzoo.simulate_bogie(
        data / "train", 1, 3, "freight", 1, 0, (256, 128), views=1, video=False, covers=0
    )
    shutil.copytree(data / "train", data / "val")
    plain = {
        "data.width": 256,
        "data.crop": [128, 96],
        "data.batch_size": 3,
        "data.augment.edits": 0,
    }
    options = plain | {"trainer.max_steps": 200} | unaided(f"bogie/{name}")
    options |= {} if name == "smp-unet" else {"segmenter.options": plain}
    run = railzoo.fit(f"bogie/{name}", data, tmp_path / "run", options)
    assert railzoo.load(run).card.scores["val"]["mAP50"] >= 0.9
