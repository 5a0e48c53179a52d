import json
import re

import pytest

import railzoo
from railzoo.annotations.layouts import read_labelled
from railzoo.bogie.findings import Consist, Unfamiliar
from tests.report.pages import needs_poppler, tablet_is_slow
from tests.report.trains import OBJECT, examined, shift_of


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    return examined(tmp_path_factory.mktemp("train"))


def grid_row(report, bogie):
    return report.locator(".grid tbody tr").nth(bogie - 1)


def tones(report, bogie):
    return grid_row(report, bogie).evaluate("row => [...row.cells].map((cell) => cell.className)")


def captions(report):
    return report.locator("#viewer figcaption").all_text_contents()


def test_a_long_train_opens_on_its_findings_and_is_named(visit, train):
    report = visit(train)
    assert report.inner_text("#alarm") == "2 faults for immediate action: vehicle 1."
    assert report.listed == ["1", "2", "3", "4"]
    assert report.column("Place")[2] == "Vehicle 39, 31 80 5539"
    assert report.column("Time")[2] == "04:01:17"
    for fact in ("2026-03-01 04:00:00", "threshold 0.50", "rules: depot.csv"):
        assert fact in report.inner_text(".facts")
    assert report.row(2).bounding_box()["y"] < 0.8 * report.viewport_size["height"]
    assert report.evaluate("document.body.scrollHeight") < 3000
    assert report.fits_the_screen
    grid_row(report, 100).scroll_into_view_if_needed()
    assert report.evaluate(
        """() => {
            const top = (selector) => document.querySelector(selector).getBoundingClientRect().top;
            return Math.abs(top(".grid thead th") - top("#grids .scroll")) < 2;
        }"""
    )


def test_any_bogie_opens_beside_a_like_one(visit, train):
    report = visit(train)
    for target, title in (
        (report.locator("#vehicles a").nth(49), "Vehicle 50, 31 80 5550: bogie 99"),
        (report.locator("#number-8"), "Vehicle 4, 31 80 5504: bogie 8"),
        (grid_row(report, 3).locator(".unseen a").last, "Vehicle 2, 31 80 5502: bogie 3"),
    ):
        target.click()
        assert report.inner_text("#viewer h2") == title
        assert report.locator("#viewer figure").first.locator(".mark").count() == 4
        shown = captions(report)
        report.go_back()
    assert shown[1:3] == ["Spring 1", "A like one: bogie 5, all sound"]
    report.get_by_label("Go to vehicle").fill("5539")
    report.keys("Enter")
    assert report.inner_text("#viewer h2").endswith("bogie 77")
    assert report.locator("#viewer figure image").first.bounding_box()["width"] > 600


@tablet_is_slow
def test_a_foreign_object_shows_in_the_grid_and_beside_its_own_place(visit, train):
    report = visit(train, "at=1&open=1")
    assert tones(report, 1)[:3] == ["urgent", "", "urgent"]
    assert captions(report)[2] == "A like one: bogie 5, all sound"
    mark = report.locator("#viewer figure").last.locator(".mark")
    assert float(mark.get_attribute("x")) == pytest.approx((OBJECT + shift_of(5))[0], abs=2)


@tablet_is_slow
def test_a_rejected_finding_does_not_make_its_bogie_the_example(visit, train):
    report = visit(train)
    report.decide(2, "Reject")
    report.row(1).locator(".picture").click()
    assert captions(report)[2] == "A like one: bogie 5, all sound"


@tablet_is_slow
def test_a_part_is_chosen_by_a_click_on_its_picture(visit, train):
    report = visit(train, "bogie=9")
    report.locator("#viewer figure").first.get_by_role("link", name="Wheel 2").click()
    assert captions(report)[1] == "Wheel 2"


@tablet_is_slow
def test_the_counts_of_doubtful_and_hidden_parts_open_them_and_follow_the_review(visit, train):
    report = visit(train)
    report.button("1 Parts not visible").click()
    assert captions(report)[:2] == ["This bogie, number 3", "Spring 1"]
    assert report.inner_text("#viewer .hint") == "not visible: part 1 of 1"
    report.button("Close").click()
    report.button("1 Doubtful parts").click()
    report.get_by_label("Mark a missed fault on Spring 2").select_option("broken")
    assert report.text_content("#part-counts .tile") == "0 Doubtful parts"


@tablet_is_slow
def test_a_number_is_found_however_it_is_spaced(visit, train):
    report = visit(train)
    report.fill("#filter-search", "3180-5539")
    assert report.listed == ["3", "4"]
    report.get_by_label("Go to vehicle").fill("555")
    report.keys("Enter")
    assert report.inner_text("#viewer h2").startswith("Vehicle 50,")


