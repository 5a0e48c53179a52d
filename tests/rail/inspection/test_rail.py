import csv
import json
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

import railzoo
from railzoo.cli.main import main
from railzoo.core.errors import InputError
from railzoo.io.images import ImageReader, encode
from railzoo.rail.inspection.frames import FrameJob
from railzoo.rail.report.outputs import JOURNAL
from railzoo.testing.tiny import rail_picture


@pytest.fixture
def frames(track, tmp_path):
    return shutil.copytree(track / "images", tmp_path / "frames")


def test_each_simulated_defect_is_found_once_and_in_its_place(track, shipped):
    inspection = railzoo.inspect_rail(track / "images", model=shipped, survey=track / "survey.yaml")
    target = [
        m["chainage_m"]
        for m in json.loads((track / "truth.json").read_text())["marks"]
        if m["label"] == "defect"
    ]
    assert [f.chainage_m for f in inspection.findings if f.defect] == pytest.approx(
        target, abs=0.02
    )
    assert (inspection.status, inspection.coverage.inspected_m) == ("complete", 38.4)


def test_bad_frames_are_listed_and_the_run_goes_on(frames, tmp_path):
    names = sorted(path.name for path in frames.iterdir())
    (frames / names[0]).write_bytes((frames / names[0]).read_bytes()[:30_000])
    (frames / names[3]).write_bytes(encode(np.zeros((2000, 2048), np.uint8)))
    (frames / names[4]).write_bytes(
        encode(np.random.default_rng(0).integers(9, 99, (2000, 2048), np.uint8))
    )
    assert (
        main(["inspect", "rail", str(frames), "--out", str(tmp_path / "out"), "--no-report"]) == 3
    )
    stored = json.loads((tmp_path / "out/findings.json").read_text())
    assert [(gap["frame"], gap["cause"]) for gap in stored["not_inspected"]] == [
        (names[0], "unreadable"),
        (names[3], "too dark"),
        (names[4], "no rail"),
    ]
    assert (stored["format"], stored["status"], stored["frames"]) == (1, "incomplete", 24)
    table = csv.DictReader((tmp_path / "out/findings.csv").read_text("utf-8-sig").splitlines())
    assert (
        [row["frame"] for row in table]
        == [f["boxes"][0]["frame"] for f in stored["findings"]]
        != []
    )
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "findings.csv",
        "findings.json",
        "not_inspected.csv",
    ]


def test_a_path_an_image_an_array_and_a_sideways_frame_give_the_same_boxes(track, shipped):
    path = next(
        p for p in sorted((track / "images").iterdir()) if "defect" in shipped.predict(p).names
    )
    wanted = shipped.predict(path).detections.xyxy
    for source in (Image.open(path).convert("RGB"), ImageReader(path).grey()):
        np.testing.assert_allclose(shipped.predict(source).detections.xyxy, wanted, atol=4)
    np.testing.assert_allclose(
        shipped.predict(ImageReader(path).grey().T).detections.xyxy[:, [1, 0, 3, 2]], wanted, atol=4
    )


def test_one_long_picture_gives_the_defects_of_its_frames(track, shipped):
    paths = sorted((track / "images").iterdir())[:12]
    whole = shipped.predict(np.vstack([ImageReader(path).grey() for path in paths]))
    rows = sorted(
        y
        for name, y in zip(whole.names, whole.detections.centres[:, 1], strict=True)
        if name == "defect"
    )
    assert rows == pytest.approx(
        [f.along_px for f in railzoo.inspect_rail(paths, model=shipped).findings if f.defect],
        abs=20,
    )


def test_an_inspection_is_replaced_only_when_asked(frames, shipped, tmp_path):
    railzoo.inspect_rail(frames, tmp_path / "out", shipped)
    with pytest.raises(InputError, match="--overwrite"):
        railzoo.inspect_rail(frames, tmp_path / "out", shipped)
    railzoo.inspect_rail(
        frames, tmp_path / "out", shipped, min_score=1, report=False, overwrite=True
    )
    assert railzoo.read_findings(tmp_path / "out").findings == []
    assert not (tmp_path / "out/report.html").exists()


