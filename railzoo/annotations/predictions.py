"""Read any model's predictions: COCO results, or a folder of YOLO text files with confidences."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path, PureWindowsPath

import msgspec
import numpy as np

from railzoo.annotations.coco import MAX_JSON_BYTES
from railzoo.annotations.pairing import PictureIndex
from railzoo.annotations.results import PREDICTIONS, Result
from railzoo.annotations.yolo import NOT_LABELS
from railzoo.core.detections import Detections
from railzoo.core.errors import InputError
from railzoo.core.samples import LabelledSet, Sample, class_ids
from railzoo.io.files import find_files, read_text

Row = tuple[list[float], int, float]  # xyxy, label and score


class _Document(msgspec.Struct):
    """A whole COCO file whose annotations have scores, as some tools save them."""

    annotations: list[Result]
    images: list[dict[str, object]] = []
    categories: list[dict[str, object]] = []


def is_predictions(path: str | Path) -> bool:
    """Whether `path` is a JSON file, or a folder with no run in it."""
    place = Path(path).expanduser()
    return place.suffix.lower() == ".json" or (
        place.is_dir() and not (place / "config.yaml").exists()
    )


def read_predictions(
    path: str | Path, labelled: LabelledSet, split: str = "test", first_class: int | None = None
) -> dict[Path, Detections]:
    """The predictions for each image of `labelled` that has any. They are not clipped.

    Args:
        path: A COCO JSON file, a folder of `railzoo test`, or a folder of YOLO text files.
        labelled: The images and classes that were predicted.
        split: The one that is meant, if COCO files number each split's images from the start.
        first_class: The `category_id` of the first class, if neither side names its categories.
    """
    place = Path(path).expanduser().absolute()
    place = place / PREDICTIONS if (place / PREDICTIONS).is_file() else place
    rows = (
        _read_yolo(place, labelled)
        if place.is_dir()
        else _read_coco(place, labelled, split, first_class)
    )
    preds = {image: Detections.of(*zip(*own, strict=True)) for image, own in rows.items()}
    for image, own in preds.items():
        if not (np.isfinite(own.xyxy).all() and (own.sizes >= 0).all()):
            raise InputError(f"{place}: a box on {image.name} has no size, or a negative one.")
        if not ((own.scores >= 0) & (own.scores <= 1)).all():
            raise InputError(f"{place}: a score on {image.name} is not between 0 and 1.")
    return preds


def _read_coco(
    path: Path, labelled: LabelledSet, split: str, first_class: int | None
) -> dict[Path, list[Row]]:
    results, rows = _parse(path), defaultdict(list)
    sample_of = _sample_finder(path, labelled, split)
    first = _first_class(results, len(labelled.classes)) if first_class is None else first_class
    for result in results:
        sample, (x, y, width, height) = sample_of(result), result.bbox
        label = _label(result, sample, labelled.classes, first, path)
        rows[sample.image].append(([x, y, x + width, y + height], label, result.score))
    return rows


def _parse(path: Path) -> list[Result]:
    try:
        parsed = msgspec.json.decode(read_text(path, MAX_JSON_BYTES), type=list[Result] | _Document)
    except msgspec.DecodeError as error:
        raise InputError(
            f"{path}: not COCO results: {error}. Each needs image_id, category_id, bbox and score."
        ) from error
    if isinstance(parsed, list):
        return parsed
    files = {image.get("id"): str(image.get("file_name", "")) for image in parsed.images}
    names = {each.get("id"): str(each.get("name", "")) for each in parsed.categories}
    for result in parsed.annotations:
        result.file_name = files.get(result.image_id)
        result.category_name = names.get(result.category_id)
    return list(parsed.annotations)


def _sample_finder(path: Path, labelled: LabelledSet, split: str) -> Callable[[Result], Sample]:
    """By file name if a result has one, else by the id in the labels, else by the file's stem."""
    by_image = {sample.image: sample for sample in labelled.samples}
    index = PictureIndex(by_image)
    numbered = [(str(s.coco.image_id), s) for s in labelled.samples if s.coco]
    if len(dict(numbered)) < len(numbered):  # each split's file starts its ids again
        numbered = [(key, sample) for key, sample in numbered if sample.split == split]
    by_id = dict(numbered)
    # Ultralytics turns a stem of digits into a number, which loses its leading zeros.
    stems = {image.stem.lstrip("0") or "0": image.stem for image in by_image}

    def sample_of(result: Result) -> Sample:
        key = str(result.image_id)
        if not result.file_name and key in by_id:
            return by_id[key]
        name = PureWindowsPath(result.file_name or key)
        near = labelled.folder / split / name.as_posix().lstrip("/")
        for stem in [name.stem] if result.file_name else [key, stems.get(key, name.stem)]:
            if image := index.nearest(stem, near):
                return by_image[image]
        raise InputError(
            f"{path}: image {result.file_name or key} is not in {labelled.folder}. Check --split, "
            "and give as --data.root the COCO labels whose ids the predictions use."
        )

    return sample_of