@tablet_is_slow
def test_vehicles_that_fit_alike_are_offered(visit, tmp_path):
    path = examined(tmp_path)
    path.write_text(path.read_text().replace("31 80 5502", "21 80 5539"))
    report = visit(path)
    report.get_by_label("Go to vehicle").fill("5539")
    report.keys("Enter")
    report.button("Vehicle 39, 31 80 5539").click()
    assert report.inner_text("#viewer h2").endswith("bogie 77")
    assert not report.is_visible("#message")


def test_a_review_changes_the_page_and_becomes_labels(visit, train, tmp_path):
    report = visit(train)
    report.decide(1, "Accept")
    report.decide(2, "Reject")
    report.relabel(3, "dragging")
    report.decide(4, "Accept")
    grid_row(report, 9).locator("td a").nth(3).click()
    report.get_by_label("Mark a missed fault on Spring 2").select_option("broken")
    report.button("Close").click()
    report.reload()
    assert report.listed == ["1", "3", "4", "M1"]
    assert report.counts == {"Immediate": 3, "Next pit stop": 1, "To review": 0}
    assert [tones(report, bogie)[0] for bogie in (2, 9, 78)] == ["good", "warning", "urgent"]
    assert [row["vehicle_id"] for row in report.table(tmp_path)][1] == "31 80 5539"

    report.verdicts(tmp_path)
    labelled = read_labelled(
        railzoo.labels_from_review(tmp_path / "review.json", out=tmp_path / "set")
    )
    unusual = {
        int(sample.image.stem.rpartition("_")[2]): [
            (labelled.classes[label], xyxy)
            for label, xyxy in zip(sample.target.labels, sample.target.xyxy.tolist(), strict=True)
            if labelled.classes[label] not in ("spring", "wheel")
        ]
        for sample in labelled.samples
    }
    assert unusual == {
        1: [("foreign object", [106, 30, 126, 50])],
        2: [],
        9: [("spring:broken", [179, 20, 199, 60])],
        77: [("spring:dragging", [147, 20, 167, 60])],
        78: [("wheel:hanging", [58, 20, 118, 80])],
    }


@tablet_is_slow
def test_a_part_that_no_one_is_sure_of_is_not_learnt_from(visit, train, tmp_path):
    report = visit(train, "bogie=4&part=3")
    report.get_by_label("Mark a missed fault on Wheel 2").select_option("missing")
    report.button("Close").click()
    report.verdicts(tmp_path)
    (path,) = railzoo.labels_from_review(tmp_path / "review.json", out=tmp_path / "set").glob(
        "*4.json"
    )
    labels = [shape["label"] for shape in json.loads(path.read_text())["shapes"]]
    # The second spring is doubtful, and other bogies may show on either side.
    assert labels == ["spring", "__ignore__", "wheel", "__ignore__", "__ignore__"]


@needs_poppler
@tablet_is_slow
def test_the_work_order_prints_and_suspect_cells_stand_out(visit, train, tmp_path):
    report = visit(train)
    report.decide(2, "Reject")
    sheets, pictures = report.printed(tmp_path)
    assert re.findall(r"(\d) +(immediate|next pit stop|doubtful) ", "".join(sheets)) == [
        ("1", "immediate"), ("3", "next pit stop"), ("4", "doubtful")
    ]  # fmt: skip
    assert pictures == 3
    report.emulate_media(media="print")
    look = "cell => ['color', 'borderTopColor'].map((name) => getComputedStyle(cell)[name])"
    suspect, sound = (
        grid_row(report, 77).locator(f"td.{tone}").last for tone in ("warning", "good")
    )
    assert suspect.evaluate(look) == ["rgb(0, 0, 0)"] * 2
    assert "rgb(0, 0, 0)" not in sound.evaluate(look)


@tablet_is_slow
def test_an_unfamiliar_site_is_said_first_and_a_wrong_count_is_said(visit, tmp_path):
    unfamiliar = Unfamiliar(reason="unsure", command="railzoo adapt <x>", confidence=0.5, limit=0.8)
    consist = Consist(source="consist.csv", vehicles=["?"] * 49, matches=False)
    report = visit(examined(tmp_path, unfamiliar=unfamiliar, consist=consist))
    first, second = report.locator(".notice").all_inner_texts()[:3:2]
    assert first == "Unfamiliar site. Unsure. Run railzoo adapt <x>"
    assert "lists 49 vehicles, but 50 were seen" in second
