"""Recognise a labelled folder's layout and read it."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from railzoo.annotations.coco import read_coco
from railzoo.annotations.voc import read_voc
from railzoo.annotations.yolo import NAME_FILES, read_yolo
from railzoo.core.detections import Detections
from railzoo.core.errors import InputError
from railzoo.core.samples import LabelledSet
from railzoo.io.files import find_files, read_text
from railzoo.io.images import IMAGE_SUFFIXES

LABEL_SUFFIXES = {".txt", ".names", ".xml", ".json", ".yaml", ".yml"}


def read_labelled(root: str | Path) -> LabelledSet:
    """Read YOLO, Pascal VOC or COCO, in that order of choice, from a folder or its index file."""
    given = Path(root).expanduser().absolute()
    if not given.exists():
        raise InputError(f"{root}: no such folder. Check --data.root.")
    folder = given.parent if given.is_file() else given
    files = find_files(folder, IMAGE_SUFFIXES | LABEL_SUFFIXES)

    def having(*suffixes: str) -> list[Path]:
        return [file for file in files if file.suffix.lower() in suffixes]

    pictures, texts = having(*IMAGE_SUFFIXES), having(".txt")
    names = [file for file in having(".yaml", ".yml") if "names" in read_text(file).casefold()]
    names.sort(key=lambda file: (len(file.parts), file.stem.casefold() != "data"))
    names += [file for file in files if file.name.casefold() in NAME_FILES]
    xmls, jsons = having(".xml"), having(".json")
    if given.is_file():
        names, xmls, jsons = ([given] if given in kind else [] for kind in (names, [], jsons))
    if jsons and not pictures:  # a folder of COCO files, beside the pictures
        pictures = find_files(folder.parent, IMAGE_SUFFIXES)

    for present, read in (
        (names, lambda: read_yolo(folder, pictures, texts, names[0])),
        (xmls, lambda: read_voc(folder, pictures, xmls, texts)),
        (jsons, lambda: read_coco(folder, pictures, jsons)),
    ):
        if present and (labelled := read()).samples:
            if len(set(labelled.classes)) < len(labelled.classes):
                raise InputError(f"{root}: two classes have one name: {labelled.classes}.")
            return labelled
    raise InputError(
        f"{root}: none of its {len(pictures)} pictures has labels. Expected YOLO text files with a "
        "data.yaml or classes.txt, Pascal VOC XML named as the pictures are, or COCO JSON."
    )


def with_classes(labelled: LabelledSet, classes: list[str]) -> LabelledSet:
    """Renumber the labels to a model's `classes`, by name."""
    ids = np.array([classes.index(name) if name in classes else -1 for name in labelled.classes])

    def renumbered(boxes: Detections, image: Path) -> Detections:
        for label in boxes.labels[ids[boxes.labels] < 0]:
            raise InputError(
                f"{image}: labelled {labelled.classes[label]!r}, but the model knows only "
                f"{classes}. Rename the class, or train a model on these classes."
            )
        return replace(boxes, labels=ids[boxes.labels].astype(np.int64))

    samples = [
        replace(s, truth=renumbered(s.truth, s.image), crowds=renumbered(s.crowds, s.image))
        for s in labelled.samples
    ]
    return replace(labelled, classes=classes, samples=samples)
