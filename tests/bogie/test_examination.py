import csv
import errno
import shutil

import cv2
import numpy as np
import pytest

import railzoo
from railzoo.annotations.layouts import read_labelled
from railzoo.bogie.inspection.alignment import AlignedCrop
from railzoo.bogie.inspection.anomaly import anomalies
from railzoo.bogie.inspection.numbering import vehicles
from railzoo.bogie.inspection.rules import read_rules
from railzoo.bogie.inspection.run import Examiner
from railzoo.core.errors import InputError
from railzoo.io.output import locked
from railzoo.io.video import VideoReader


def test_a_hidden_part_is_not_a_missing_one(bogie_model, tmp_path):
    railzoo.simulate_bogie(tmp_path, 1, 24, "coach", 1, 0, (768, 432), 20, 0, covers=1)
    run = railzoo.inspect_bogie(tmp_path / "pass.mp4", model=bogie_model)
    assert not run.findings
    assert [(gap.cause, gap.bogie) for gap in run.not_inspected] == [
        ("not visible", 1),
        ("not visible", 2),
    ]
    for bogie in run.bogies:
        assert len(bogie.parts) == 31
        assert {(part.state, part.bpas is None) for part in bogie.parts} == {
            ("sound", False),
            ("not visible", True),
        }


def test_the_outputs_agree_and_names_stay_text(page, wagon, bogie_model, tmp_path):
    video, out = shutil.copy(wagon[0], tmp_path / "<img src=x>.mp4"), tmp_path / "out"
    (tmp_path / "rules.csv").write_text(
        "Depot rules\r\nPart;Fault;Action\r\n*;*;Next  Pit Stop\r\n;;\r\n", "utf-8-sig"
    )
    run = railzoo.inspect_bogie(
        video, out, bogie_model, rules=tmp_path / "rules.csv", annotate=True
    )
    assert railzoo.read_findings(out) == run
    rows = list(csv.DictReader((out / "findings.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["bogie"], row["action"]) for row in rows] == [
        ("1", "next pit stop"),
        ("2", "next pit stop"),
    ]

    box = run.findings[0].boxes[0]
    shown = next(
        shot for shot in VideoReader(out / "annotated.mp4") if shot.index == box.frame
    ).pixels(640, True)
    red, green, _ = shown[int(box.xyxy[3]), int((box.xyxy[0] + box.xyxy[2]) / 2)].astype(int)
    assert red > green + 80
    with pytest.raises(InputError, match="--overwrite"):
        railzoo.inspect_bogie(video, out, bogie_model)

    page.goto((out / "report.html").as_uri())
    assert page.inner_text("h1").endswith("<img src=x>.mp4")
    assert page.locator("#findings tbody .picture").count() == 2
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator(".grid tr").count() == 3
    assert "flat wheels" in page.inner_text("body")

    page.get_by_role("button", name="Accept").first.click()
    with page.expect_download() as download:
        page.click("#save")
    labelled = read_labelled(
        railzoo.labels_from_review(download.value.path(), out=tmp_path / "set")
    )
    fault = run.findings[0]
    assert {
        "wheel",
        fault.label if fault.part == fault.label else f"{fault.part}:{fault.label}",
    } <= {*labelled.classes}


def test_each_kind_of_model_is_sent_to_its_own_command(wagon, bogie_model, shipped, track):
    with pytest.raises(InputError, match="This model is a detector"):
        railzoo.inspect_bogie(wagon[0], model=shipped)
    with pytest.raises(InputError, match="inspect bogie"):
        railzoo.inspect_rail(track / "images", model=bogie_model)


def test_rules(tmp_path):
    rules = read_rules(None, ["dashpot"])
    assert [rules.action("dashpot", fault) for fault in ("missing", "dragging")] == [
        "next pit stop",
        "immediate",
    ]
    (tmp_path / "a.csv").write_text(
        "part,fault,action\n*spring*,broken,next pit stop\nwhel,*,immediate"
    )
    with pytest.raises(InputError, match="row 3: no part is called 'whel'"):
        read_rules(tmp_path / "a.csv", ["wheel", "spring group"])
    assert (
        read_rules(tmp_path / "a.csv", ["whel", "spring"]).action("axle", "broken") == "immediate"
    )


@pytest.mark.parametrize(
    ("places", "expected"),
    [
        ([0, 15, 22, 37], [1, 1, 2, 2]),
        ([0, 7, 22, 29], [1, 2, 2, 3]),
        ([0, 15, 21, 27.5, 32, 38.5], [1, 1, 2, 2, 3, 3]),
        ([], []),
    ],
)
def test_vehicles_are_told_by_the_gaps(places, expected):
    assert vehicles(places, [4] * len(places)) == expected


def bogie(build, seed, twisted=False):
    """Two parts of blurred noise, alike on bogies of one build but for dirt."""
    texture = cv2.GaussianBlur(np.random.default_rng(build).normal(0, 3, (80, 208)), (0, 0), 2)
    if twisted:
        texture[20:56, 140:176] = np.rot90(texture[20:56, 140:176]).copy()
    contrast = np.tanh(texture + np.random.default_rng([9, seed]).normal(0, 0.1, texture.shape))
    slots = np.full(texture.shape, -1, np.int16)
    slots[8:-8, 8:100], slots[8:-8, 108:-8] = 0, 1
    return [
        AlignedCrop(contrast.astype("f"), np.zeros(texture.shape, "f"), slots, np.eye(2, 3), seed)
    ]


def test_the_odd_one_out_is_found_and_a_second_build_is_not():
    train = [bogie(build, n, n == 3) for n, build in enumerate([0, 0, 0, 0, 0, 0, 0, 1, 1, 2])]
    *compared, unlike_all = anomalies(train)
    found = [(n, odd) for n, own in enumerate(compared) for odd in own if odd.score >= 0.5]
    assert [(n, odd.slot) for n, odd in found] == [(3, 1)]
    np.testing.assert_allclose(found[0][1].boxes[0].xyxy, (140, 20, 176, 56), atol=12)
    assert unlike_all is None
    assert anomalies(train[:4]) == [None] * 4


def test_a_stopped_run_keeps_the_bogies_that_it_finished(wagon, bogie_model, tmp_path, monkeypatch):
    whole, bogies = railzoo.inspect_bogie(wagon[0], model=bogie_model), Examiner._bogies

    def stopping(examiner):
        yield next(bogies(examiner))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Examiner, "_bogies", stopping)
        with pytest.raises(KeyboardInterrupt):
            railzoo.inspect_bogie(wagon[0], tmp_path / "out", bogie_model)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["unfinished.json"]
    kept = railzoo.read_findings(tmp_path / "out/unfinished.json")
    assert (kept.status, kept.not_inspected[-1].cause) == ("incomplete", "stopped")
    assert kept.findings == whole.findings[:1]

    another = shutil.copy(wagon[0], tmp_path / "another.mp4")
    with pytest.raises(InputError, match=r"already holds unfinished\.json"):
        railzoo.inspect_bogie(another, tmp_path / "out", bogie_model)
    again = railzoo.inspect_bogie(wagon[0], tmp_path / "out", bogie_model)
    assert (again.bogies, again.findings) == (whole.bogies, whole.findings)
    assert not (tmp_path / "out/unfinished.json").exists()


def test_a_second_run_into_one_folder_is_refused(wagon, bogie_model, tmp_path):
    with locked(tmp_path), pytest.raises(InputError, match="Another run is writing"):
        railzoo.inspect_bogie(wagon[0], tmp_path, bogie_model, overwrite=True)


def test_a_full_disk_leaves_the_earlier_result(wagon, bogie_model, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    earlier = {"findings.json": "an earlier result", "parts.csv": "its parts"}
    for name, text in earlier.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr("railzoo.bogie.report.outputs.write_json", full)
    with pytest.raises(OSError, match="No space"):
        railzoo.inspect_bogie(wagon[0], tmp_path, bogie_model, report=False, overwrite=True)
    assert {name: (tmp_path / name).read_text() for name in earlier} == earlier
    assert len(railzoo.read_findings(tmp_path / "unfinished.json").bogies) == 2
