"""Pascal VOC XML, as LabelImg saves it. The file's own name says which picture it labels."""

from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from railzoo.annotations.pairing import (
    NO_PICTURE,
    SPLIT_NAMES,
    PictureIndex,
    checked_size,
    clean_boxes,
    split_in,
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
    listed = {
        line.strip(): SPLIT_NAMES[text.stem.casefold()]
        for text in texts
        if text.stem.casefold() in SPLIT_NAMES and text.parent.name in ("Main", "ImageSets")
        for line in read_text(text).splitlines()
    }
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
        corners = [[_number(item, f"bndbox/{key}", source) for key in CORNERS] for item in items]
        labels = [labelled.classes.index(_name(item, source)) for item in items]
        target = clean_boxes(labelled, source, size, corners, labels)
        split = listed.get(source.stem) or split_in(image.parent.relative_to(root))
        labelled.samples.append(Sample(image, size, target, split=split))
    return labelled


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
