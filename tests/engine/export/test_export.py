import numpy as np
import onnx
import pytest
import torch
from lightning import Trainer

import railzoo
from railzoo.core.card import DataSpec, StripPlan
from railzoo.core.errors import InputError
from railzoo.data import DetectionData
from railzoo.engine.export import detectors, graph
from railzoo.engine.options import as_flags, recipe_files
from railzoo.engine.recipes import Recipe
from railzoo.tasks import DetectionTask
from railzoo.testing.tiny import rail_picture
from tests.tiny import NARROW


@pytest.fixture(scope="module")
def model(tiny_run, tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "model.onnx"
    railzoo.export_model(tiny_run, path)
    return path


@pytest.mark.parametrize("engine", ["openvino-f32", "onnxruntime"])
def test_each_engine_finds_what_the_checkpoint_finds(model, tiny_run, tiny_set, engine):
    ours, theirs = railzoo.load(model, engine), railzoo.load(tiny_run)
    for image in (tiny_set / "images/test").iterdir():
        a, b = ours.predict(image), theirs.predict(image)
        assert a.names == b.names != []
        np.testing.assert_allclose(a.detections.xyxy, b.detections.xyxy, atol=0.05)


def test_a_task_of_a_stock_trainer_exports_and_is_left_as_it_was(tiny_run, tiny_set, tmp_path):
    task = DetectionTask.load_from_checkpoint(tiny_run, lr=1e-4)
    trainer = Trainer(max_steps=2, barebones=True)
    trainer.fit(task, datamodule=DetectionData(tiny_set, crop_length=64))
    card = railzoo.export_model(task, tmp_path / "a.onnx", recall=0.5)
    assert 0.5 <= card.scores["val"]["recall"] < 0.7  # so it was checked on the Trainer's data
    assert (task.network.training, task.card.engines) == (True, [])
    image = tiny_set / "images/test/test0.png"
    assert set(railzoo.load(tmp_path / "a.onnx").predict(image, 0.2).names) == {"defect", "dirt"}


def test_an_export_is_one_file_that_names_no_folder(model, tiny_run):
    assert list(model.parent.iterdir()) == [model]
    for folder in (railzoo.__path__[0], torch.__path__[0], tiny_run.parent):
        assert str(folder).encode() not in model.read_bytes()
    with pytest.raises(InputError, match="--overwrite"):
        railzoo.export_model(tiny_run, model)


def test_int8_with_a_threshold_for_a_wanted_recall(tiny_run, tmp_path):
    card = railzoo.export_model(tiny_run, tmp_path / "a.onnx", int8=True, recall=0.5)
    assert railzoo.load(tmp_path / "a.onnx").card.threshold == card.threshold
    assert b"QuantizeLinear" in (tmp_path / "a.onnx").read_bytes()
    assert 0.5 <= card.scores["val"]["recall"] < 0.7


@pytest.mark.slow
def test_int8_leaves_a_depthwise_backbone_in_float():
    name, spec = (
        "rail/mobilenet-yolov4",
        DataSpec(["a"], StripPlan(True, 99, 40, 1, 64, 64), [(8, 8)]),
    )
    network = Recipe(recipe_files(name), as_flags(NARROW[name])).model.build(spec).eval()
    model = onnx.load_from_string(
        graph.quantise(graph.trace(network, spec.plan), [rail_picture((64, 64))[None, None]])
    )
    weights = [w.name for w in model.graph.initializer if w.data_type == onnx.TensorProto.INT8]
    assert {name.split(".")[1] for name in weights} == {"neck", "head"}


def test_an_int8_model_that_loses_accuracy_is_refused(tiny_run, tmp_path, monkeypatch):
    def badly(model, tiles):
        return graph.quantise(model, [np.full_like(tiles[0], 100)])

    monkeypatch.setattr(detectors, "quantise", badly)
    with pytest.raises(InputError, match=r"differs from its checkpoint .*mAP50 0\.\d+ against"):
        railzoo.export_model(tiny_run, tmp_path / "a.onnx", int8=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("content", [b"", b"not a model"])
def test_a_damaged_model_is_named(tmp_path, content):
    (tmp_path / "a.onnx").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.onnx: damaged"):
        railzoo.load(tmp_path / "a.onnx")
