"""YOLO text labels: a row of `class cx cy w h`, or of a class and polygon, for each object."""

import os
from functools import lru_cache, partial
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np
import yaml

from railzoo.annotations.pairing import (
    NO_PICTURE,
    SPLIT_NAMES,
    PictureIndex,
    checked_size,
    clean_boxes,
    note_unlabelled,
    split_in,
)
from railzoo.annotations.regions import filled
from railzoo.core.boxes import to_centres
from railzoo.core.detections import Array, Detections
from railzoo.core.errors import InputError
from railzoo.core.samples import LabelledSet, Outlines, Sample
from railzoo.io.files import read_settings, read_text, stamp_of, write_text

NAME_FILES = ("classes.txt", "obj.names", "class_names.txt")
NOT_LABELS = ("classes", "class_names", "readme", "license", "licence", "notes", *SPLIT_NAMES)


class _Row(NamedTuple):
    label: int
    values: list[float]
    where: str  # its file and line


def read_yolo(
    root: Path, pictures: list[Path], texts: list[Path], names: Path, outlined: bool = False
) -> LabelledSet:
    """`names` is a `data.yaml`, or a list of class names.

    With `outlined`, a picture with no label file is not known to be clean, and boxes are no labels.
    """
    classes, places = read_names(names)
    labelled, index = LabelledSet("YOLO", classes), PictureIndex(pictures)
    label_of: dict[Path, Path] = {}
    for text in texts:
        if image := index.nearest(text.stem, text):
            if image in label_of:
                raise InputError(f"{image}: labelled by {label_of[image]} and {text}. Keep one.")
            label_of[image] = text
        elif text.name.casefold().split(".")[0] not in NOT_LABELS:
            labelled.note(NO_PICTURE, text)
    rows_of = {image: _rows(text, len(classes), names) for image, text in label_of.items()}
    values = [row.values for rows in rows_of.values() for row in rows]
    poses = _names_keypoints(names) or any(map(_has_visibilities, values)) or _are_poses(values)
    for image in [p for p in pictures if p in label_of or not outlined] if label_of else []:
        split = next((places[p] for p in (image, *image.parents) if p in places), None)
        if places and not split:
            labelled.note(f"pictures in no split of {names.name}, left out", image)
        elif size := checked_size(labelled, image):
            source = label_of.get(image)
            if not source:
                labelled.note("pictures with no label file, taken as clean", image)
            rows = rows_of.get(image, [])
            shapes, labels = [_points(row, poses) * size for row in rows], [r.label for r in rows]
            corners = [[*points.min(0), *points.max(0)] for points in shapes]
            target = clean_boxes(labelled, source or image, size, corners, labels)
            split = split or split_in(image.parent.relative_to(root))
            drawn = None
            if all(len(points) > 2 for points in shapes):
                drawn = Outlines([partial(filled, [points], size, source) for points in shapes])
            labelled.samples.append(Sample(image, size, target, split=split, outlines=drawn))
    if outlined:
        note_unlabelled(labelled, pictures)
        if not any(sample.outlines and len(sample.target) for sample in labelled.samples):
            labelled.samples = []
    return labelled


def read_names(names: Path) -> tuple[list[str], dict[Path, str]]:
    """The classes, and the split of each place that a `data.yaml` names."""
    if names.name.casefold() in NAME_FILES:
        return [line.strip() for line in read_text(names).strip().splitlines()], {}
    config = read_settings(names)
    return _class_names(config.get("names"), names), _folder_and_places(config, names)[1]


def data_folder(index: Path) -> Path:
    """That of a `data.yaml`, unless none of its splits is there and its `path` names another."""
    return _folder_and_places(read_settings(index), index)[0]


def _folder_and_places(config: dict[str, object], index: Path) -> tuple[Path, dict[Path, str]]:
    stated = index.parent / Path(str(config.get("path", "")).replace("\\", "/")).expanduser()
    for folder in (index.parent, Path(os.path.abspath(stated))):
        if places := _split_places(config, folder):
            return folder, places
    return index.parent, {}


def _class_names(names: object, source: Path) -> list[str]:
    if isinstance(names, dict) and set(names) == set(map(str, range(len(names)))):
        names = [names[str(index)] for index in range(len(names))]
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InputError(f"{source}: `names` must list the classes, numbered from 0 if at all.")
    return names


