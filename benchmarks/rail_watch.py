"""How long after its frame arrives a finding is on disk, under `inspect rail --watch`.

    python benchmarks/rail_watch.py --per-second 20

The frames are simulated. At 0.8 mm a line, 20 a second is 115 km/h.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import railzoo

TRACK_FRAMES = 40


def frames_on_disk(out: Path) -> dict[str, set[str]]:
    """For each of the two files, the frames that its findings name."""
    feed, result = out / "findings.jsonl", out / "findings.json"
    findings = {
        feed.name: [json.loads(line) for line in feed.read_text().split("\n")[:-1]],
        result.name: json.loads(result.read_text())["findings"] if result.exists() else [],
    }
    return {name: {f["boxes"][-1]["frame"] for f in listed} for name, listed in findings.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--per-second", type=float, default=20)
    parser.add_argument("--frames", type=int, default=400)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, out = Path(scratch, "frames"), Path(scratch, "out")
        track = sorted(railzoo.simulate_rail(Path(scratch, "track"), TRACK_FRAMES).glob("images/*"))
        folder.mkdir()
        command = ["-m", "railzoo", "inspect", "rail", folder, "--out", out, "--watch"]
        arrived: dict[str, float] = {}
        delays: dict[str, dict[str, float]] = {"findings.jsonl": {}, "findings.json": {}}
        with subprocess.Popen([sys.executable, *command], stderr=subprocess.PIPE) as child:
            child.stderr.readline()
            started = time.monotonic()
            while (now := time.monotonic() - started) < args.frames / args.per_second + 3:
                if (count := len(arrived)) < min(now * args.per_second, args.frames):
                    shutil.copy(track[count % TRACK_FRAMES], folder / f"{count}.jpg")
                    arrived[f"{count}.jpg"] = now
                    continue
                for name, frames in frames_on_disk(out).items():
                    delays[name] = {frame: now - arrived[frame] for frame in frames} | delays[name]
                time.sleep(0.02)
            child.terminate()
            child.communicate()
        same = railzoo.read_findings(out).findings == railzoo.inspect_rail(folder).findings
    for name, by_frame in delays.items():
        median, longest = np.percentile(list(by_frame.values()), [50, 100])
        print(f"{name}: {len(by_frame)} frames, median {median:.2f} s, longest {longest:.2f} s")
    print(f"The same findings as the finished folder: {same}")


if __name__ == "__main__":
    main()
