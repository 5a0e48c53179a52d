"""Placing, diff and growth with size, on simulated surveys.

python -m benchmarks.surveys
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import railzoo
from railzoo.rail.simulate.track import FRAME_MM, MM_PER_LINE, lay_track
from tests.rail.survey.judging import share_right

FRAMES, SEED, DRIFT = 400, 77, 0.01


def inspected(track):
    return railzoo.inspect_rail(track / "images", survey=track / "survey.yaml")


def placing(track, inspection):
    marks = json.loads((track / "truth.json").read_text())["marks"]
    found = [finding for finding in inspection.findings if finding.defect]
    errors, counts, on_seam = [], [], []
    for mark in (mark for mark in marks if mark["label"] == "defect"):
        near = [abs(f.chainage_m - mark["chainage_m"]) * 1000 for f in found]
        near = [error for error in near if error < mark["length_mm"]]
        errors += near
        counts.append(len(near))
        on_seam.append((mark["along_mm"] + mark["length_mm"] / 2) % FRAME_MM < mark["length_mm"])
    counts, on_seam = np.array(counts), np.array(on_seam)
    print(
        f"{len(counts)} defects: {sum(counts == 0)} missed, {sum(counts > 1)} doubled, "
        f"{len(found) - sum(counts)} false; {sum(on_seam)} on a seam, of which "
        f"{sum(counts[on_seam] != 1)} not one finding\n"
        f"chainage error: median {np.median(errors):.1f} mm, largest {max(errors):.1f} mm, "
        f"{np.mean(np.array(errors) <= 5):.1%} within 5 mm"
    )


def changes(old, new):
    def true_mm(finding, is_new):
        along = finding.along_px * MM_PER_LINE
        return FRAMES * FRAME_MM - along / (1 + DRIFT) if is_new else along

    marks = [*lay_track(FRAMES, SEED, 0), *lay_track(FRAMES, SEED, 1)]
    print(f"diff: {share_right(railzoo.diff(old, new), marks, true_mm):.1%} right")


def growth(track, inspection, folder):
    """The whole command on links to simulated frames, of which one in 20 has a finding."""
    busy = {box.frame for finding in inspection.findings for box in finding.boxes}
    clean = [path for path in sorted((track / "images").iterdir()) if path.name not in busy]
    for count in (2000, 20_000):
        (frames := folder / str(count)).mkdir()
        for n in range(count):
            source = (
                clean[n % len(clean)]
                if n % 20
                else track / "images" / sorted(busy)[n // 20 % len(busy)]
            )
            (frames / f"{n}.jpg").symlink_to(source)
        for flags in (["--no-report"], []):
            words = [
                "inspect",
                "rail",
                frames,
                "--out",
                folder / "out",
                "--overwrite",
                "--mm-per-px-along=0.8",
            ]
            started = time.perf_counter()
            process = subprocess.Popen(
                [sys.executable, "-m", "railzoo", *words, *flags], stderr=subprocess.DEVNULL
            )
            peak = 0
            while process.poll() is None:
                status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2]
                peak = int(status.split()[0]) if status else peak
                time.sleep(0.02)
            assert process.returncode == os.EX_OK
            seconds = time.perf_counter() - started
            print(f"{count} frames {flags}: {seconds:.1f} s, {peak / 1024:.0f} MB")


def main():
    with tempfile.TemporaryDirectory() as name:
        first = railzoo.simulate_rail(Path(name, "first"), FRAMES, SEED)
        later = railzoo.simulate_rail(Path(name, "later"), FRAMES, SEED, 1, DRIFT, reverse=True)
        old = inspected(first)
        placing(first, old)
        changes(old, inspected(later))
        growth(first, old, Path(name))


if __name__ == "__main__":
    main()
