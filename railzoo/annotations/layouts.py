"""Recognise a labelled folder's layout and read it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from railzoo.annotations.coco import read_coco
from railzoo.annotations.imagej import read_imagej
from railzoo.annotations.labelme import read_labelme
from railzoo.annotations.masks import read_masks
from railzoo.annotations.voc import read_voc
from railzoo.annotations.yolo import NAME_FILES, data_folder, read_names, read_yolo
from railzoo.core.detections import Detections
from railzoo.core.errors import InputError
from railzoo.core.masks import NOT_PARTS
from railzoo.core.samples import LabelledSet, class_ids, class_key
from railzoo.io.files import find_files, read_text
from railzoo.io.images import IMAGE_SUFFIXES

LABEL_SUFFIXES = {".txt", ".names", ".xml", ".json", ".yaml", ".yml", ".roi", ".zip"}


def read_labelled(root: str | Path, outlined: bool = False) -> LabelledSet:
    """Read a folder or its index file, in the first layout that it has.

    With `outlined`, layouts that hold only boxes are passed over.
    """
    given = Path(root).expanduser().absolute()
    if not given.exists():
        raise InputError(f"{root}: no such folder. Check --data.root.")
    is_yaml = given.is_file() and given.suffix.lower() in (".yaml", ".yml")
    folder = data_folder(given) if is_yaml else given.parent if given.is_file() else given
    files = find_files(folder, IMAGE_SUFFIXES | LABEL_SUFFIXES)

    def having(*suffixes: str) -> list[Path]:
        return [file for file in files if file.suffix.lower() in suffixes]

    pictures, texts = having(*IMAGE_SUFFIXES), having(".txt")
    names = [file for file in having(".yaml", ".yml") if "names" in read_text(file).casefold()]
    names.sort(key=lambda file: (len(file.parts), file.stem.casefold() != "data"))
    names += [file for file in files if file.name.casefold() in NAME_FILES]
    xmls, jsons = having(".xml"), having(".json")
    if given.is_file():
        names, xmls = [given] * (is_yaml or given in names), []
        jsons = [given] * (given in jsons)
    if jsons and not pictures:  # a folder of COCO files, beside the pictures
        pictures = find_files(folder.parent, IMAGE_SUFFIXES)

    for present, read in (
        (names and not outlined, lambda: read_yolo(folder, pictures, texts, names[0])),
        (xmls and not outlined, lambda: read_voc(folder, pictures, xmls, texts)),
        (jsons, lambda: read_coco(folder, pictures, jsons)),
        (jsons, lambda: read_labelme(folder, pictures, jsons)),
        (having(".roi", ".zip"), lambda: read_imagej(folder, pictures, having(".roi", ".zip"))),
        (
            pictures,
            lambda: read_masks(folder, pictures, read_names(names[0])[0] if names else None),
        ),
        (names and outlined, lambda: read_yolo(folder, pictures, texts, names[0], outlined)),
    ):
        if present and (labelled := read()).samples:
            for sample in (s for s in labelled.samples if outlined and not s.outlines):
                raise InputError(
                    f"{sample.image}: labelled with boxes alone, but this recipe needs outlines. "
                    "Draw polygons, or use a detector's recipe."
                )
            return _with_tidy_names(replace(labelled, folder=folder))
    boxes = "YOLO polygons" if outlined else "Pascal VOC XML, YOLO text files"
    raise InputError(
        f"{root}: none of its {len(pictures)} pictures has {'outlines' if outlined else 'labels'}. "
        f"Expected {boxes} with a data.yaml or classes.txt, COCO or LabelMe JSON, ImageJ ROIs, or "
        "pictures in a `masks` folder."
    )


def _with_tidy_names(labelled: LabelledSet) -> LabelledSet:
    """`Wheel` and `wheel ` are one class, under the spelling that came first."""
    spellings = {name: name for name in NOT_PARTS}
    names = [spellings.setdefault(class_key(n), " ".join(n.split())) for n in labelled.classes]
    if "" in names or len(set(labelled.classes)) < len(labelled.classes):
        raise InputError(f"{labelled.folder}: each class needs a name of its own: {names}.")
    if names == labelled.classes:
        return labelled
    return with_classes(labelled, list(dict.fromkeys(names)))


def unknown_class(image: Path, name: str, classes: Sequence[str]) -> InputError:
    return InputError(
        f"{image}: labelled {name!r}, but the model knows only {classes}. Rename the class, or "
        "train a model on these classes."
    )


def with_classes(labelled: LabelledSet, classes: list[str]) -> LabelledSet:
    """Renumber the labels to a model's `classes`, by name."""
    ids = class_ids(labelled.classes, classes)

    def renumbered(boxes: Detections, image: Path) -> Detections:
        for label in boxes.labels[ids[boxes.labels] < 0]:
            raise unknown_class(image, labelled.classes[label], classes)
        return replace(boxes, labels=ids[boxes.labels])

    samples = [
        replace(s, target=renumbered(s.target, s.image), crowds=renumbered(s.crowds, s.image))
        for s in labelled.samples
    ]
    return replace(labelled, classes=classes, samples=samples)