@pytest.mark.slow
def test_a_killed_run_resumes_with_the_same_findings(track, shipped, tmp_path, monkeypatch):
    frames, out, originals = (
        tmp_path / "frames",
        tmp_path / "out",
        sorted((track / "images").iterdir()),
    )
    frames.mkdir()
    for index in range(600):
        (frames / f"{index}.jpg").symlink_to(originals[index % len(originals)])
    with subprocess.Popen(
        [sys.executable, "-m", "railzoo", "inspect", "rail", frames, "--out", out]
    ) as process:
        while process.poll() is None and not (
            (out / JOURNAL).exists() and (out / JOURNAL).read_bytes().count(b"\n") > 50
        ):
            time.sleep(0.002)
        process.kill()
    assert [path.name for path in out.glob("[!.]*")] == [JOURNAL]
    with pytest.raises(InputError, match="other settings"):
        railzoo.inspect_rail(frames, out, shipped, min_score=0.9)
    examined, examine = [], FrameJob.examine
    monkeypatch.setattr(
        FrameJob, "examine", lambda job, name: examined.append(name) or examine(job, name)
    )
    resumed = railzoo.inspect_rail(frames, out, shipped, report=False)
    assert 0 < len(examined) < 560
    assert resumed.findings == railzoo.inspect_rail(frames, model=shipped).findings


def test_an_engine_has_run_once_before_threads_share_it(monkeypatch):
    calls = []
    monkeypatch.setattr("railzoo.rail.predictor.start_engine", lambda *_: calls.extend)
    plan = railzoo.load().card.plan
    assert [tile.shape for tile in calls] == [(plan.tile_length, plan.tile_width)]


def test_coordinates_give_geojson(frames, shipped, tmp_path):
    (tmp_path / "p.csv").write_text("frame,lat,lon\nframe_000000,50,8\nframe_000023,50.00033,8\n")
    inspection = railzoo.inspect_rail(
        frames, tmp_path / "out", shipped, positions=str(tmp_path / "p.csv")
    )
    features = json.loads((tmp_path / "out/findings.geojson").read_text())["features"]
    wanted = [[8, 50 + 0.00033 * f.along_px / 46_000] for f in inspection.findings]
    np.testing.assert_allclose(
        [f["geometry"]["coordinates"] for f in features], wanted, atol=1e-7, rtol=0
    )


def test_every_kind_of_file_gives_the_same_findings(track, shipped, tmp_path):
    paths = sorted((track / "images").iterdir())
    grey = ImageReader(next(p for p in paths if "defect" in shipped.predict(p).names)).grey()
    kinds = {"1.JPG": "RGB", "2.png": "RGBA", "3.BMP": "P", "4.tiff": "L"}
    for name, mode in kinds.items():
        Image.fromarray(grey).convert(mode).save(tmp_path / name)
    Image.fromarray(grey * np.uint16(16)).save(tmp_path / "5.png")
    defects = [
        f.boxes[0] for f in railzoo.inspect_rail(tmp_path, model=shipped).findings if f.defect
    ]
    boxes = [[box.xyxy for box in defects if box.frame == name] for name in [*kinds, "5.png"]]
    np.testing.assert_allclose(boxes, [boxes[3]] * 5, atol=4)
    assert boxes[3]


@pytest.mark.parametrize("sideways", [False, True])
def test_a_strip_of_the_head_alone_100_000_long(sideways, tiny_run):
    pixels = rail_picture((160, 100_000), (0, 160))
    rows = [5000, 50_000, 99_500]
    for row in rows:
        pixels[row : row + 80, 40:104] = 45
    seen = railzoo.load(tiny_run).predict(pixels.T if sideways else pixels)
    along = seen.detections.centres[np.array(seen.names) == "defect", 0 if sideways else 1]
    assert sorted(along) == pytest.approx(np.add(rows, 40), abs=25)
