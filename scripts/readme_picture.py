"""Remake docs/report.png from real frames.

python scripts/readme_picture.py RAIL400 INDIA_WAGONS

rail400 states no scale or place, so those in the picture are assumed.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import railzoo
from railzoo.report.page import data_url

PICTURE = Path(__file__).parents[1] / "docs/report.png"
WIDTH, HEIGHT, GAP, CREDIT_HEIGHT = 1200, 760, 16, 34
STRETCH = "images/val/14564701001??.jpg"  # frames 185 to 199 of a run, which training did not see
SURVEY = {
    "line": "rail400, run 145647",
    "mm_per_px_along": 0.8,
    "mm_per_px_across": 0.22,
    "severity": [{"name": "urgent", "min_length_mm": 150}, {"name": "monitor"}],
}
CREDITS = (
    "Frames: rail400, from sirlis/RailDefect (LGPL-3.0). The scale and severities are assumed.",
    "Frames: india-wagons, from Roboflow Universe project aispry-ob85t/wagon-wagon (CC BY 4.0).",
)


def screenshots(page, rail400, wagons, folder):
    railzoo.inspect_rail(sorted(rail400.glob(STRETCH)), folder / "rail", **SURVEY)
    railzoo.inspect_bogie(wagons, folder / "train")
    page.goto((folder / "rail/report.html").as_uri())
    yield page.screenshot()
    page.goto((folder / "train/report.html").as_uri() + "#bogie=4")
    page.get_by_role("button", name="Spring group 1").click()
    yield page.screenshot()


if __name__ == "__main__":
    with sync_playwright() as playwright, TemporaryDirectory() as scratch:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        shots = screenshots(page, *map(Path, sys.argv[1:]), Path(scratch))
        figures = "".join(
            f'<div><img src="{data_url("image/png", shot)}"><p style="margin: 4px">{credit}</div>'
            for shot, credit in zip(shots, CREDITS, strict=True)
        )
        sheet = browser.new_page(
            viewport={"width": 2 * WIDTH + GAP, "height": HEIGHT + CREDIT_HEIGHT}
        )
        style = f"display: flex; gap: {GAP}px; margin: 0; font: 17px Inter, sans-serif; color: #555"
        sheet.set_content(f'<body style="{style}">{figures}')
        sheet.screenshot(path=PICTURE)
