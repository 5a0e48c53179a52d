"""Train, export and score the peer, Ultralytics YOLO26n, in its tuned set-up on rail400.

Ultralytics is AGPL and no dependency of railzoo: install it by hand for the benchmarks.

    python -m benchmarks.peer RAIL400 OUT [--minutes 15]
"""

import argparse
import os
import shutil
from pathlib import Path

import cv2
import numpy as np

from railzoo.annotations.layouts import read_labelled
from railzoo.core.detections import Detections
from railzoo.metrics.evaluation import Evaluation, ImageResult

os.environ["YOLO_OFFLINE"] = "true"
os.environ["YOLO_AUTOINSTALL"] = "false"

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


def score(rail400, out):
    """The exported peer on the test split, by the metric that scores our models."""
    from ultralytics import YOLO

    model, labelled, frames = (
        YOLO(out / "strip_openvino_model", task="detect"),
        read_labelled(rail400),
        [],
    )
    for sample in labelled.split("test"):
        boxes = predict_strip(model, sample.image, conf=0.001).boxes.cpu().numpy()
        found = Detections.of(boxes.xyxy + np.array([COLUMNS[0], 0] * 2), boxes.cls, boxes.conf)
        frames.append(ImageResult(found, sample.target, sample.crowds))
    evaluation = Evaluation(frames, labelled.classes)
    intervals = evaluation.intervals()
    for name, value in evaluation.average_precisions().items():
        print(f"{name:12} {value:.3f} ({intervals[name][0]:.2f} to {intervals[name][1]:.2f})")


def predict_strip(model, path, **options):
    strip = cv2.imread(str(path))[:, slice(*COLUMNS)]
    return model.predict(strip, imgsz=STRIP_SIZE, verbose=False, **options)[0]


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
    score(args.rail400, out)


if __name__ == "__main__":
    main()
