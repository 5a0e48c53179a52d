"""pycocotools' own figures, to hold ours to."""

import contextlib
import io

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def _items(boxes, image, **more):
    return [
        {
            "image_id": image,
            "category_id": label,
            "bbox": [x0, y0, x1 - x0, y1 - y0],
            "area": (x1 - x0) * (y1 - y0),
            "score": score,
        }
        | more
        for (x0, y0, x1, y1), label, score in zip(
            boxes.xyxy.tolist(), boxes.labels.tolist(), boxes.scores.tolist(), strict=True
        )
    ]


def coco_figures(frames, classes):
    """mAP50 and mAP50:95 of a list of `Scored`."""
    target, found = [], []
    for image, frame in enumerate(frames):
        target += _items(frame.target, image, iscrowd=0) + _items(frame.crowds, image, iscrowd=1)
        found += _items(frame.preds, image)
    with contextlib.redirect_stdout(io.StringIO()):
        coco = COCO()
        coco.dataset = {
            "info": {},
            "images": [{"id": n} for n in range(len(frames))],
            "categories": [{"id": n} for n in range(classes)],
            "annotations": [item | {"id": n} for n, item in enumerate(target, 1)],
        }
        coco.createIndex()
        evaluation = COCOeval(coco, coco.loadRes(found), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation.stats[1], evaluation.stats[0]
