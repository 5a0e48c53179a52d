"""Files that released versions wrote must still open, and mean what they meant."""

from pathlib import Path

import numpy as np
import pytest

import railzoo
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
