import json

import railzoo
from railzoo.cli.main import main
from railzoo.engine import listing


def test_weights_are_listed_with_their_own_score_size_and_speed(
    shipped, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(listing, "SPEEDS", tmp_path / "speeds.json")
    listing.SPEEDS.write_text(json.dumps({shipped.digest: 123.4, "another file": 9}))
    weights = {each.name: each.weights for each in railzoo.list_recipes()}
    assert weights["rail/yolov2"] is None
    assert weights["bogie/fast"].frames_per_s is None
    assert main(["list"]) == 0
    row = [line for line in capsys.readouterr().out.splitlines() if line.startswith("rail/fast ")][
        1
    ]
    size = (listing.WEIGHTS / "rail-fast.onnx").stat().st_size / 1e6
    assert row.split()[1:4] == [f"{shipped.card.scores['val']['mAP50']:.3f}", f"{size:.1f}", "123"]
