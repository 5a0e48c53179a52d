"""COCO JSON: one file, or one for each split."""

from collections import defaultdict
from pathlib import Path, PureWindowsPath

import msgspec

from railzoo.annotations.labels import NO_PICTURE, PictureIndex, checked_size, clean_boxes, split_in
from railzoo.core.errors import InputError
from railzoo.core.samples import LabelledSet, Sample
from railzoo.io.files import read_text

MAX_JSON_BYTES = 1 << 30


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
    # Beside train.json and val.json, an all.json only repeats them.
    documents = {p: d for p, d in documents.items() if split_in(p.relative_to(root))} or documents
    names = [name for document in documents.values() for name in _class_names(document)]
    labelled, index = LabelledSet("COCO", list(dict.fromkeys(names))), PictureIndex(pictures)
    source_of: dict[Path, Path] = {}
    for path, document in documents.items():
        split = split_in(path.relative_to(root))
        name_of = {category.id: category.name for category in document.categories}
        boxes = defaultdict(list)
        for item in document.annotations:
            if item.category_id not in name_of:
                raise InputError(f"{path}: category {item.category_id} is not in `categories`.")
            boxes[str(item.image_id)].append(item)
        if boxes.keys() - {str(image.id) for image in document.images}:
            labelled.note(NO_PICTURE, path)
        for image in document.images:
            name = PureWindowsPath(image.file_name)
            near = path.parent / (split or "") / name.as_posix().lstrip("/")
            if not (picture := index.nearest(name.stem, near)):
                labelled.note(NO_PICTURE, Path(name.as_posix()))
                continue
            if source_of.setdefault(picture, path) != path:
                raise InputError(
                    f"{picture} is in both {source_of[picture]} and {path}. Keep it in one, or "
                    "point --data.root at the folder of the labels that you mean."
                )
            if not (size := checked_size(labelled, picture, (image.width, image.height), path)):
                continue
            items = boxes[str(image.id)]
            corners = [[x, y, x + w, y + h] for x, y, w, h in (item.bbox for item in items)]
            labels = [labelled.classes.index(name_of[item.category_id]) for item in items]
            found = clean_boxes(labelled, picture, size, corners, labels)
            plain = [i for i, item in enumerate(items) if not item.iscrowd]
            crowds = [i for i, item in enumerate(items) if item.iscrowd]
            labelled.samples.append(Sample(picture, size, found[plain], found[crowds], split))
    for picture in pictures if source_of else []:
        if picture not in source_of:
            labelled.note("pictures that no label file lists, left out", picture)
    return labelled


def _parse(path: Path) -> _Document:
    text = read_text(path, MAX_JSON_BYTES)
    try:
        return msgspec.json.decode(text, type=_Document) if '"images"' in text else _Document()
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
