import re
from io import BytesIO

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image

from railzoo.core.card import WEAK_MODEL
from railzoo.io.images import write_image
from railzoo.rail.findings import NotInspected
from railzoo.rail.report.page import write_report
from tests.report.pages import SURVEY, needs_poppler, surveyed, tablet_is_slow
from tests.tiny import frame, inspection_of

HOSTILE = "<img src=x onerror=alert(1)><!--<script>"


def pins(report):
    """The height of each pin on the map, by grade."""
    return {
        path.get_attribute("data-grade"): [float(n) for n in heights]
        for path in report.locator("#map .pins").all()
        if (heights := re.findall(r"v-([\d.]+)", path.get_attribute("d")))
    }


def test_the_first_view_counts_by_severity_and_lists_the_worst(visit, survey):
    report = visit(survey / "report.html")
    assert report.counts == {
        "Rail breaks": 1, "Urgent": 2, "Monitor": 1, "Other marks": 1, "To review": 5
    }  # fmt: skip
    assert report.inner_text("#alarm") == "1 rail break: 1008.710 m."
    assert report.listed == ["5", "4", "3", "1"]
    third = report.row(3).bounding_box()
    assert third["y"] + third["height"] < report.viewport_size["height"]
    assert report.fits_the_screen
    report.button("Place").click()
    assert report.listed == ["5", "1", "3", "4"]  # a break stays first


@pytest.mark.parametrize("visit", ["tablet"], indirect=True)
def test_the_list_fits_a_small_tablet_either_way_up(visit, tmp_path):
    records = [frame("1456470100282.png", (450, 0, 590, 1000, "head damage"))]
    report = visit(surveyed(tmp_path, records, start_chainage_m=123000) / "report.html")
    for width, height in ((1024, 768), (768, 1024)):
        report.set_viewport_size({"width": width, "height": height})
        assert report.fits_the_screen


def test_one_outage_is_one_stretch_with_a_place(visit, survey):
    report = visit(survey / "report.html")
    assert "1 stretch was not inspected" in report.inner_text(".notice.unseen")
    assert report.locator("#not-inspected td").all_text_contents() == [
        "1006.600 to 1008.200 m", "1.600 m", "f6.png to f8.png", "glare (2), too dark (1)"
    ]  # fmt: skip
    report.click("#not-inspected a")
    assert report.listed == ["5"]


def test_verdicts_change_the_list_the_counts_and_the_map(visit, survey):
    report = visit(survey / "report.html", "class=Other marks")
    report.relabel(2, "defect")
    report.select_option("#filter-class", "Defects")
    report.decide(1, "Reject")
    report.relabel(3, "dirt")
    assert "Moved to another list" in report.row(3).inner_text()
    report.decide(3, "Accept")
    assert report.listed == ["5", "4", "2"]
    assert report.column("Severity") == ["rail break", "urgent", "urgent"]
    assert "code 227" in report.row(2).inner_text()
    assert report.counts == {
        "Rail breaks": 1, "Urgent": 2, "Monitor": 0, "Other marks": 1, "To review": 2
    }  # fmt: skip
    assert {grade: len(tops) for grade, tops in pins(report).items()} == {
        "rail break": 1, "urgent": 2
    }  # fmt: skip


def test_the_map_follows_the_filters_and_rows_lead_to_it(visit, survey):
    report = visit(survey / "report.html")
    assert pins(report)["urgent"][0] > pins(report)["monitor"][0]
    report.button("1001.200 m").click()
    assert report.text_content("#map .cursor") == "No. 3"
    report.drag("#map", (0.05, 0.5), (0.6, 0.5))
    assert report.listed == ["4", "3"]
    report.click("#whole")
    report.button("1 Monitor").click()
    assert list(pins(report)) == ["monitor"]
    report.locator("#map [data-grade=monitor]").click(force=True)
    assert report.inner_text("#viewer h2") == "No. 1: Defect at 1000.120 m"


