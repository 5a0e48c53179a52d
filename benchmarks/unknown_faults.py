"""Faults of a kind that training never saw, painted on real wagons that it never saw.

python -m benchmarks.unknown_faults INDIA_WAGONS test [MODEL]

Training paints cuts, removals, covers and objects. Here a part is instead knocked askew: a round
patch on it, 0.4 to 0.55 m across, is twisted by 35 to 60 degrees. A harmless edit goes through the
same steps, with a twist under 2 degrees and a change of brightness of up to 20%.
"""

import json
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np

import railzoo

COUNT, FRAME_M = 50, 2.45  # a side frame's length
BOGIES = {"val": [7, 10, 11], "test": [12, 13, 14]}  # 15 never reaches the middle; 7 was trained on
PLACES = {  # in the side frame's box, from its left and top
    "spring group": [(0.5, 0.72)],
    "axle box": [(0.09, 0.47), (0.91, 0.47)],
    "side frame": [(0.26, 0.55), (0.74, 0.55), (0.3, 0.2), (0.7, 0.2)],
}


def views_of(india):
    """For each bogie, by frame, the boxes of its parts by name."""
    views = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for document in (json.loads(path.read_text()) for path in india.glob("*.json")):
        names = {each["id"]: each["name"] for each in document["categories"]}
        for item in document["annotations"]:
            frame = document["images"][item["image_id"] - 1]["file_name"]
            views[item["bogie"]][frame][names[item["category_id"]]].append(item["bbox"])
    return views


def twist(image, middle, radius, degrees, gain):
    y, x = np.indices(image.shape[:2], np.float32) - np.float32(middle[::-1])[:, None, None]
    inside = np.clip(3 * (1 - np.hypot(x, y) / radius), 0, 1)
    cos, sin = np.cos(np.radians(degrees) * inside), np.sin(np.radians(degrees) * inside)
    places = np.dstack([middle[0] + cos * x - sin * y, middle[1] + sin * x + cos * y])
    moved = cv2.remap(image, places.astype(np.float32), None, cv2.INTER_CUBIC)
    return (moved * (1 + (gain - 1) * inside[..., None])).clip(0, 255).astype(np.uint8)


def edit(folder, views, part, harmless, rng):
    across, down = PLACES[part][rng.integers(len(PLACES[part]))]
    size_m = rng.uniform(0.4, 0.55)
    degrees = rng.choice([-1, 1]) * (rng.uniform(0, 2) if harmless else rng.uniform(35, 60))
    gain = rng.uniform(0.8, 1.2) if harmless else 1
    for frame, boxes in views.items():
        if len(boxes["axle box"]) < 2 or not boxes["spring group"]:
            continue  # it is leaving the picture
        # The lens bends the bogie, so go by where its axle boxes and springs are.
        marks = [sorted(boxes["axle box"])[0], boxes["spring group"][0], max(boxes["axle box"])]
        x, y = np.transpose([(left + w / 2, top + h / 2) for left, top, w, h in marks])
        height, known = boxes["spring group"][0][3] / 0.39, (0.09, 0.5, 0.91)
        middle = (
            np.interp(across, known, x),
            np.interp(across, known, y - height * np.array([0.47, 0.72, 0.47])) + height * down,
        )
        radius = size_m / 2 * boxes["side frame"][0][2] / FRAME_M
        path = folder / Path(frame).name
        cv2.imwrite(
            path,
            twist(cv2.imread(path), np.array(middle), radius, degrees, gain),
            [cv2.IMWRITE_JPEG_QUALITY, 95],
        )


def main(india, split, model="shipped-bogie"):
    india, model = Path(india), railzoo.load(model)
    views, rng = views_of(india), np.random.default_rng(len(split))
    plain = railzoo.inspect_bogie(india / "frames", model=model)
    print(
        "Unedited:",
        len(plain.bogies),
        "bogies;",
        [(f.bogie, f.part, f.label) for f in plain.findings],
    )
    for harmless in (False, True):
        counts = Counter()
        while counts["edits"] < COUNT:
            with tempfile.TemporaryDirectory() as scratch:
                folder = shutil.copytree(india / "frames", Path(scratch, "frames"))
                chosen = BOGIES[split][: COUNT - counts["edits"]]
                # Never one part twice on a train: two like faults would vouch for each other.
                parts = dict(zip(chosen, rng.permutation(list(PLACES)).tolist(), strict=False))
                for bogie, part in parts.items():
                    edit(folder, views[bogie], part, harmless, rng)
                run = railzoo.inspect_bogie(folder, model=model)
            assert len(run.bogies) == len(plain.bogies)
            for bogie, part in parts.items():
                found = [finding for finding in run.findings if finding.bogie == bogie]
                counts.update(["edits", part, *(f"as {finding.label}" for finding in found)])
                counts.update(["flagged", f"{part} flagged"] * bool(found))
            counts["elsewhere"] += sum(finding.bogie not in parts for finding in run.findings)
        print("Harmless:" if harmless else "Faults:", dict(sorted(counts.items())))


if __name__ == "__main__":
    main(*sys.argv[1:])
