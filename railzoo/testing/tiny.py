"""Labelled sets small enough for a test."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from railzoo.annotations.yolo import write_yolo_labels, write_yolo_names
from railzoo.bogie.simulate.passes import simulate_bogie
from railzoo.core.detections import Array, Detections
from railzoo.io.images import encode


def rail_picture(
    size: tuple[int, int] = (160, 128), head: tuple[int, int] = (60, 100), seed: int = 0
) -> Array:
    rng = np.random.default_rng(seed)
    pixels = rng.normal(20, 3, size[::-1])
    pixels[:, head[0] : head[1]] += 100
    return np.asarray(pixels.clip(0, 255), np.uint8)


def write_tiny_set(
    root: Path, counts: Sequence[tuple[str, int]] = (("train", 12), ("val", 6), ("test", 6))
) -> Path:
    """Rails with one dark `defect` and one bright `dirt` mark each, in YOLO layout."""
    rng = np.random.default_rng(0)
    for split, count in counts:
        (root / "images" / split).mkdir(parents=True)
        for index in range(count):
            pixels, boxes = rail_picture(seed=int(rng.integers(1000))), []
            for top, level in zip(rng.permutation([10, 70]), (45, 215), strict=True):
                x, y, w, h = rng.integers([63, top, 14, 14], [78, top + 20, 20, 24])
                pixels[y : y + h, x : x + w] = level
                boxes.append([x, y, x + w, y + h])
            (root / f"images/{split}/{split}{index}.png").write_bytes(encode(pixels, ".png"))
            labels = root / f"labels/{split}/{split}{index}.txt"
            write_yolo_labels(labels, Detections.of(boxes, [0, 1]), (160, 128))
    write_yolo_names(root, ["defect", "dirt"])
    return root


def write_tiny_trains(root: Path) -> Path:
    """One wagon for each split, with a short video of the first."""
    for seed, split in enumerate(("train", "val", "test")):
        simulate_bogie(root / split, 1, seed, "freight", 1, 1, (160, 96), 10, 2, not seed, covers=0)
    return root
