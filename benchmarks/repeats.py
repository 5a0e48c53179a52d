"""How much an unchanged defect's measured size differs between real runs over the same rail.

python -m benchmarks.repeats RAIL400
"""

import sys
from itertools import combinations, groupby
from pathlib import Path

import numpy as np

import railzoo

REPEATED = "10[23]*.jpg"  # runs 1027xx to 1037xx pass over the same track


def main(rail400):
    model, paths = railzoo.load(), sorted(Path(rail400).glob(f"images/train/{REPEATED}"))
    runs = {
        name: railzoo.inspect_rail(list(files), model=model)
        for name, files in groupby(paths, lambda p: p.name[:8])
    }
    spreads = []
    for old, new in combinations(runs, 2):
        changes = railzoo.diff(runs[old], runs[new])
        if old[:6] == new[:6] or changes.alignment == "unsure":
            continue  # the two rails of one run, or runs that share too little
        for change in changes.changes:
            if change.old and change.new and change.new.defect:
                a, b = (np.array([f.length_px, f.width_px]) for f in (change.old, change.new))
                spreads.append(np.maximum(a / b, b / a).max() - 1)
                print(change.old.boxes[0].frame, change.new.boxes[0].frame, a, b, change.state)
    print(
        f"{len(spreads)} pairs; median, 95th percentile, largest:",
        np.percentile(spreads, [50, 95, 100]).round(2),
    )


if __name__ == "__main__":
    main(sys.argv[1])
