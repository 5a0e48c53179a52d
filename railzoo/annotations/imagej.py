"""ImageJ: a `.roi`, a zip of them or a folder of them, named as its picture is."""

import re
import struct
import zipfile
from collections import defaultdict
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from roifile import ROI_TYPE, ImagejRoi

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
from railzoo.core.samples import LabelledSet
from railzoo.io.files import read_bytes

MAX_ROI_BYTES = 64 << 20  # of one file, or of all in a zip once unpacked
AREAS = ROI_TYPE.POLYGON, ROI_TYPE.RECT, ROI_TYPE.OVAL, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED
UNNAMED = "part"
MOVE_TO, POINTS_OF_COMMAND = 0, {0: 1, 1: 1, 2: 2, 3: 3, 4: 0}  # move, line, two curves, close
CURVE_POINTS = 24


def read_imagej(root: Path, pictures: list[Path], files: list[Path]) -> LabelledSet:
    """A ROI's name is its class. A number at the end, as in `wheel-2`, is dropped."""
    labelled, index = LabelledSet("ImageJ", []), PictureIndex(pictures)
    sources = defaultdict(list)
    for file in files:
        stem = re.sub(r"[-_ .]?(roiset|rois?)$", "", file.stem, flags=re.IGNORECASE)
        found = (index.nearest(name, file) for name in (file.stem, stem, file.parent.name))
        if image := next(filter(None, found), None):
            sources[image].append(file)
        else:
            labelled.note(NO_PICTURE, file)
    for image in filter(sources.__contains__, pictures):
        if not (size := checked_size(labelled, image)):
            continue
        masks = []
        for file in sources[image]:
            for stem, roi in read_rois(file):
                if (mask := roi_mask(roi, size, file)) is None:
                    labelled.note(NO_AREA, file)
                    continue
                name = roi.name or ("" if stem == image.stem else stem)
                masks.append((re.sub(r"[-_ \d]+$", "", name) or UNNAMED, mask))
        if masks:
            split = split_in(image.parent.relative_to(root))
            outlined_sample(labelled, image, size, masks, split)
    if not labelled.samples and NO_AREA in labelled.notes:
        raise InputError(
            f"{labelled.notes[NO_AREA][0]}: a line or point encloses no area. Outline each part "
            "with the polygon, freehand, oval or rectangle tool."
        )
    note_unlabelled(labelled, pictures)
    return labelled


def read_rois(file: Path) -> list[tuple[str, ImagejRoi]]:
    """Each with the stem of the name that it is stored under."""
    try:
        if file.suffix.lower() == ".roi":
            return [(file.stem, ImagejRoi.frombytes(read_bytes(file, MAX_ROI_BYTES)))]
        with zipfile.ZipFile(file) as archive:
            members = {
                Path(member.filename): member
                for member in archive.infolist()
                if member.filename.lower().endswith(".roi") and "/._" not in f"/{member.filename}"
            }
            if sum(member.file_size for member in members.values()) > MAX_ROI_BYTES:
                raise InputError(f"unpacks to more than the limit of {MAX_ROI_BYTES >> 20} MB")
            return [(p.stem, ImagejRoi.frombytes(archive.read(m))) for p, m in members.items()]
    except (zipfile.BadZipFile, struct.error, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{file}: not an ImageJ ROI file that can be read: {error}.") from error


def roi_mask(roi: ImagejRoi, size: tuple[int, int], source: object) -> Array | None:
    """None for a line or points. Where a composite's paths overlap, there is a hole."""
    if roi.roitype not in AREAS:
        return None
    curved = roi.multi_coordinates is not None
    paths = _flattened(roi.multi_coordinates, source) if curved else roi.coordinates(multi=True)
    masks = (filled([path], size, source) for path in paths)
    return reduce(np.bitwise_xor, masks, np.zeros(size[::-1], np.uint8))


def _flattened(commands: Any, source: object) -> list[Array]:
    """A Java path as polygons. Each command is its number, then the x and y of its points."""
    from scipy.interpolate import BPoly  # slow to load, and seldom needed

    paths: list[list[Array]] = []
    at = 0
    while at < len(commands):
        command, count = commands[at], POINTS_OF_COMMAND.get(commands[at], len(commands))
        values = commands[at + 1 : at + 1 + 2 * count]
        if len(values) < 2 * count or not (paths or command == MOVE_TO):
            raise InputError(f"{source}: its outline is damaged. Save it again from ImageJ.")
        points, at = np.reshape(values, (-1, 2)), at + 1 + 2 * count
        if command == MOVE_TO:
            paths.append([])
        elif count > 1:
            bezier = BPoly(np.vstack([paths[-1][-1], points])[:, None], [0, 1])
            points = bezier(np.linspace(0, 1, CURVE_POINTS)[1:])
        paths[-1] += list(points)
    return [np.array(path) for path in paths]