def _first_class(results: list[Result], classes: int) -> int | None:
    """Whether category ids start at 0 or 1, if only one of the two fits them."""
    ids = {result.category_id for result in results}
    fitting = [first for first in (0, 1) if ids <= set(range(first, first + classes))]
    return fitting[0] if len(fitting) == 1 else None


def _label(
    result: Result, sample: Sample, classes: list[str], first: int | None, path: Path
) -> int:
    if result.category_name or sample.coco:
        known = sample.coco.categories if sample.coco else {}
        name = result.category_name or known.get(result.category_id, "")
        label = int(class_ids([name], classes)[0])
    elif first is None:
        raise InputError(
            f"{path}: its category ids do not show which is {classes[0]!r}, the first of "
            f"{len(classes)} classes. Add --first-class 0 or 1."
        )
    else:
        label = result.category_id - first
    if not 0 <= label < len(classes):
        raise InputError(
            f"{path}: category {result.category_name or result.category_id} is none of the labels' "
            f"classes, {classes}."
        )
    return label


def _read_yolo(folder: Path, labelled: LabelledSet) -> dict[Path, list[Row]]:
    sizes = {sample.image: sample.size for sample in labelled.samples}
    index, rows = PictureIndex(sizes), defaultdict(list)
    files = [f for f in find_files(folder, {".txt"}) if f.stem.casefold() not in NOT_LABELS]
    if not files:
        raise InputError(f"{folder}: no predictions. Give COCO JSON, or YOLO text files.")
    for file in files:
        if not (image := index.nearest(file.stem, labelled.folder / file.relative_to(folder))):
            raise InputError(f"{file}: no image of that name is in {labelled.folder}.")
        for number, line in enumerate(read_text(file).splitlines(), 1):
            if line.strip():
                where = f"{file}, line {number}"
                rows[image].append(_yolo_row(line, sizes[image], len(labelled.classes), where))
    return rows


def _yolo_row(line: str, size: tuple[int, int], classes: int, where: str) -> Row:
    """From `class cx cy w h confidence`, or a class, a polygon and a confidence."""
    try:
        label, *shares, score = map(float, line.split())
    except ValueError as error:
        raise InputError(f"{where}: {error}. Use spaces and decimal points.") from error
    if len(shares) < 4 or len(shares) % 2 or max(shares) > 1.5:
        raise InputError(
            f"{where}: expected `class cx cy w h confidence`, in shares of the image. Ultralytics "
            "writes the confidence with save_conf=True."
        )
    if not (label.is_integer() and 0 <= label < classes):
        raise InputError(f"{where}: class {label:g}, but the labels have 0 to {classes - 1}.")
    points = np.array(shares).reshape(-1, 2) * size
    if len(points) == 2:
        return [*points[0] - points[1] / 2, *points[0] + points[1] / 2], int(label), score
    return [*points.min(0), *points.max(0)], int(label), score
