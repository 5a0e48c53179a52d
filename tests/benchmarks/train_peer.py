"""Train and export the peer, Ultralytics YOLO26n, in its tuned set-up on rail400.

Ultralytics is AGPL and no dependency of railzoo: install it by hand for the benchmarks.

    python tests/benchmarks/train_peer.py RAIL400 OUT [--minutes 15]
"""

import argparse
import os
import shutil
from pathlib import Path

import cv2
import numpy as np

os.environ["YOLO_OFFLINE"] = "true"
os.environ["YOLO_AUTOINSTALL"] = "false"
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"

COLUMNS = (688, 1392)  # holds every labelled box of rail400
STRIP_SIZE = (512, 192)


def crop_data_set(source, target):
    """Write rail400 again with the rail's columns only."""
    left, right = COLUMNS
    for image in sorted(source.glob("images/*/*.jpg")):
        name = Path(image.parent.name) / image.name
        pixels = cv2.imread(str(image), cv2.IMREAD_GRAYSCALE)
        rows = np.loadtxt((source / "labels" / name).with_suffix(".txt"), ndmin=2).reshape(-1, 5)
        rows[:, 1] = (rows[:, 1] * pixels.shape[1] - left) / (right - left)
        rows[:, 3] *= pixels.shape[1] / (right - left)
        for folder in ("images", "labels"):
            (target / folder / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(target / "images" / name), pixels[:, left:right])
        np.savetxt((target / "labels" / name).with_suffix(".txt"), rows, fmt="%d %f %f %f %f")
    shutil.copyfile(source / "data.yaml", target / "data.yaml")


def main():
    import torch
    from ultralytics import YOLO

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rail400", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--minutes", type=float, default=15)
    args = parser.parse_args()
    out = args.out.resolve()
    crop_data_set(args.rail400, out / "data")

    model = YOLO("yolo26n.yaml")
    # Left alone, Ultralytics trains on one core fewer than the machine has.
    model.add_callback("on_train_start", lambda _: torch.set_num_threads(os.cpu_count()))
    model.train(
        data=str(out / "data/data.yaml"),
        time=args.minutes / 60,
        imgsz=512,
        rect=True,
        batch=8,
        nbs=8,
        flipud=0.5,
        cache="ram",
        pretrained=False,
        plots=False,
        device="cpu",
        project=str(out),
        name="run",
        exist_ok=True,
    )
    for name, size in (("strip", STRIP_SIZE), ("whole", 640)):
        shutil.copyfile(out / "run/weights/best.pt", out / f"{name}.pt")
        YOLO(out / f"{name}.pt").export(format="openvino", imgsz=size)


if __name__ == "__main__":
    main()
