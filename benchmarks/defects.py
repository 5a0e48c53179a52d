"""The bogie paper's defect test, simulated: 4000 frames, of which five runs of 40 show a fault.

python -m benchmarks.defects FOLDER

Each run is one coach bogie with one broken, hanging or dragging part, in 40 frames on end.
"""

import json
import shutil
import sys
from itertools import count
from pathlib import Path

import railzoo

RUNS, VIEWS, FRAMES = 5, 20, 4000
STILLS = {"size": (768, 432), "video": False, "vehicles": 1, "covers": 0}


def faulty_run(folder, seed):
    """Keeps the first bogie's frames, if its fault is one with a box."""
    railzoo.simulate_bogie(folder, 1, seed, faults=1, views=2 * VIEWS, fps=240, **STILLS)
    first = json.loads((folder / "truth.json").read_text())["bogies"][0]
    coco = json.loads((folder / "annotations.json").read_text())
    if first["faults"][0]["fault"] not in ("broken", "hanging", "dragging"):
        return shutil.rmtree(folder)
    for image in coco["images"][2 * VIEWS :]:
        (folder / image["file_name"]).unlink()
    coco["images"] = coco["images"][: 2 * VIEWS]
    coco["annotations"] = [item for item in coco["annotations"] if item["image_id"] <= 2 * VIEWS]
    (folder / "annotations.json").write_text(json.dumps(coco))
    return first["faults"]


def main(folder):
    test = Path(folder, "test")
    if not test.exists():
        runs = filter(None, (faulty_run(test / f"faulty-{seed}", seed) for seed in count(8000, 2)))
        print([next(runs) for _ in range(RUNS)])
        sound = FRAMES // (2 * VIEWS) - RUNS
        railzoo.simulate_bogie(
            test / "sound", sound, 8100, faults=0, views=VIEWS, fps=240, **STILLS
        )
    scores = railzoo.test("shipped", folder, folder, recipe="bogie/fast")
    for name in ("AP50/defect", "mAP50", "mIoU"):
        print(scores["frames"], "frames:", name, scores["figures"][name], scores["intervals"][name])


if __name__ == "__main__":
    main(*sys.argv[1:])
