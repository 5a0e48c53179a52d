"""Files that released versions wrote must still open, and mean what they meant."""

from pathlib import Path

import numpy as np
import pytest

import railzoo
from railzoo.io.images import ImageReader
from railzoo.testing.tiny import rail_picture

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("name", ["format-1.ckpt", "format-1.onnx"])
def test_a_stored_model_finds_a_mark(name):
    pixels = rail_picture()
    pixels[40:60, 70:86] = 45
    seen = railzoo.load(STORED / name).predict(pixels)
    assert seen.names == ["defect"]
    np.testing.assert_allclose(seen.detections.xyxy, [[70, 40, 86, 60]], atol=3)


def test_stored_findings_open_whole():
    stored = railzoo.read_findings(STORED / "format-1.json")
    assert [(f.chainage_m, len(f.boxes)) for f in stored.findings] == [(100.99, 2)]
    assert [gap.chainage_m for gap in stored.not_inspected] == [(102, 103)]
    assert railzoo.diff(stored, stored).counts["unchanged"] == 1


@pytest.mark.parametrize("name", ["bogie-format-1.ckpt", "bogie-format-1.onnx"])
def test_a_stored_bogie_model_sees_what_it_saw(name):
    model, image = railzoo.load(STORED / name), ImageReader(STORED / "wagon.jpg").rgb()
    class_map, parts = model.segment(image)
    np.testing.assert_allclose(np.bincount(class_map.ravel())[5:], [795, 113, 554], rtol=0.1)
    np.testing.assert_allclose(model.judge(image, parts, [None, None]).soundness, 3.45, atol=0.3)
    assert [layout.name for layout in model.card.spec.layouts] == ["side frame"]


def test_a_stored_examination_opens_whole():
    stored = railzoo.read_findings(STORED / "train-format-1.json")
    assert [(f.bogie, f.label) for f in stored.findings] == [
        (1, "foreign object"),
        (2, "missing"),
        (5, "dragging"),
    ]
    assert [len(bogie.parts) for bogie in stored.bogies] == [31, 31, 31, 31, 7, 7]
