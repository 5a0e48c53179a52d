"""A scored split as two COCO files, predictions and labels, which pycocotools reads as they are."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from railzoo.annotations.coco import MAX_JSON_BYTES
from railzoo.core.detections import Detections
from railzoo.core.samples import Sample, class_key
from railzoo.io.documents import write_json
from railzoo.io.files import read_bytes

PREDICTIONS, LABELS = "predictions.json", "labels.json"


class Result(msgspec.Struct, omit_defaults=True):
    """One of COCO's results. The names let it be read without the labels that gave its ids."""

    image_id: int | str
    category_id: int
    bbox: tuple[float, float, float, float]  # x, y, width and height
    score: float
    file_name: str | None = None
    category_name: str | None = None


class ScoredBoxes(NamedTuple):
    """One image's predictions and labels."""

    preds: Detections
    target: Detections
    crowds: Detections


def write_coco_results(
    folder: Path,
    samples: Sequence[Sample],
    boxes: Sequence[ScoredBoxes],
    classes: Sequence[str],
    root: Path,
) -> None:
    """Write `predictions.json` and `labels.json`, with file names from `root`.

    Where the labels came from a COCO file, they keep its ids.
    """
    image_ids, category_ids = _ids(samples, classes)
    images, results, annotations = [], [], []
    for image_id, sample, (preds, target, crowds) in zip(image_ids, samples, boxes, strict=True):
        name, (width, height) = Path(os.path.relpath(sample.image, root)).as_posix(), sample.size
        images.append({"id": image_id, "file_name": name, "width": width, "height": height})
        results += [
            Result(image_id, category_ids[label], bbox, score, name, classes[label])
            for bbox, label, score in _rows(preds)
        ]
        annotations += [
            {"image_id": image_id, "category_id": category_ids[label], "bbox": bbox}
            | {"area": bbox[2] * bbox[3], "iscrowd": crowd}
            for crowd, own in enumerate((target, crowds))
            for bbox, label, _ in _rows(own)
        ]
    labels = {
        "info": {},
        "images": images,
        "categories": [{"id": n, "name": c} for n, c in zip(category_ids, classes, strict=True)],
        "annotations": [each | {"id": number} for number, each in enumerate(annotations, 1)],
    }
    write_json(folder / LABELS, labels)
    write_json(folder / PREDICTIONS, results)


def read_coco_results(folder: Path) -> tuple[list[str], dict[str, ScoredBoxes]]:
    """What `write_coco_results` wrote: the classes, and each image's boxes by its file name."""
    labels, results = (
        msgspec.json.decode(read_bytes(folder / name, MAX_JSON_BYTES))
        for name in (LABELS, PREDICTIONS)
    )
    label_of = {category["id"]: label for label, category in enumerate(labels["categories"])}
    rows = defaultdict(list)  # by image, and by field of `ScoredBoxes`
    for item in results + labels["annotations"]:
        x, y, width, height = item["bbox"]
        row = [x, y, x + width, y + height], label_of[item["category_id"]], item.get("score", 1)
        rows[item["image_id"], 0 if "score" in item else 1 + item["iscrowd"]].append(row)
    return [category["name"] for category in labels["categories"]], {
        image["file_name"]: ScoredBoxes(
            *(Detections.of(*zip(*rows[image["id"], field], strict=True)) for field in range(3))
        )
        for image in labels["images"]
    }


def _ids(samples: Sequence[Sample], classes: Sequence[str]) -> tuple[list[Any], list[int]]:
    """Of the images and of the classes. Those that have none of their own get new numbers."""
    origins = [sample.coco for sample in samples if sample.coco]
    image_ids: list[Any] = [origin.image_id for origin in origins]
    if len(set(image_ids)) < len(samples):
        image_ids = list(range(1, len(samples) + 1))
    categories = origins[0].categories if origins else {}
    known = {class_key(name): number for number, name in categories.items()}
    spare = max(categories, default=0) + 1
    return image_ids, [known.get(class_key(name), spare + n) for n, name in enumerate(classes)]


def _rows(boxes: Detections) -> list[tuple[Any, int, float]]:
    sizes = [(x0, y0, x1 - x0, y1 - y0) for x0, y0, x1, y1 in boxes.xyxy.tolist()]
    return list(zip(sizes, boxes.labels.tolist(), boxes.scores.tolist(), strict=True))
