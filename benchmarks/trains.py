"""Whole simulated passes, with looks that training never saw.

python -m benchmarks.trains FOLDER [MODEL] [FIRST_SEED]

The passes are made in FOLDER unless they are there. Seeds from 6000 are for figures; settings were
chosen on seeds from 5000.
"""

import json
import sys
from collections import Counter
from pathlib import Path

import railzoo

TRAINS, FAULTS = 30, (0.5, 1, 1.5)  # on a bogie, on average


def tally(run, truth):
    """A fault is found by a finding on its bogie that names its part, or else by any spare one."""
    counts = Counter(
        bogies=len(truth["bogies"]), miscounted=len(run.bogies) != len(truth["bogies"])
    )
    for bogie in truth["bogies"]:
        spare = [finding for finding in run.findings if finding.bogie == bogie["number"]]
        named = {finding.part for finding in spare}
        for fault in sorted(bogie["faults"], key=lambda fault: fault["part"] not in named):
            spare.sort(
                key=lambda f, fault=fault: (f.part != fault["part"], f.label != fault["fault"])
            )
            counts["faults"] += 1
            if not spare:
                print(f"    missed on bogie {bogie['number']}: {fault}")
                continue
            found = spare.pop(0)
            counts["found"] += 1
            counts["part named"] += found.part == fault["part"]
            counts["part and fault named"] += (found.part, found.label) == tuple(fault.values())
        for finding in spare:
            print(
                f"    false on bogie {finding.bogie}:", finding.part, finding.label, finding.score
            )
    counts["false"] = len(run.findings) - counts["found"]
    return counts


def main(folder, model="shipped-bogie", seed="6000"):
    if not Path(folder).exists():
        for n in range(TRAINS):
            place, faults = Path(folder, f"pass-{int(seed) + n}"), FAULTS[n % len(FAULTS)]
            railzoo.simulate_bogie(
                place, 1, int(seed) + n, vehicles=3, faults=faults, fps=30, views=0, shake_px=0.5
            )
    model, total = railzoo.load(model), Counter()
    for place in sorted(Path(folder).iterdir()):
        truth = json.loads((place / "truth.json").read_text())
        run = railzoo.inspect_bogie(place / "pass.mp4", model=model, px_per_m=truth["px_per_m"])
        counts = tally(run, truth)
        total += counts
        speed, length = (
            getattr(run.train, name) / truth[name] for name in ("speed_mps", "length_m")
        )
        print(
            place.name,
            dict(+counts),
            f"speed ×{speed:.3f}, length ×{length:.3f}",
            [g.reason for g in run.not_inspected],
        )
    print(dict(total))


if __name__ == "__main__":
    main(*sys.argv[1:])
