import json

import pytest

import railzoo
from railzoo.annotations.layouts import read_labelled
from railzoo.core.errors import InputError


def review(path, *findings):
    listed = [
        {
            "id": n,
            "verdict": verdict,
            "label": label,
            "boxes": [{"frame": name, "xyxy": [60, 10, 80, 42]}],
        }
        for n, (name, verdict, label) in enumerate(findings)
    ]
    path.write_text(json.dumps({"format": 1, "classes": ["defect", "dirt"], "findings": listed}))
    return path


def test_a_review_with_no_whole_frame_says_what_is_left(tiny_set, tmp_path):
    findings = [("a.png", None, "defect"), ("b.png", "accepted", "defect"), ("b.png", None, "dirt")]
    saved = review(tmp_path / "review.json", *findings)
    with pytest.raises(InputError, match=r"b\.png lacks one only on No\. 2\. .* sort by Place"):
        railzoo.labels_from_review(saved, tiny_set / "images", tmp_path / "out")


def test_only_wholly_reviewed_frames_become_labels(tiny_set, tmp_path):
    saved = review(
        tmp_path / "review.json",
        ("val/val0.png", "accepted", "dirt"),
        ("val/val0.png", "rejected", "defect"),
        ("val/val1.png", "rejected", "defect"),
        ("val/val2.png", "accepted", "defect"),
        ("val/val2.png", None, "defect"),
    )
    labelled = read_labelled(
        railzoo.labels_from_review(saved, tiny_set / "images", tmp_path / "out")
    )
    found = [
        (s.image.name, s.target.xyxy.round().tolist(), s.target.labels.tolist())
        for s in labelled.samples
    ]
    assert found == [("val0.png", [[60, 10, 80, 42]], [1]), ("val1.png", [], [])]


def test_a_review_cannot_reach_outside_the_frames(tiny_set, tmp_path):
    saved = review(tmp_path / "review.json", ("../val/val0.png", "accepted", "dirt"))
    with pytest.raises(InputError, match="is not in"):
        railzoo.labels_from_review(saved, tiny_set / "images/test", tmp_path / "out")
    assert not (tmp_path / "out").exists()
