"""Write a segmenter's masks for a folder of images, whatever they show."""

import logging
from collections import Counter
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import cv2
import numpy as np
from PIL import Image

from railzoo.annotations.masks import is_mask
from railzoo.bogie.api import inspect_bogie
from railzoo.bogie.predictor import PartModel
from railzoo.core.detections import Array
from railzoo.core.errors import InputError, NotInspectable
from railzoo.core.findings import GAPS
from railzoo.core.parallel import on_all_cores
from railzoo.io.files import atomic_write, find_names, write_text
from railzoo.io.images import IMAGE_SUFFIXES, ImageReader, scaled
from railzoo.io.tables import write_csv

log = logging.getLogger(__name__)

MASKS = "masks"
# Only to look at: the pixels' values are the class numbers.
PALETTE = np.vstack([[0, 0, 0], np.random.default_rng(0).integers(64, 256, (255, 3))])


@dataclass(frozen=True)
class Masks:
    """The masks that were written."""

    classes: list[str]  # of the values 1 and up
    files: dict[str, Path]  # by their image's name
    not_inspected: dict[str, str]  # why an image has none, by its name


def predict_parts(images: str | Path, out: Path, model: PartModel) -> Any:
    """Write masks, and return them; with a classifier, return the images' `Examination`."""
    source = Path(images).expanduser()
    if not model.classifier:
        return write_masks(source, out, model)
    examination = inspect_bogie(source, out, model)
    if source.is_dir():
        write_masks(source, out, model)
    return examination


def write_masks(source: Path, out: Path, model: PartModel) -> Masks:
    """Write a PNG of class numbers for each image, at its size, to `masks` in `out`.

    With `classes.txt` beside them they can be corrected and trained on.
    """
    root, names = _images(source)
    stems = Counter(PurePosixPath(name).with_suffix("").as_posix().casefold() for name in names)

    def write(name: str) -> Path | NotInspectable:
        stem = PurePosixPath(name).with_suffix("").as_posix()
        path = out / MASKS / f"{stem if stems[stem.casefold()] == 1 else name}.png"
        try:
            _write_png(path, _class_map(ImageReader(root / name), model))
        except NotInspectable as error:
            return error
        return path

    results = dict(zip(names, on_all_cores(write, names), strict=True))
    failed = {name: error for name, error in results.items() if not isinstance(error, Path)}
    files = {name: path for name, path in results.items() if isinstance(path, Path)}
    write_text(out / "classes.txt", "".join(f"{name}\n" for name in model.card.classes))
    if failed:
        rows = [(name, error.cause, str(error)) for name, error in failed.items()]
        write_csv(out / MASKS / GAPS, ["frame", "cause", "reason"], rows)
        log.warning("%d images could not be read: see %s", len(failed), out / MASKS / GAPS)
    log.info("%d masks: %s", len(files), (out / MASKS).absolute())
    return Masks(model.card.classes, files, {name: str(error) for name, error in failed.items()})


def _images(source: Path) -> tuple[Path, list[str]]:
    """Their folder and names, without the masks of a labelled set."""
    if source.is_file() and source.suffix.lower() in IMAGE_SUFFIXES:
        return source.parent, [source.name]
    names = find_names(source, IMAGE_SUFFIXES) if source.is_dir() else []
    if not names:
        raise InputError(f"{source}: no images. Give a folder of them as --data.root.")
    return source, [name for name in names if not is_mask(source / name, source)] or names


def _class_map(image: ImageReader, model: PartModel) -> Array:
    class_map = model.segment(scaled(image.rgb(), model.card.spec.width))[0]
    return cv2.resize(class_map, image.size, interpolation=cv2.INTER_NEAREST_EXACT)


def _write_png(path: Path, class_map: Array) -> None:
    mask = Image.fromarray(class_map)
    mask.putpalette(PALETTE.astype(np.uint8).tobytes())
    with atomic_write(path) as partial:
        mask.save(partial, "PNG")
