"""Write a model's guesses as labels to correct, in LabelMe or CVAT, and then to train on."""

import json
import re
import shutil
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.io.documents import write_json
from railzoo.io.files import atomic_write
from railzoo.io.images import ImageReader, write_image

# An archive, which `fit` passes over: as a COCO file it would hide what is corrected in LabelMe.
CVAT_ARCHIVE, CVAT_LABELS = "cvat.zip", "cvat-labels.json"
LABELME_VERSION = "5.5.0"
COPIED_SUFFIXES = (".jpg", ".jpeg")  # others may be deeper than the 8 bits that both tools show
OUTLINE_TOLERANCE_PX = 0.7


@dataclass(frozen=True)
class PreLabel:
    """One thing in an image: a box, or the polygons that outline its pieces."""

    label: str
    xyxy: Sequence[float]
    polygons: Sequence[Array] = ()  # each (n, 2), in pixels from the image's corner

    @classmethod
    def from_mask(cls, label: str, mask: Array) -> "PreLabel":
        """Outline a 0/1 mask of the whole image. Each hole is joined to its rim by a slit."""
        pixels = np.ascontiguousarray(mask, np.uint8)
        contours, family = cv2.findContours(pixels, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        rings = [cv2.approxPolyDP(each, OUTLINE_TOLERANCE_PX, True)[:, 0] for each in contours]
        parents = family[0, :, 3] if rings else np.zeros(0)
        outlines = [
            reduce(_with_hole, [rings[hole] for hole in np.flatnonzero(parents == n)], rings[n])
            for n in np.flatnonzero(parents < 0)
        ]
        x, y, width, height = cv2.boundingRect(pixels)
        box = np.array([x, y, x + width, y + height], float)
        polygons = [outline + 0.5 for outline in outlines if len(outline) >= 3]
        return cls(label, box.tolist(), polygons or [box[[0, 1, 2, 1, 2, 3, 0, 3]].reshape(4, 2)])


@dataclass(frozen=True)
class PreLabelledImage:
    name: str  # such as `day2/0041.jpg` or `pass.mp4#41`; its file is named after it
    image: Path | Array  # a file, or grey or RGB pixels
    labels: Sequence[PreLabel]


def write_prelabels(
    folder: Path, images: Iterable[PreLabelledImage], classes: Sequence[str]
) -> list[Path]:
    """Write each image with a LabelMe file beside it, and all labels once more for CVAT.

    Returns the images' paths. Every label must be one of `classes`.
    """
    paths: list[Path] = []
    entries: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for image_id, item in enumerate(images, 1):
        path = _save_image(item, folder, {path.stem.casefold() for path in paths})
        width, height = ImageReader(path).size
        write_json(path.with_suffix(".json"), _labelme(item.labels, path.name, width, height))
        paths.append(path)
        entries.append({"id": image_id, "file_name": path.name, "width": width, "height": height})
        for label in item.labels:
            ids = {"id": len(annotations) + 1, "image_id": image_id}
            annotations.append(ids | _coco(label, classes))
    categories = [{"id": number, "name": name} for number, name in enumerate(classes, 1)]
    coco = {"images": entries, "annotations": annotations, "categories": categories}
    with atomic_write(folder / CVAT_ARCHIVE) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr("annotations/instances_default.json", json.dumps(coco))
    write_json(folder / CVAT_LABELS, [{"name": name, "attributes": []} for name in classes])
    return paths


def _with_hole(rim: Array, hole: Array) -> Array:
    """One polygon that runs from the rim to the hole where they are nearest, round it, and back."""
    apart = np.linalg.norm(rim[:, None] - hole, axis=2)
    outer, inner = np.unravel_index(apart.argmin(), apart.shape)
    return np.vstack([rim[: outer + 1], hole[inner:], hole[: inner + 1], rim[outer:]])


def _save_image(item: PreLabelledImage, folder: Path, taken: set[str]) -> Path:
    """Under a stem that is not `taken`, since a label file is paired by its stem."""
    source = item.image
    name = item.name.removesuffix(source.suffix) if isinstance(source, Path) else item.name
    stem = re.sub(r"[^\w-]", "_", name)
    while stem.casefold() in taken:
        stem += "_"
    if isinstance(source, Path) and source.suffix.lower() in COPIED_SUFFIXES:
        with atomic_write(path := folder / f"{stem}.jpg") as partial:
            shutil.copyfile(source, partial)
    else:
        pixels = ImageReader(source).rgb() if isinstance(source, Path) else source
        write_image(path := folder / f"{stem}.png", pixels)
    return path


def _labelme(labels: Sequence[PreLabel], name: str, width: int, height: int) -> dict[str, Any]:
    shapes = [
        {
            "label": label.label,
            "points": np.round(np.asarray(points, float), 1).tolist(),
            "group_id": group if len(label.polygons) > 1 else None,
            "shape_type": "polygon" if label.polygons else "rectangle",
            "flags": {},
        }
        for group, label in enumerate(labels, 1)
        for points in label.polygons or [np.reshape(label.xyxy, (2, 2))]
    ]
    return {
        "version": LABELME_VERSION,
        "flags": {},
        "shapes": shapes,
        "imagePath": name,
        "imageData": None,
        "imageHeight": height,
        "imageWidth": width,
    }


def _coco(label: PreLabel, classes: Sequence[str]) -> dict[str, Any]:
    x0, y0, x1, y1 = (round(float(value), 1) for value in label.xyxy)
    return {
        "category_id": classes.index(label.label) + 1,
        "bbox": [x0, y0, round(x1 - x0, 1), round(y1 - y0, 1)],
        "area": round((x1 - x0) * (y1 - y0), 1),
        "iscrowd": 0,
        "segmentation": [np.ravel(polygon).tolist() for polygon in label.polygons],
    }
