"""LabelMe: a JSON file beside each picture. Shapes of one group are one thing."""

import base64
import io
from pathlib import Path, PureWindowsPath

import msgspec
import numpy as np
from PIL import Image

from railzoo.annotations.pairing import (
    NO_PICTURE,
    PictureIndex,
    checked_size,
    note_unlabelled,
    split_in,
)
from railzoo.annotations.regions import NO_AREA, filled, outlined_sample
from railzoo.core.detections import Array
from railzoo.core.errors import InputError
from railzoo.core.masks import CONDITIONS
from railzoo.core.samples import LabelledSet
from railzoo.io.files import read_text

MAX_JSON_BYTES = 256 << 20  # it may hold its picture
IGNORE = "__ignore__"


class _Shape(msgspec.Struct):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None
    group_id: int | None = None
    flags: dict[str, bool] | None = None
    mask: str | None = None


class _Document(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str = ""
    image_width: int | None = None
    image_height: int | None = None


def read_labelme(root: Path, pictures: list[Path], jsons: list[Path]) -> LabelledSet:
    labelled, index = LabelledSet("LabelMe", []), PictureIndex(pictures)
    for path in jsons:
        if '"shapes"' not in (text := read_text(path, MAX_JSON_BYTES)):
            continue
        try:
            document = msgspec.json.decode(text, type=_Document, strict=False)
        except msgspec.DecodeError as error:
            raise InputError(f"{path}: not valid LabelMe JSON: {error}. Save it again.") from error
        stems = path.stem, PureWindowsPath(document.image_path).stem
        if not (image := index.nearest(stems[0], path) or index.nearest(stems[1], path)):
            labelled.note(NO_PICTURE, path)
            continue
        stated = document.image_width or 0, document.image_height or 0
        if not (size := checked_size(labelled, image, stated, path)):
            continue
        things: dict[tuple[str, object], Array] = {}
        for number, shape in enumerate(document.shapes):
            if (mask := _mask(shape, size, path)) is None:
                labelled.note(NO_AREA, path)
                continue
            faults = [name for name in CONDITIONS[1:] if (shape.flags or {}).get(name)]
            label = ":".join([shape.label.strip(), *faults[:1]])
            key = label, (number,) if shape.group_id is None else shape.group_id
            things[key] = things.get(key, mask) | mask
        masks = [(label, mask) for (label, _), mask in things.items() if label != IGNORE]
        ignored = [mask for (label, _), mask in things.items() if label == IGNORE]
        split = split_in(image.parent.relative_to(root))
        outlined_sample(labelled, image, size, masks, split, ignored)
    note_unlabelled(labelled, pictures)
    return labelled


def _mask(shape: _Shape, size: tuple[int, int], source: Path) -> Array | None:
    points, kind = np.array(shape.points).reshape(-1, 2), shape.shape_type or "polygon"
    if kind == "mask" and shape.mask and len(points):
        whole = Image.new("L", size)
        try:
            piece = Image.open(io.BytesIO(base64.b64decode(shape.mask)))
            whole.paste(piece.convert("L"), (int(points[0, 0]), int(points[0, 1])))
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            raise InputError(f"{source}: the mask of {shape.label!r} is damaged.") from error
        return (np.asarray(whole) > 0).astype(np.uint8)
    if kind == "rectangle" and len(points) == 2:
        points = np.column_stack([points[[0, 1, 1, 0], 0], points[[0, 0, 1, 1], 1]])
    elif kind == "circle" and len(points) == 2:
        turn = np.linspace(0, 2 * np.pi, 90)
        ring = np.column_stack([np.cos(turn), np.sin(turn)])
        points = points[0] + np.linalg.norm(points[1] - points[0]) * ring
    if kind in ("line", "linestrip", "point", "points") or len(points) < 3:
        return None
    return filled([points], size, source)