def _split_places(config: dict[str, object], folder: Path) -> dict[Path, str]:
    """The split of each folder or picture that the file names. The first to name it wins."""
    places: dict[Path, str] = {}
    for key, split in SPLIT_NAMES.items():
        value = config.get(key)
        for entry in value if isinstance(value, list) else [value]:
            if entry in (None, "", "null", "~"):
                continue
            place = _locate(str(entry), folder)
            listed = [place]
            if place and place.is_file():
                lines = filter(None, map(str.strip, read_text(place).splitlines()))
                listed = [_locate(line, folder) for line in lines]
            for path in filter(None, listed):
                places.setdefault(path, split)
    return places


def _locate(entry: str, root: Path) -> Path | None:
    """The longest tail of `entry` that exists in `root`: it is often another machine's path."""
    windows = PureWindowsPath(entry)
    parts = [part for part in windows.parts if part not in ("..", windows.anchor)]
    return next(filter(None, (_below(root, parts[n:]) for n in range(len(parts) or 1))), None)


def _below(place: Path, parts: list[str]) -> Path | None:
    """In any letter case, as Windows finds it."""
    for part in parts:
        if (place / part).exists():
            place /= part
        elif place.is_dir() and (name := _children(place, stamp_of(place)).get(part.casefold())):
            place /= name
        else:
            return None
    return place if place.exists() else None


@lru_cache(8)
def _children(folder: Path, stamp: tuple[int, int]) -> dict[str, str]:
    return {name.casefold(): name for name in os.listdir(folder)}


def _rows(source: Path, classes: int, names: Path) -> list[_Row]:
    rows = []
    for number, line in enumerate(read_text(source).splitlines(), 1):
        if not line.strip():
            continue
        where = f"{source}, line {number}"
        try:
            label, *values = map(float, line.split())
        except ValueError as error:
            raise InputError(f"{where}: {error}. Use spaces and decimal points.") from error
        if not (label.is_integer() and 0 <= label < classes):
            raise InputError(
                f"{where}: class {label:g}, but {names.name} names {classes} classes "
                f"(0 to {classes - 1}). Add its name there."
            )
        rows.append(_Row(int(label), values, where))
    return rows


def _names_keypoints(names: Path) -> bool:
    return names.name.casefold() not in NAME_FILES and "kpt_shape" in read_settings(names)


def _has_visibilities(values: list[float]) -> bool:
    """Whether a row can only be a box and key points, each as `x y visibility`."""
    flags = set(values[6::3])
    fits = len(values) > 4 and len(values) % 3 == 1 and flags <= {0, 1, 2}
    return fits and (2 in flags or len(values) % 2 == 1)


def _are_poses(rows: list[list[float]]) -> bool:
    """Whether each row is a box and as many key points within it, with scores or with none.

    A polygon's second point would lie near its first, which a box's size seldom does.
    """
    if len({len(row) for row in rows}) != 1 or len(rows[0]) <= 4:
        return False
    table = np.array(rows)
    centres, sizes, rest = table[:, None, :2], table[:, None, 2:4], table[:, 4:]

    def inside(points: Array) -> Array:
        return np.asarray((np.abs(points - centres) <= 0.55 * sizes).all(2) | ~points.any(2))

    layouts = [rest.reshape(len(rows), -1, n)[..., :2] for n in (2, 3) if rest.shape[1] % n == 0]
    return bool(inside(sizes).mean() < 0.5) and any(inside(points).all() for points in layouts)


def _points(row: _Row, poses: bool) -> Array:
    """A polygon's points or a box's two corners, as shares of the image. Key points are dropped."""
    values = row.values[:4] if poses else row.values
    if len(values) < 4 or len(values) % 2:
        raise InputError(f"{row.where}: expected `class cx cy w h`, or a class and x y pairs.")
    if max(values) > 1.5:
        raise InputError(f"{row.where}: looks like pixels. Divide by the picture's size.")
    points = np.reshape(values, (-1, 2))
    return points[0] + points[1] * np.array([[-0.5], [0.5]]) if len(points) == 2 else points


def write_yolo_labels(path: Path, boxes: Detections, size: tuple[int, int]) -> None:
    shares = to_centres(boxes.xyxy) / (size * 2)
    rows = (
        " ".join([str(label), *(f"{v:.6f}" for v in row)])
        for label, row in zip(boxes.labels, shares, strict=True)
    )
    write_text(path, "".join(f"{row}\n" for row in rows))


def write_yolo_names(root: Path, classes: list[str]) -> None:
    """A `data.yaml` with no splits, so that training makes its own."""
    write_text(root / "data.yaml", yaml.safe_dump({"names": classes}, allow_unicode=True))
