"""Several videos, a watched folder, and their index."""

import csv
import json
import os
import shutil
import threading
import time

import pytest

import railzoo
from railzoo.bogie.inspection.run import Examiner
from railzoo.bogie.live import videos
from railzoo.bogie.live.index import STALE_S, earlier_findings
from railzoo.bogie.live.logbook import Logbook
from railzoo.bogie.live.records import FindingNote, PassRecord
from railzoo.cli.main import main
from railzoo.core.errors import InputError
from railzoo.io.documents import write_json


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def fed(out):
    lines = map(json.loads, (out / "findings.jsonl").read_text().splitlines())
    return [(line["pass"], line["bogie"]) for line in lines]


@pytest.fixture(scope="module")
def day(wagon, tmp_path_factory):
    """Two passes of one wagon and a file that is no video, examined: the command's words."""
    folder = tmp_path_factory.mktemp("day")
    (folder / "videos").mkdir()
    for name in ("20260131_090000 <b>#1.mp4", "20260131_080000.mp4"):
        shutil.copy(wagon[0], folder / "videos" / name)
    (folder / "videos/notes.mp4").write_text("no video")
    os.utime(folder / "videos/notes.mp4", (0, 2e9))
    (folder / "consist.txt").write_text("=0042\n")
    words = ["inspect", "bogie", folder / "videos", "--out", folder / "out", "--consist"]
    words = [*map(str, words), str(folder / "consist.txt")]
    assert main(words) == 3
    return folder / "out", words


def test_the_index_lists_each_pass_and_its_vehicles_earlier_findings(day, page):
    first, second, unreadable = rows(day[0] / "passes.csv")
    assert (first["started_at"][:16], first["vehicles"]) == ("2026-01-31T08:00", "1")
    assert first["findings"] == second["findings"] != ""
    assert (first["earlier_findings"], second["earlier_findings"].count("=0042")) == ("", 2)
    assert (unreadable["status"], "not a video" in unreadable["not_inspected"]) == (
        "incomplete",
        True,
    )
    assert fed(day[0]) == [(row["pass"], bogie) for row in (first, second) for bogie in (1, 2)]

    page.goto((day[0] / "index.html").as_uri())
    assert page.locator(".earlier").count() == 2
    page.click("text=2026-01-31 09:00:00")
    assert "<b>#1.mp4" in page.inner_text("h1")


def test_a_second_run_repeats_nothing_and_mixes_no_settings(day, monkeypatch, capsys):
    before = fed(day[0])
    monkeypatch.setattr(Examiner, "run", None)
    assert main(day[1]) == 3
    assert (fed(day[0]), len(rows(day[0] / "passes.csv"))) == (before, 3)
    assert main([*day[1], "--min-score", "0.9"]) == 2
    assert "other settings" in capsys.readouterr().err


def test_a_watch_waits_for_a_video_that_is_being_written(wagon, bogie_model, tmp_path, monkeypatch):
    monkeypatch.setattr(videos, "SETTLE_S", 0.05)
    monkeypatch.setattr("railzoo.io.watching.RECHECK_S", 0.05)
    whole, path, is_growing = wagon[0].read_bytes(), tmp_path / "a.mp4", videos._is_growing
    path.write_bytes(whole[: len(whole) // 2])

    def finishing(*args):
        if path.stat().st_size < len(whole):
            threading.Timer(0.2, path.write_bytes, [whole]).start()
        return is_growing(*args)

    monkeypatch.setattr(videos, "_is_growing", finishing)
    stop, out = threading.Event(), tmp_path / "out"
    runs = railzoo.iter_bogie(tmp_path, out, bogie_model, watch=True, stop=stop, report=False)
    assert len(next(runs).findings) == 2
    path.write_bytes(b"the recorder has begun another train under this name" * 2000)
    os.utime(path, (0, 0))
    monkeypatch.setattr(videos, "_is_growing", is_growing)
    assert next(runs).not_inspected[0].cause == "unreadable"
    stop.set()
    assert list(runs) == []
    assert fed(out) == [("a", 1), ("a", 2)]
    assert sorted(row["pass"] for row in rows(out / "passes.csv")) == ["a", "a-2"]


def test_a_streams_pass_that_a_kill_cut_off_is_fed_once(day, tmp_path):
    run = railzoo.read_findings(day[0] / "20260131_080000")
    logbook = Logbook(tmp_path)
    logbook.begin("a bird", "camera")
    write_json(tmp_path / logbook.begin("train", "camera").name / "unfinished.json", run)
    line = (day[0] / "findings.jsonl").read_text().splitlines()[0]
    (tmp_path / "findings.jsonl").write_text(
        json.dumps(json.loads(line) | {"pass": "train"}) + '\n{"pa'
    )
    assert list(Logbook(tmp_path).recover()) == [run]
    assert list(Logbook(tmp_path).recover()) == []
    assert fed(tmp_path) == [("train", 1), ("train", 2)]
    assert [row["pass"] for row in rows(tmp_path / "passes.csv")] == ["train"]


@pytest.mark.parametrize("watch", [False, True])
def test_videos_that_a_stop_leaves_undone_are_in_the_index(bogie_model, tmp_path, watch):
    for number, name in enumerate(("in/east/0815.mp4", "in/west/0815.mp4")):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(b"no video" * (number + 1))
    (stop := threading.Event()).set()
    arguments = tmp_path / "in", tmp_path / "out", bogie_model
    list(railzoo.iter_bogie(*arguments, watch=watch, stop=stop))
    listed = [(row["source"], row["status"]) for row in rows(tmp_path / "out/passes.csv")]
    assert listed == [("east/0815.mp4", "unfinished"), ("west/0815.mp4", "unfinished")]
    list(railzoo.iter_bogie(*arguments, report=False))
    assert [row["status"] for row in rows(tmp_path / "out/passes.csv")] == ["incomplete"] * 2


@pytest.mark.parametrize("age_s", [0, STALE_S + 1])
def test_the_index_of_a_killed_watch_says_that_it_is_old(tmp_path, page, age_s):
    with Logbook(tmp_path).running(watching=True):
        later_ms = (time.time() + age_s) * 1000
        page.add_init_script(f"Date.now = () => {later_ms}")
        page.goto((tmp_path / "index.html").as_uri())
        assert page.is_visible("text=No news since") == bool(age_s)


def test_a_fault_that_is_found_daily_does_not_hide_an_older_one():
    def record(name, part):
        note = FindingNote(
            **{"bogie": 1, "vehicle": 1, "vehicle_id": "7", "part_number": 1},
            **{"part": part, "label": "broken", "action": "immediate"},
        )
        return PassRecord(name=name, source="", vehicle_ids=["7"], findings=[note])

    passes = [record("0", "spring"), *(record(str(day), "dashpot") for day in range(1, 10))]
    shown = [(other.name, finding.part) for other, finding in earlier_findings(passes)["9"]]
    assert shown == [("8", "dashpot"), ("0", "spring")]


def test_an_index_is_not_written_over_one_trains_result(day, wagon, bogie_model):
    with pytest.raises(InputError, match="already holds"):
        next(railzoo.iter_bogie([wagon[0]], day[0] / "20260131_080000", bogie_model))
