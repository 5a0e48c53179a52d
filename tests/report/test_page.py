import railzoo
from railzoo.annotations.layouts import read_labelled
from railzoo.rail.report.outputs import write_report
from tests.tiny import frame, inspection_of

HOSTILE = "<img src=x onerror=alert(1)><!--<script>"


def column(page, title):
    titles = page.locator("#findings th").all_text_contents()
    return page.locator(f"#findings td:nth-child({titles.index(title) + 1})").all_text_contents()


def test_a_review_in_the_browser_becomes_labels(page, track, shipped, tmp_path):
    inspection = railzoo.inspect_rail(
        track / "images", tmp_path, shipped, survey=track / "survey.yaml"
    )
    page.goto((tmp_path / "report.html").as_uri())
    assert len(column(page, "No.")) == sum(finding.defect for finding in inspection.findings)
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 50)")
    page.select_option("#class", "All")
    for button in page.get_by_role("button", name="Reject").all():
        button.click()
    page.get_by_label("Relabel").first.select_option("gap")
    page.reload()
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(tmp_path / "review.json")
    labelled = read_labelled(
        railzoo.labels_from_review(tmp_path / "review.json", track / "images", tmp_path / "set")
    )
    assert {labelled.classes[n] for sample in labelled.samples for n in sample.target.labels} == {
        "gap"
    }
    assert len(labelled.samples) == len({box.frame for f in inspection.findings for box in f.boxes})

    page.evaluate("localStorage.clear()")
    page.reload()
    page.set_input_files("#open", tmp_path / "review.json")
    page.get_by_text(f"Opened {len(inspection.findings)} verdicts").wait_for()


def test_ten_thousand_findings_sort_filter_and_zoom(page, tmp_path):
    frames = [frame(f"f{n}.png", (450, 100, 490, 110 + n % 700)) for n in range(10_000)]
    write_report(inspection_of(frames, mm_per_px_along=1), tmp_path, tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert len(column(page, "No.")) == 50
    for _ in range(2):
        page.get_by_role("button", name="Length (mm)").click()
    assert column(page, "Length (mm)")[0] == "709"
    page.fill("#search", "F9999.")
    assert column(page, "Chainage (m)") == ["9999.204"]
    page.fill("#search", "")
    page.click("#map")
    assert all(4950 < float(text) < 5050 for text in column(page, "Chainage (m)"))


def test_users_text_stays_text_and_gaps_are_shown(page, tmp_path):
    frames = [
        frame(
            f"{HOSTILE}.png",
            (450, 100, 490, 200, f"</script>{HOSTILE}"),
            blind=[("glare", 500, 900)],
        )
    ]
    write_report(inspection_of(frames, line=HOSTILE), tmp_path, tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert column(page, "Class") == [f"</script>{HOSTILE}"]
    assert HOSTILE in page.inner_text("h1")
    assert "Incomplete" in page.inner_text(".banner")
    assert "lines 500 to 900" in page.inner_text("#not-inspected")
