"""How quickly large reports open and answer, and what a report adds to an inspection.

python -m benchmarks.reports RAIL400 DIR

The 10,000 findings are those of rail400's frames, linked again and again. The 100 wagons are a
simulated pass of five, repeated. DIR is a new folder. It needs playwright, and chromium on the
PATH. A page should open in 2 s and answer in 0.25 s, and a report should add at most 25%.
"""

import logging
import shutil
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median
from unittest import mock

from msgspec.structs import replace
from playwright.sync_api import sync_playwright

import railzoo
from railzoo.bogie.report import outputs
from railzoo.bogie.report.page import write_train_report
from railzoo.bogie.report.thumbnails import ThumbnailCache

FINDINGS, WAGONS, SIMULATED_WAGONS, ROUNDS = 10_000, 100, 5, 3
SURVEY = {
    "mm_per_px_along": 0.8,
    "mm_per_px_across": 0.22,
    "severity": [{"name": "urgent", "min_length_mm": 100}, {"name": "monitor"}],
}
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def click(selector):
    return f"document.querySelector('{selector}').click()"


def key(name):
    event = f"new KeyboardEvent('keydown', {{key: '{name}', bubbles: true}})"
    return f"document.body.dispatchEvent({event})"


def typed(selector, text):
    field = f"Object.assign(document.querySelector('{selector}'), {{value: '{text}'}})"
    return f"{field}.dispatchEvent(new Event('input'))"


STEPS = {
    "search": typed("#filter-search", "1"),
    "filter": click("#counts .tile"),
    "clear the filter": click("#clear"),
    "sort": click("#findings th:nth-child(5) button"),
    "open a finding": click("#findings tbody td"),
    "reject, and show the next": key("r"),
    "close": click("#viewer header button:last-child"),
}
TRAIN_STEPS = STEPS | {"open the last wagon": click("#vehicles a:last-child")}


def linked(frames, folder, count):
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.jpg").symlink_to(frames[number % len(frames)].absolute())
    return folder


def share(name, inspect):
    """Print what the report adds, in processor time and by the clock."""
    times = {False: [], True: []}
    for report in [False, True] * ROUNDS:
        cpu, wall = time.process_time(), time.perf_counter()
        run = inspect(report=report, overwrite=True)
        times[report].append((time.process_time() - cpu, time.perf_counter() - wall))
    cpu, wall = (
        median(t[n] for t in times[True]) / median(t[n] for t in times[False]) - 1 for n in (0, 1)
    )
    size = f"{run.frames} frames, {len(run.findings)} findings"
    print(f"{name} ({size}): the report adds {cpu:.0%} of processor time, {wall:.0%} by the clock")
    return run


def rail_page(rail400, folder):
    inspect = partial(railzoo.inspect_rail, out=folder / "rail", model=railzoo.load(), **SURVEY)
    track = railzoo.simulate_rail(folder / "track", frames=60, seed=1) / "images"
    busy = {box.frame for finding in inspect(track).findings for box in finding.boxes}
    clean = [path for path in sorted(track.iterdir()) if path.name not in busy]
    mixed = [clean[n % len(clean)] if n % 20 else track / min(busy) for n in range(1000)]
    share("one frame in 20 marked", partial(inspect, linked(mixed, folder / "mixed", 1000)))
    real = sorted((rail400 / "images").rglob("*.jpg"))
    run = share("rail400", partial(inspect, linked(real, folder / "real", len(real))))
    count = len(real) * -(-FINDINGS // len(run.findings))
    run = inspect(linked(real, folder / "long", count), overwrite=True)
    return folder / "rail/report.html", f"{len(run.findings):,} findings", STEPS


def train_page(folder):
    simulated = railzoo.simulate_bogie(
        folder / "pass", vehicles=SIMULATED_WAGONS, faults=1, fps=30, views=0
    )
    inspect = partial(railzoo.inspect_bogie, model=railzoo.load("shipped-bogie"))
    with mock.patch.object(outputs, "write_train_report", wraps=write_train_report) as writing:
        share("a train", partial(inspect, simulated / "pass.mp4", folder / "train"))
    run, thumbnails, _ = writing.call_args.args
    write_train_report(*repeated(run, thumbnails), folder / "train/report.html")
    return folder / "train/report.html", f"{WAGONS} wagons", TRAIN_STEPS


def repeated(run, thumbnails):
    """The train and its pictures, again and again until there are `WAGONS`."""
    copies, length = WAGONS // SIMULATED_WAGONS, thumbnails.slits[-1][0] - thumbnails.slits[0][0]
    long, bogies, findings = ThumbnailCache(slit_scale=thumbnails.slit_scale), [], []
    for copy in range(copies):
        before, vehicles = len(bogies), copy * SIMULATED_WAGONS
        findings += [
            replace(
                fault,
                id=len(findings) + fault.id,
                bogie=before + fault.bogie,
                vehicle=vehicles + fault.vehicle,
                # Moved by a hair, so that each copy takes a verdict of its own.
                boxes=[replace(b, xyxy=(b.xyxy[0] + copy / 100, *b.xyxy[1:])) for b in fault.boxes],
            )
            for fault in run.findings
        ]
        bogies += [
            replace(
                bogie,
                number=before + bogie.number,
                vehicle=vehicles + bogie.vehicle,
                along=bogie.along + copy * abs(length),
            )
            for bogie in run.bogies
        ]
        long.bogies += thumbnails.bogies
        long.slits += [(travel + copy * length, slit) for travel, slit in thumbnails.slits]
    return replace(run, bogies=bogies, findings=findings), long


def timed(browser, path, steps):
    """For opening and each step: seconds until the next paint, and of the page's own thread."""
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def clocks():
        metrics = {m["name"]: m["value"] for m in session.send("Performance.getMetrics")["metrics"]}
        return time.perf_counter(), metrics["TaskDuration"]

    actions = {name: partial(page.evaluate, script) for name, script in steps.items()}
    seconds = {}
    for name, action in ({"open": partial(page.goto, path.absolute().as_uri())} | actions).items():
        before = clocks()
        action()
        page.evaluate(PAINTED)
        seconds[name] = [end - start for start, end in zip(before, clocks(), strict=True)]
    page.close()
    return seconds


def show_timings(pages):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for path, name, steps in pages:
            rounds = [timed(browser, path, steps) for _ in range(ROUNDS)]
            print(f"{name}, {path.stat().st_size / 1e6:.0f} MB:")
            for step in rounds[0]:
                wall, cpu = (median(each[step][n] for each in rounds) for n in (0, 1))
                print(f"  {step}: {wall:.3f} s ({cpu:.3f} s of the page's thread)")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    rail400, folder = map(Path, sys.argv[1:])
    show_timings([rail_page(rail400, folder), train_page(folder)])
