"""No verdict is lost, and a review ends as labels."""

import json

import pytest

import railzoo
from railzoo.annotations.layouts import read_labelled
from railzoo.core.errors import InputError
from tests.report.pages import small_run, surveyed, tablet_is_slow
from tests.tiny import frame

ACCEPTED, REJECTED = ("accepted", "defect"), ("rejected", "defect")


@tablet_is_slow
def test_two_tabs_add_to_each_other(visit, survey, tmp_path):
    first, second = visit(survey / "report.html"), visit(survey / "report.html")
    first.decide(1, "Accept")
    second.decide(3, "Reject")
    first.button("3 To review, of 5").wait_for()
    assert first.verdicts(tmp_path) == {1: ACCEPTED, 3: REJECTED}
    assert visit(survey / "report.html").counts["To review"] == 3


def test_a_second_press_neither_removes_a_verdict_nor_gives_another(visit, survey, tmp_path):
    report = visit(survey / "report.html", "class=All")
    report.relabel(1, "dirt")
    report.decide(1, "Accept")
    report.button("Accept", report.row(3)).dblclick()
    report.button("Reject", report.row(4)).dblclick()  # the next row moves under the pointer
    assert report.verdicts(tmp_path) == {1: ("accepted", "dirt"), 3: ACCEPTED, 4: REJECTED}


@tablet_is_slow
def test_an_accept_after_a_relabel_falls_on_the_same_finding(visit, survey, tmp_path):
    report = visit(survey / "report.html")
    before = report.button("Accept", report.row(4)).bounding_box()
    report.relabel(4, "dirt")
    assert [row["id"] for row in report.table(tmp_path)] == ["5", "3", "1"]
    report.mouse.click(before["x"] + before["width"] / 2, before["y"] + before["height"] / 2)
    assert report.listed == ["5", "3", "1"]
    assert report.verdicts(tmp_path) == {4: ("accepted", "dirt")}


@tablet_is_slow
def test_keys_go_through_a_review(visit, survey, tmp_path):
    report = visit(survey / "report.html")
    report.keys("r")  # with no finding in hand, this only picks the first
    report.keys("a", "r", "Enter", "2", "a", "u")
    assert report.inner_text("#viewer .hint") == "2 of 2 · 1 to review"
    report.keys("Escape")
    assert report.verdicts(tmp_path) == {
        5: ("accepted", "break"), 4: REJECTED, 3: ("accepted", "dirt")
    }  # fmt: skip


@tablet_is_slow
def test_an_opened_review_adds_to_newer_work(visit, survey, tmp_path):
    report = visit(survey / "report.html")
    report.decide(1, "Accept")
    report.decide(3, "Accept")
    report.verdicts(tmp_path / "old")
    report.evaluate("localStorage.clear()")
    report.reload()
    report.decide(1, "Reject")
    assert "Opened 2 verdicts. For 1," in report.open_review(tmp_path / "old/review.json")
    assert report.verdicts(tmp_path) == {1: REJECTED, 3: ACCEPTED}


@tablet_is_slow
def test_verdicts_outlast_another_inspection_of_the_frames(visit, survey, tmp_path):
    report = visit(survey / "report.html")
    for number, name in ((1, "Accept"), (3, "Reject"), (4, "Accept")):
        report.decide(number, name)
    # A new chainage, a model that misses the first and boxes the others anew, and one more frame.
    records = small_run()
    records[:2] = frame("f0.png"), frame("f1.png", (451, 104, 491, 302))
    records.append(frame("f10.png"))
    again = surveyed(tmp_path, records, survey / "frames", start_chainage_m=5000)
    report = visit(again / "report.html")
    assert report.listed == ["3", "2", "M1"]
    assert report.column("Place")[2] == "5000.120 m"
    assert report.verdicts(tmp_path) == {1: REJECTED, 2: ACCEPTED, 0: ACCEPTED}


@tablet_is_slow
def test_another_survey_of_the_same_names_gets_no_verdicts(visit, survey, tmp_path):
    report = visit(survey / "report.html")
    report.decide(3, "Accept")
    report.verdicts(tmp_path)
    other = surveyed(tmp_path / "other", seed=1)
    report = visit(other / "report.html")
    assert "not a review of this inspection" in report.open_review(tmp_path / "review.json")
    assert report.counts["To review"] == 5
    with pytest.raises(InputError, match=r"f1\.png .* is not the frame that was reviewed"):
        railzoo.labels_from_review(tmp_path / "review.json", other / "frames", tmp_path / "set")
    assert not (tmp_path / "set").exists()


@tablet_is_slow
def test_a_review_from_the_first_release_opens(visit, survey, tmp_path):
    boxes = [{"frame": "f1.png", "xyxy": [450, 100, 490, 300]}]
    findings = [{"id": 3, "verdict": "accepted", "label": "dirt", "boxes": boxes}]
    old = tmp_path / "old.json"
    old.write_text(json.dumps({"format": 1, "classes": ["defect", "dirt"], "findings": findings}))
    report = visit(survey / "report.html")
    assert report.open_review(old) == "Opened 1 verdict."
    assert report.verdicts(tmp_path) == {3: ("accepted", "dirt")}


@tablet_is_slow
def test_the_page_says_when_the_browser_keeps_nothing(visit, survey, tmp_path):
    visit.context.add_init_script("Storage.prototype.setItem = () => { throw new Error('full'); }")
    report = visit(survey / "report.html")
    report.decide(1, "Accept")
    assert report.is_visible("#no-storage")
    assert report.verdicts(tmp_path) == {1: ACCEPTED}


def test_missed_defects_join_the_list_and_the_labels(visit, survey, tmp_path):
    def add():
        before = len(report.listed)
        report.button("Add the defect").click()
        report.locator("#findings tbody tr").nth(before).wait_for(state="attached")

    report = visit(survey / "report.html", "at=3&open=1")
    report.button("Accept", report.locator("#viewer")).click()
    report.button("Mark a missed defect here").click()  # lines 50 to 350, columns 616 to 384
    report.drag("#missed image", (0.1, 0.25), (0.2, 0.5))
    add()
    report.button("Close").click()

    report.click("#mark")
    report.set_input_files("#missed [name=file]", surveyed(tmp_path, seed=1) / "frames/f9.png")
    report.get_by_text("f9.png is not a frame of this inspection").wait_for()
    report.set_input_files("#missed [name=file]", survey / "frames/f9.png")
    report.drag("#missed image", (0.4, 0.125), (0.6, 0.25))
    add()

    report.decide(5, "Accept")
    report.click("#mark")
    for name, value in (("Chainage (m)", "1008.4"), ("Length (mm)", "30"), ("Width (mm)", "10")):
        report.get_by_label(name).fill(value)
    add()
    report.reload()
    added = {row["id"]: row for row in report.table(tmp_path) if row["note"]}
    assert [(row["severity"], float(row["chainage_m"])) for _, row in sorted(added.items())] == [
        ("monitor", pytest.approx(1001.095, abs=0.003)),
        ("urgent", pytest.approx(1009.5, abs=0.003)),
        ("monitor", 1008.4),
    ]

    report.verdicts(tmp_path)
    labels = railzoo.labels_from_review(
        tmp_path / "review.json", survey / "frames", tmp_path / "set"
    )
    boxes = {s.image.name: s.target.xyxy.ravel().tolist() for s in read_labelled(labels).samples}
    assert boxes == {  # not f8.png, since a defect on it has no box
        "f1.png": pytest.approx([450, 100, 490, 300, 500, 80, 558, 110], abs=2),
        "f9.png": pytest.approx([480, 400, 560, 600], abs=2),
    }