def test_back_and_reload_keep_filters_and_rows_together(visit, survey):
    report = visit(survey / "report.html")
    report.select_option("#filter-grade", "urgent")
    report.fill("#filter-search", "F1.")
    report.row(3).locator(".picture").click()
    report.reload()
    assert report.is_visible("#viewer")
    report.go_back()
    assert not report.is_visible("#viewer")
    assert (report.input_value("#filter-search"), report.listed) == ("F1.", ["3"])
    report.go_back()
    assert (report.input_value("#filter-search"), report.listed) == ("", ["4", "3"])
    assert report.input_value("#filter-grade") == "urgent"


@tablet_is_slow
def test_search_finds_a_number_a_severity_or_a_place(visit, survey):
    report = visit(survey / "report.html")
    for words, listed in (("no. 3", ["3"]), ("Urgent", ["4", "3"]), ("1000.12", ["1"])):
        report.fill("#filter-search", words)
        assert report.listed == listed


@tablet_is_slow
def test_a_picture_shows_its_other_findings_and_leads_to_them(visit, tmp_path):
    boxes = (450, 100, 490, 200), (520, 120, 560, 160, "dirt"), (450, 900, 490, 950)
    report = visit(surveyed(tmp_path, [frame("f0.png", *boxes)]) / "report.html", "at=2&open=1")
    assert report.text_content("#viewer .other") == "No. 1: dirt, not reviewed"
    report.button("Mark a missed defect here").click()
    assert report.locator("#missed .other").count() == 2
    report.button("Cancel").click()
    report.click("#viewer .other")
    assert report.inner_text("#viewer h2").startswith("No. 1: Dirt")


def test_evidence_shows_all_of_a_long_defect_at_real_pixels(visit, survey):
    report = visit(survey / "report.html", "at=4&open=1")
    report.button("Real pixels").click()
    shown = report.locator("#viewer image").evaluate_all(
        """(images) => Promise.all(images.map(async (each) => {
            const image = Object.assign(new Image(), { src: each.getAttribute("href") });
            await image.decode();
            const { width, height } = each.getBoundingClientRect();
            return [Math.round(width) - image.height, Math.round(height) - image.width];
        }))"""
    )
    assert shown == [[0, 0]] * 4
    assert report.locator("#viewer .mark").bounding_box()["width"] == pytest.approx(2200, abs=10)


