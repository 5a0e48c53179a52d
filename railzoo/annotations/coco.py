"""COCO JSON: one file, or one for each split."""

from collections import defaultdict
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import msgspec
import numpy as np
from pycocotools import mask as rle

from railzoo.annotations.pairing import (
    NO_PICTURE,
    NOT_SCORED,
    PictureIndex,
    checked_size,
    clean_boxes,
    note_unlabelled,
    split_in,
    turned_box,
)
from railzoo.annotations.regions import decoded, encoded, filled
from railzoo.core.detections import Array
from railzoo.core.errors import InputError
from railzoo.core.samples import CocoIds, LabelledSet, Outlines, Sample
from railzoo.io.documents import write_json
from railzoo.io.files import read_text

MAX_JSON_BYTES = 1 << 30
CVAT_DEFAULT = "instances_default.json"  # its images that are in no subset


class _Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: float = 0
    height: float = 0


class _Annotation(msgspec.Struct):
    image_id: int | str
    category_id: int
    bbox: tuple[float, float, float, float]
    iscrowd: int | bool = 0
    segmentation: Any = None
    ignore: int | bool | msgspec.UnsetType = msgspec.UNSET
    attributes: Any = msgspec.UNSET  # CVAT's

    def corners(self) -> list[float]:
        x, y, width, height = self.bbox
        rotation = self.attributes.get("rotation") if isinstance(self.attributes, dict) else 0
        is_turned = isinstance(rotation, int | float) and not self.segmentation
        return turned_box([x, y, x + width, y + height], float(rotation or 0) if is_turned else 0)


class _Category(msgspec.Struct):
    id: int
    name: str
    supercategory: str | None = None


class _Document(msgspec.Struct):
    images: list[_Image] = []
    annotations: list[_Annotation] = []
    categories: list[_Category] = []


def read_coco(root: Path, pictures: list[Path], jsons: list[Path]) -> LabelledSet:
    documents = {path: document for path in jsons if (document := _parse(path)).images}
    splits = {path: split_in(path.relative_to(root)) for path in documents}
    if any(splits.values()):  # beside train.json and val.json, an all.json only repeats them
        documents = {p: d for p, d in documents.items() if splits[p] or p.name == CVAT_DEFAULT}
    names = [name for document in documents.values() for name in _class_names(document)]
    labelled, index = LabelledSet("COCO", list(dict.fromkeys(names))), PictureIndex(pictures)
    source_of: dict[Path, Path] = {}
    crowded = set()
    for path, document in documents.items():
        split, brushed = splits[path], _crowds_are_brush_masks(path, document)
        name_of = {category.id: category.name for category in document.categories}
        boxes = defaultdict(list)
        for item in document.annotations:
            if item.category_id not in name_of:
                raise InputError(f"{path}: category {item.category_id} is not in `categories`.")
            boxes[str(item.image_id)].append(item)
        if boxes.keys() - {str(image.id) for image in document.images}:
            labelled.note(NO_PICTURE, path)
        for entry in document.images:
            name = PureWindowsPath(entry.file_name)
            near = path.parent / (split or "") / name.as_posix().lstrip("/")
            if not (image := index.nearest(name.stem, near)):
                labelled.note(NO_PICTURE, Path(name.as_posix()))
                continue
            if source_of.setdefault(image, path) != path:
                raise InputError(
                    f"{image} is in both {source_of[image]} and {path}. Keep it in one, or "
                    "point --data.root at the folder of the labels that you mean."
                )
            if not (size := checked_size(labelled, image, (entry.width, entry.height), path)):
                continue
            items = boxes[str(entry.id)]
            corners = [item.corners() for item in items]
            labels = [labelled.classes.index(name_of[item.category_id]) for item in items]
            marked = clean_boxes(labelled, image, size, corners, labels)
            is_crowd = [
                bool(item.ignore or (item.iscrowd and not (brushed and item.segmentation)))
                for item in items
            ]
            plain = [i for i, crowd in enumerate(is_crowd) if not crowd]
            if crowds := [i for i, crowd in enumerate(is_crowd) if crowd]:
                crowded.add(path)
            regions = [partial(_mask, item.segmentation, size, path) for item in items]
            outlines = Outlines([regions[i] for i in plain], [regions[i] for i in crowds])
            drawn = outlines if all(item.segmentation for item in items) else None
            below = image.parent.relative_to(root) if image.is_relative_to(root) else Path()
            own, ids = split or split_in(below), CocoIds(entry.id, name_of)
            labelled.samples.append(
                Sample(image, size, marked[plain], marked[crowds], own, drawn, ids)
            )
    for path in sorted(crowded):
        labelled.note(NOT_SCORED, path)
    note_unlabelled(labelled, pictures)
    return labelled


def _crowds_are_brush_masks(path: Path, document: _Document) -> bool:
    """CVAT sets `iscrowd` on every mask that was painted with its brush."""
    items = document.annotations
    return (
        path.name == CVAT_DEFAULT
        or any(isinstance(item.attributes, dict) for item in items)
        or all(item.iscrowd for item in items)
    )


def _mask(outline: Any, size: tuple[int, int], source: Path) -> Array:
    try:
        if isinstance(outline, list):
            return filled(outline, size, source)
        if outline["size"] != [size[1], size[0]]:
            raise ValueError(f"its size is not the picture's {size[0]}×{size[1]}")
        if isinstance(outline["counts"], list):
            outline = rle.frPyObjects(outline, size[1], size[0])
        return decoded(outline)
    except (ValueError, TypeError, KeyError, OverflowError) as error:
        raise InputError(f"{source}: a `segmentation` is not valid: {error}") from error


def _parse(path: Path) -> _Document:
    text = read_text(path, MAX_JSON_BYTES)
    if '"images"' not in text:
        return _Document()
    try:
        return msgspec.json.decode(text, type=_Document, strict=False)
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: not valid COCO JSON: {error}. Export it again.") from error


def _class_names(document: _Document) -> list[str]:
    """In order of id, without a parent category that has no boxes of its own."""
    used = {item.category_id for item in document.annotations}
    return [
        category.name
        for category in sorted(document.categories, key=lambda category: category.id)
        if category.id in used
        or all(c is category or c.supercategory != category.name for c in document.categories)
    ]


class CocoWriter:
    """Collects masks, each on the picture that was added last."""

    def __init__(self) -> None:
        self.document = _Document()
        self._ids: dict[str, int] = {}

    def add_picture(self, name: str, size: tuple[int, int]) -> None:
        self.document.images.append(_Image(len(self.document.images) + 1, name, *size))

    def add_mask(self, label: str, mask: Array, crowd: bool = False) -> None:
        code = encoded(mask)
        self.document.annotations.append(
            _Annotation(
                len(self.document.images),
                self._ids.setdefault(label, len(self._ids) + 1),
                tuple(rle.toBbox(code).tolist()),
                int(crowd),
                code | {"counts": code["counts"].decode()},
            )
        )

    def write(self, path: Path) -> None:
        self.document.categories = [_Category(n, name) for name, n in self._ids.items()]
        content = msgspec.to_builtins(self.document)
        for number, item in enumerate(content["annotations"], 1):
            item |= {"id": number, "area": int(np.sum(rle.area(item["segmentation"])))}
        write_json(path, content)
