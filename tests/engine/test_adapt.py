import json
import warnings

import onnx
import pytest
from lightning.pytorch.utilities import CombinedLoader

import railzoo
from railzoo.cli.main import main
from railzoo.engine.quiet import quiet_libraries
from railzoo.io.video import write_video
from tests import toy_site


def test_with_no_train_it_says_so_and_writes_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("railzoo.engine.adapt.api.Dinov2Teacher", lambda folder: toy_site.teacher)
    write_video(tmp_path / "empty.mp4", [toy_site.texture((128, 192), 0)] * 20, 13, 1)
    for words in (["adapt", "site.onnx"], ["label", "labels"]):
        out = tmp_path / words[1]
        assert main([words[0], "bogie", str(tmp_path / "empty.mp4"), "--out", str(out)]) == 3
        assert "Failed:\n  no train" in "".join(capsys.readouterr())
    assert [path.name for path in tmp_path.iterdir()] == ["empty.mp4"]


def test_with_one_bogie_it_trains_nothing_and_an_earlier_model_keeps_its_picture(tmp_path):
    video = toy_site.film(tmp_path / "pass.mp4", toy_site.draw_train([(2000, 2)]))
    for name in ("site.onnx", "site.jpg", "site.failed.onnx"):
        (tmp_path / name).write_bytes(b"earlier")
    out = tmp_path / "site.onnx"
    result = railzoo.adapt_bogie(video, out, teacher=toy_site.teacher, overwrite=True)
    assert out.read_bytes() == (tmp_path / "site.jpg").read_bytes() == b"earlier"
    assert "fewer than two bogies" in result.problems[0]
    names = sorted(path.name for path in tmp_path.iterdir())
    assert names == ["pass.mp4", "site.failed.jpg", "site.jpg", "site.onnx"]


def test_lightnings_own_deprecation_is_hidden_and_others_show(recwarn):
    with quiet_libraries():
        assert CombinedLoader([[1], [2]]).flattened == [[1], [2]]
        warnings.warn("the caller's", FutureWarning, stacklevel=1)
    assert [str(each.message) for each in recwarn] == ["the caller's"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "site.pt"}, "must be an .onnx file"),
        ({"out": "taken.onnx"}, "add --overwrite"),
        ({"labels": "."}, "no site.json"),
        ({"teacher": "."}, "model.safetensors does not exist"),
        ({"teacher": "nowhere"}, "nowhere does not exist"),
        ({"teacher": "pass.mp4"}, "not the weights of the teacher"),
    ],
)
def test_bad_input_is_refused_before_any_work(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    for name in ("pass.mp4", "taken.jpg"):
        (tmp_path / name).write_bytes(b"mine")
    with pytest.raises(railzoo.InputError, match=message):
        railzoo.adapt_bogie("pass.mp4", **{"out": "site.onnx"} | options)
    assert (tmp_path / "taken.jpg").read_bytes() == b"mine"


@pytest.mark.slow
def test_from_a_video_to_a_model_that_finds_the_fault_in_it(tmp_path):
    train, out = toy_site.draw_train(), tmp_path / "site.onnx"
    video = toy_site.film(tmp_path / "pass.mp4", train)
    result = railzoo.adapt_bogie(video, out, teacher=toy_site.teacher, max_images=1500)
    assert (result.problems, result.out) == ([], out)
    assert json.loads(onnx.load(out).metadata_props[0].value)["format"] == 2

    mirrored = toy_site.film(tmp_path / "mirrored.mp4", train, mirrored=True)
    for run in (result.examinations[0], railzoo.inspect_bogie(mirrored, model=out)):
        assert [len(bogie.axles) for bogie in run.bogies] == [n for _, n in toy_site.BOGIES]
        faults = [(fault.bogie, fault.part, fault.label) for fault in run.findings]
        assert faults == [(1 + toy_site.NO_SPRING, "spring group", "missing")]


@pytest.mark.slow
def test_the_real_teacher_on_real_locomotives(real_data, tmp_path):
    result = railzoo.label_bogie(real_data / "locomotives", tmp_path / "labels")
    assert [(kind.name, kind.bogies) for kind in result.types] == [("3-axle", 4)]
    assert not result.problems