@needs_poppler
@tablet_is_slow
def test_the_work_order_holds_every_chosen_finding_on_paper_and_as_csv(visit, tmp_path):
    boxes = [(410 + 30 * (n % 6), 100 + 130 * (n // 6)) for n in range(36)]
    records = [frame(f"f{n}.png", *((x, y, x + 20, y + 110) for x, y in boxes)) for n in range(2)]
    report = visit(surveyed(tmp_path, records) / "report.html", "grade=urgent")
    report.decide(1, "Reject")
    report.decide(2, "Accept")
    sheets, pictures = report.printed(tmp_path)
    rows = re.findall(r"^ *(\d+) .*110 mm +10 mm +0.90", "".join(sheets), re.MULTILINE)
    assert "".join(sheets).count("urgent") == 71 + len(sheets) + 1  # and the heads, and the legend
    assert (rows, pictures) == ([str(n) for n in range(2, 73)], 71)
    assert "".join(sheets).count("Accepted") == 1
    assert len(sheets) > 2
    for sheet in sheets:
        assert re.search(r"Up Main.*Severity: urgent.*Picture.*Verdict +Done", sheet, re.DOTALL)

    table = report.table(tmp_path)
    assert [row["id"] for row in table] == rows
    assert [table[0][key] for key in ("verdict", "severity", "chainage_m", "length_mm")] == [
        "accepted", "urgent", "1000.155", "110"
    ]  # fmt: skip
    report.select_option("#filter-grade", "All")
    report.select_option("#filter-review", "Rejected")
    assert re.search(r"\b1 +rejected", report.printed(tmp_path)[0][0])


@tablet_is_slow
def test_users_text_stays_text(visit, tmp_path):
    records = [frame(f"={HOSTILE}.png", (450, 100, 490, 200, f"</script>{HOSTILE}"))]
    report = visit(surveyed(tmp_path, records, line=HOSTILE) / "report.html", "at=1&open=1")
    assert report.column("Class") == [f"</script>{HOSTILE}"]
    assert HOSTILE in report.inner_text("h1")
    report.button("Close").click()
    assert report.table(tmp_path)[0]["frame"] == f"'={HOSTILE}.png"


@tablet_is_slow
def test_each_of_two_rails_has_its_lane_and_its_gaps(visit, tmp_path):
    records = [frame(f"f{n}.png", (450, 100, 490, 200)) for n in range(12)]
    for number, record in enumerate(records):
        blind, boxes = [("glare", 0, 1000)] * (number == 5), [("defect", 0.9, (50, 0, 90, 20))]
        left = replace(record.rails[0], head=(20, 220), blind=blind, boxes=boxes * (number == 2))
        record.rails.insert(0, left)
    report = visit(surveyed(tmp_path, records) / "report.html", "rail=rail 1 (left)")
    assert report.column("Place") == ["1002.010 m"]
    assert report.locator("#map .lane").all_text_contents() == ["Rail 1 (left)", "Rail 2 (right)"]
    gaps = [band.get_attribute("d").count("M") for band in report.locator("#map .unseen").all()]
    assert gaps == [1, 0]


@tablet_is_slow
def test_a_useless_model_gets_no_green(visit, tmp_path):
    run = inspection_of([frame("f0.png")])
    run.model["validation"] = {"mAP50": 0.001, "recall": 0.0}
    gap = NotInspected(frame="f0.png", cause=WEAK_MODEL, reason="weak model", along_px=(0, 1000))
    write_report(
        replace(run, status="incomplete", not_inspected=[gap]), tmp_path, tmp_path / "r.html"
    )
    (notice,) = visit(tmp_path / "r.html").locator(".notice:visible").all_inner_texts()
    assert notice.startswith("Not inspected. Weak model. On validation the model scored mAP50 0.00")


@tablet_is_slow
def test_a_mark_lies_on_its_defect_whichever_way_the_rail_runs(visit, survey, tmp_path):
    run = inspection_of([frame("f0.png", (450, 100, 490, 200))], **SURVEY)
    run.placed_frames[0].flipped = True
    write_report(run, survey / "frames", tmp_path / "report.html")
    report = visit(tmp_path / "report.html", "at=1&open=1&zoom=1")
    image, mark = (report.locator(f"#viewer {tag}").bounding_box() for tag in ("image", ".mark"))
    assert mark["y"] - image["y"] == pytest.approx(450 - 384 - 3, abs=2)
    report.button("Mark a missed defect here").click()
    report.drag("#missed image", (0.1, 0.25), (0.2, 0.5))  # lines 270 to 240 of 300 to 0
    report.button("Add the defect").click()
    report.get_by_text("added in review").wait_for()
    assert float(report.column("Place")[1][:-2]) == pytest.approx(1000.745, abs=0.003)


@needs_poppler
@tablet_is_slow
def test_a_small_jpeg_goes_in_once_and_is_cropped_and_brightened(visit, tmp_path):
    pixels = np.full((1000, 640), 20, np.uint8)
    pixels[100:200, 450:490] = 40
    write_image(tmp_path / "f0.jpg", pixels)
    records = [frame("f0.jpg", (450, 700, 490, 900), (450, 100, 490, 200), highlight=40)]
    path = surveyed(tmp_path, records, tmp_path) / "report.html"
    assert path.read_text().count("data:image/jpeg") == 1
    report = visit(path, "at=1&open=1")
    shown = np.asarray(Image.open(BytesIO(report.locator("#viewer .mark").screenshot())))
    assert np.median(shown[..., 0]) == pytest.approx(255 / 1.3**0.7, abs=8)
    report.button("Whole frame").click()
    assert report.get_attribute("#viewer .picture", "viewBox") == "0 -640 1000 640"
    assert report.printed(tmp_path)[1] >= 2
