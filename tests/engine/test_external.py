import json

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import railzoo
from railzoo.annotations.layouts import read_labelled
from railzoo.cli.main import main
from railzoo.engine import results


def coco_figures(labels, predictions):
    target = COCO(labels)
    evaluation = COCOeval(target, target.loadRes(str(predictions)), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return pytest.approx([evaluation.stats[1], evaluation.stats[0]], abs=5e-5)


def maps(scores):
    return [scores["figures"]["mAP50"], scores["figures"]["mAP50_95"]]


def test_tests_own_predictions_score_the_same_here_and_in_pycocotools(tiny_run, tiny_set, tmp_path):
    scores, folder = railzoo.test(tiny_run, out=tmp_path), tmp_path / "test"
    assert maps(scores) == coco_figures(folder / "labels.json", folder / "predictions.json")
    assert (folder / "mistakes.png").is_file()
    again = railzoo.score(folder, tiny_set, tmp_path / "again", min_score=scores["threshold"])
    assert (again["split"], again["figures"]) == ("test", scores["figures"])


def test_noisy_predictions_with_tied_scores_equal_pycocotools(real_data, tmp_path):
    labels, rng = real_data / "rail400/coco3/test.json", np.random.default_rng(0)
    predictions = [
        {
            "image_id": box["image_id"],
            "category_id": int(rng.choice([box["category_id"], 1], p=[0.8, 0.2])),
            "bbox": (box["bbox"] + rng.normal(0, 0.1, 4) * np.tile(box["bbox"][2:], 2)).tolist(),
            "score": round(rng.random(), 1),
        }
        for box in json.loads(labels.read_text())["annotations"][5:] * 2
    ]
    (path := tmp_path / "peer.json").write_text(json.dumps(predictions))
    assert main(["score", str(path), f"--data.root={labels.parent}", f"--out={tmp_path}/out"]) == 0
    scores = json.loads((tmp_path / "out/scores.json").read_text())
    assert maps(scores) == coco_figures(labels, path)
    assert scores["threshold_chosen_on"] == "test"


def test_yolo_predictions_take_their_threshold_from_val_and_show_their_mistakes(
    tiny_set, tmp_path, monkeypatch
):
    (folder := tmp_path / "preds").mkdir()
    for label in (*tiny_set.glob("labels/val/*"), *tiny_set.glob("labels/test/*")):
        defect, dirt = label.read_text().splitlines()
        rows = {"test0": [f"{defect} .1", f"{dirt} .8"], "test1": [f"{defect} .8"]}
        rows = rows.get(label.stem, [f"{defect} .8", f"{dirt} .8", "0 .1 .1 .1 .1 .2"])
        rows += {"test2": ["1 .9 .9 .1 .1 .6"], "test3": ["0 .9 .9 .1 .1 .9"]}.get(label.stem, [])
        (folder / label.name).write_text("\n".join(rows))
    shown = {}
    monkeypatch.setattr(results, "plot_mistakes", lambda rows, _: shown.update(rows))
    scores = railzoo.score(folder, tiny_set, tmp_path / "out")
    assert (scores["split"], scores["threshold_chosen_on"]) == ("test", "val")
    assert scores["threshold"] == pytest.approx(0.5)
    assert [scores["figures"][name] for name in ("precision", "recall")] == [10 / 12, 10 / 12]
    assert {kind: [(m.image.stem, m.caption) for m in row] for kind, row in shown.items()} == {
        "False alarms": [("test3", "defect 0.90"), ("test2", "dirt 0.60")],
        "Misses": [("test1", "dirt, no match"), ("test0", "defect, scored only 0.10")],
    }
    assert len(read_labelled(tiny_set).split("test")) == scores["frames"]
