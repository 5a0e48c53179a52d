"""Make the data that the shipped bogie model is trained, chosen and scored on.

python scripts/bogie_data.py INDIA_WAGONS OUT

INDIA_WAGONS is the folder of `railzoo data fetch india-wagons`. OUT/simulated is a whole data set.
OUT/mixed has its train and val, more distant wagons, and the real frames.
"""

import json
import shutil
import sys
from functools import partial
from pathlib import Path

import railzoo

REAL_COPIES = 3


def main(india: Path, out: Path) -> None:
    stills = partial(railzoo.simulate_bogie, size=(768, 432), video=False, vehicles=1, views=3)
    stills(out / "simulated/train", 260, 1300, faults=2.5, covers=0.08)
    stills(out / "simulated/val", 14, 2000, faults=1.5)
    stills(out / "simulated/test", 30, 3000, faults=1.5)
    stills(out / "mixed/train/further", 35, 4200, "freight", faults=1, view_m=8.5)
    stills(
        out / "mixed/train/furthest", 35, 4300, "freight", vehicles=2, faults=0, views=2, view_m=14
    )
    for split, copies in (("train", REAL_COPIES), ("val", 1)):
        shutil.copytree(out / "simulated" / split, out / "mixed" / split / "simulated")
        for folder in (out / "mixed" / split / f"real-{copy}" for copy in range(copies)):
            (folder / "frames").mkdir(parents=True)
            shutil.copy(india / f"{split}.json", folder)
            for image in json.loads((india / f"{split}.json").read_text())["images"]:
                shutil.copy(india / image["file_name"], folder / "frames")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
