"""Pascal VOC XML, as LabelImg saves it. The file's own name says which picture it labels."""

from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import ElementTree

from railzoo.annotations.pairing import (
    NO_PICTURE,
    NOT_SCORED,
    SPLIT_NAMES,
    PictureIndex,
    checked_size,
    clean_boxes,
    split_in,
    turned_box,
)
from railzoo.core.errors import InputError
from railzoo.core.samples import LabelledSet, Sample
from railzoo.io.files import read_bytes, read_text

MAX_XML_BYTES = 8 << 20
CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read_voc(root: Path, pictures: list[Path], xmls: list[Path], texts: list[Path]) -> LabelledSet:
    trees = {xml: tree for xml in xmls if (tree := _parse(xml)).tag == "annotation"}
    names = {_name(item, xml) for xml, tree in trees.items() for item in tree.iterfind("object")}
    labelled, index = LabelledSet("Pascal VOC", sorted(names)), PictureIndex(pictures)
    listed, first_pixel = _listed_splits(texts), _first_pixel(trees)
    label_of = {}
    for xml in trees:
        if image := index.nearest(xml.stem, xml):
            label_of[image] = xml
    for xml in sorted(trees.keys() - label_of.values()):
        image = index.nearest(PureWindowsPath(trees[xml].findtext("filename", "")).stem, xml)
        if image and image not in label_of:
            label_of[image] = xml
        else:
            labelled.note(NO_PICTURE, xml)

    labelled_folders = {image.parent for image in label_of}
    for image in pictures:
        source = label_of.get(image, image)
        if image.parent not in labelled_folders:
            labelled.note("pictures in folders with no labels, left out", image)
            continue
        tree = trees.get(source, Element("annotation"))
        stated = [_number(tree, f"size/{side}", source, "0") for side in ("width", "height")]
        if not (size := checked_size(labelled, image, stated, source)):
            continue
        if source == image:
            labelled.note("pictures with no label file, taken as clean", image)
        items = tree.findall("object")
        corners = [_corners(item, first_pixel, source) for item in items]
        labels = [labelled.classes.index(_name(item, source)) for item in items]
        boxes = clean_boxes(labelled, source, size, corners, labels)
        difficult = np.array([_is_difficult(item) for item in items], bool)
        if difficult.any():
            labelled.note(NOT_SCORED, source)
        folder, name = image.parent.relative_to(root), source.stem
        split = listed.get(f"{folder.name}/{name}") or listed.get(name) or split_in(folder)
        labelled.samples.append(Sample(image, size, boxes[~difficult], boxes[difficult], split))
    return labelled


def _listed_splits(texts: list[Path]) -> dict[str, str]:
    """The split of each name in `ImageSets`, with its folder if it has one. Held-out ones win."""
    lists = [text for text in texts if text.parent.name in ("Main", "ImageSets")]
    return {
        "/".join(PureWindowsPath(line.strip()).parts[-2:]): split
        for word, split in SPLIT_NAMES.items()
        for text in lists
        if text.stem.casefold() == word
        for line in read_text(text).splitlines()
    }


def _first_pixel(trees: dict[Path, Element]) -> int:
    """VOC counts whole pixels from 1. Tools that write fractions, or a 0, count from 0."""
    values = (
        _number(item, f"bndbox/{key}", xml)
        for xml, tree in trees.items()
        for item in tree.iterfind("object")
        for key in CORNERS
    )
    return int(all(value.is_integer() and value >= 1 for value in values))


def _corners(item: Element, first_pixel: int, xml: Path) -> list[float]:
    x0, y0, x1, y1 = (_number(item, f"bndbox/{key}", xml) for key in CORNERS)
    xyxy = [min(x0, x1) - first_pixel, min(y0, y1) - first_pixel, max(x0, x1), max(y0, y1)]
    rotation = _number(item, "attributes/attribute[name='rotation']/value", xml, "0")
    return turned_box(xyxy if first_pixel else [x0, y0, x1, y1], rotation)


def _is_difficult(item: Element) -> bool:
    return item.findtext("difficult", "").strip().casefold() in ("1", "true")


def _parse(xml: Path) -> Element:
    content = read_bytes(xml, MAX_XML_BYTES)
    try:
        tree: Element = ElementTree.fromstring(content)
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"{xml}: not plain, valid XML ({error}). Save it as UTF-8.") from error
    return tree


def _name(item: Element, xml: Path) -> str:
    if not (name := item.findtext("name", "").strip()):
        raise InputError(f"{xml}: an <object> has no <name>. Give it a class.")
    return name


def _number(parent: Element, path: str, xml: Path, default: str = "") -> float:
    text = parent.findtext(path, "").strip() or default
    try:
        return float(text)
    except ValueError as error:
        raise InputError(f"{xml}: <{path}> is {text!r}, not a number. Correct it.") from error
