"""Small generated inputs that several test modules use."""

import numpy as np

from railzoo.annotations.yolo import write_yolo_labels, write_yolo_names
from railzoo.core.detections import Detections
from railzoo.core.findings import FrameRecord
from railzoo.inspection.rail import assemble
from railzoo.io.images import encode
from railzoo.survey.description import Survey

NARROW = {
    "rail/fast": {
        "model.network.backbone.widths": [8, 16, 16, 16],
        "model.network.backbone.depths": [0, 0, 1, 0],
        "model.network.neck.width": 16,
        "model.bf16": False,
        "data.crop_length": 64,
        "data.scale": 1,
    },
    "rail/mobilenet-yolov4": {
        "model.network.backbone.name": "mobilenetv3_small_050",
        "model.network.backbone.pretrained": False,
        "model.network.neck.width": 8,
        "model.bf16": False,
        "data.crop_length": 64,
        "data.scale": 1,
    },
}


def rail_picture(size=(160, 128), head=(60, 100), seed=0):
    rng = np.random.default_rng(seed)
    pixels = rng.normal(20, 3, size[::-1])
    pixels[:, head[0] : head[1]] += 100
    return pixels.clip(0, 255).astype(np.uint8)


def write_tiny_set(root, counts=(("train", 12), ("val", 6), ("test", 6))):
    """Rails with one dark `defect` and one bright `dirt` mark each, in YOLO layout."""
    rng = np.random.default_rng(0)
    for split, count in counts:
        (root / "images" / split).mkdir(parents=True)
        for index in range(count):
            pixels, boxes = rail_picture(seed=rng.integers(1000)), []
            for top, level in zip(rng.permutation([10, 70]), (45, 215), strict=True):
                x, y, w, h = rng.integers([63, top, 14, 14], [78, top + 20, 20, 24])
                pixels[y : y + h, x : x + w] = level
                boxes.append([x, y, x + w, y + h])
            (root / f"images/{split}/{split}{index}.png").write_bytes(encode(pixels, ".png"))
            labels = root / f"labels/{split}/{split}{index}.txt"
            write_yolo_labels(labels, Detections.of(boxes, [0, 1]), (160, 128))
    write_yolo_names(root, ["defect", "dirt"])
    return root


def frame(name, *boxes, **more):
    """A frame of 1000 lines with its head from column 400 to 600. Boxes are xyxy, then a label."""
    found = [((box[4:] or ["defect"])[0], 0.9, box[:4]) for box in boxes]
    return FrameRecord(name, (0, 0), length_px=1000, head=(400, 600), boxes=found, **more)


def inspection_of(records, **survey):
    model = {"sha256": "0" * 64, "classes": ["defect", "dirt"], "min_score": 0.5, "trained_on": "x"}
    return assemble(
        iter(records), [r.name for r in records], Survey(**survey), model, ["dirt", "gap"]
    )
