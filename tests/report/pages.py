"""A small surveyed run, and a report as its user handles it."""

import csv
import json
import re
import shutil
import subprocess

import numpy as np
import pytest

from railzoo.io.images import write_image
from railzoo.rail.inspection.sources import frame_digest
from railzoo.rail.report.page import write_report
from railzoo.rail.survey.description import SeverityRule
from tests.tiny import frame, inspection_of

needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="poppler is not installed")
# For tests of what is stored, which the screen's size does not bear on.
tablet_is_slow = pytest.mark.parametrize(
    "visit", ["laptop", pytest.param("tablet", marks=pytest.mark.slow)], indirect=True
)
DEVICES = {
    "laptop": {"viewport": {"width": 1366, "height": 768}},
    "tablet": {"viewport": {"width": 820, "height": 1180}, "has_touch": True, "is_mobile": True},
}
SURVEY = {
    "line": "Up Main",
    "start_chainage_m": 1000,
    "mm_per_px_along": 1,
    "mm_per_px_across": 0.5,
    "codes": {"defect": "227"},
    "severity": [SeverityRule("urgent", min_length_mm=100), SeverityRule("monitor")],
}


def small_run():
    """Findings 1 to 5: monitor, dirt, urgent, urgent over four frames, and a break."""
    return [
        frame("f0.png", (450, 100, 490, 140), (520, 500, 560, 650, "dirt")),
        frame("f1.png", (450, 100, 490, 300)),
        frame("f2.png", (450, 900, 490, 1000)),
        frame("f3.png", (450, 0, 490, 1000)),
        frame("f4.png", (450, 0, 490, 1000)),
        frame("f5.png", (450, 0, 490, 100)),
        frame("f6.png", blind=[("glare", 600, 1000)]),
        frame("f7.png", blind=[("glare", 0, 1000)]),
        frame("f8.png", (400, 700, 600, 720, "break"), blind=[("too dark", 0, 200)]),
        frame("f9.png"),
    ]


def surveyed(folder, records=None, frames=None, seed=0, **survey):
    """Write the report of `records` to `folder`; and their frames, unless `frames` holds them."""
    records, root = records or small_run(), frames or folder / "frames"
    for number, record in enumerate(records):
        if not frames:
            columns = np.random.default_rng([seed, number]).integers(60, 200, 640, np.uint8)
            write_image(root / record.name, np.tile(columns, (1000, 1)))
        record.digest = frame_digest(root, record.name)
    write_report(inspection_of(records, **SURVEY | survey), root, folder / "report.html")
    return folder


class Report:
    """A browser tab. What this class lacks is the Playwright page's."""

    def __init__(self, page):
        self.page = page

    def __getattr__(self, name):
        return getattr(self.page, name)

    def column(self, title):
        """The first line of each cell."""
        return self.evaluate(
            """(title) => {
                const at = [...document.querySelectorAll("#findings th")]
                    .findIndex((heading) => heading.textContent === title);
                return [...document.querySelectorAll("#findings tbody tr")]
                    .map((row) => row.cells[at].firstChild?.textContent);
            }""",
            title,
        )

    @property
    def listed(self):
        return self.column("No.")

    @property
    def counts(self):
        tiles = (text.split(" ", 1) for text in self.locator("#counts .tile").all_text_contents())
        return {name.split(",")[0]: int(number.replace(",", "")) for number, name in tiles}

    def row(self, number):
        return self.locator("#findings tbody tr").nth(self.listed.index(str(number)))

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def decide(self, number, name):
        self.button(name, self.row(number)).click()

    def relabel(self, number, label):
        self.row(number).get_by_label("Relabel").select_option(label)

    def keys(self, *keys):
        for key in keys:
            self.keyboard.press(key)

    def drag(self, selector, start, end):
        """Between two points, each given as shares of the element's width and height."""
        self.locator(selector).first.scroll_into_view_if_needed()
        box = self.locator(selector).first.bounding_box()
        for (x, y), press in ((start, self.mouse.down), (end, self.mouse.up)):
            self.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
            press()

    def download(self, selector, path):
        with self.expect_download() as download:
            self.click(selector)
        download.value.save_as(path)
        return path

    def verdicts(self, folder):
        """Save the review to `folder`, and give its verdicts by the findings' numbers."""
        saved = json.loads(self.download("#save", folder / "review.json").read_text())
        return {f["id"]: (f["verdict"], f["label"]) for f in saved["findings"] if f["verdict"]}

    def open_review(self, path):
        self.evaluate("document.getElementById('message').replaceChildren()")
        self.set_input_files("#review-file", path)
        return self.wait_for_selector("#message").inner_text()

    def table(self, folder):
        text = self.download("#csv", folder / "list.csv").read_text("utf-8-sig")
        return list(csv.DictReader(text.splitlines()))

    def printed(self, folder):
        """The text of each A4 sheet, and how many pictures they hold."""
        self.pdf(path=(path := folder / "order.pdf"), prefer_css_page_size=True)
        text = subprocess.check_output(["pdftotext", "-layout", path, "-"], text=True)
        images = subprocess.check_output(["pdfimages", "-list", path], text=True)
        return text.split("\f")[:-1], len(re.findall(r"^ *\d+ +\d+ image ", images, re.MULTILINE))

    @property
    def fits_the_screen(self):
        return self.evaluate(
            """[document.documentElement, ...document.querySelectorAll("#findings")]
                .every((each) => each.scrollWidth <= each.clientWidth)"""
        )
