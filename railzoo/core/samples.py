"""Labelled pictures, as every annotation reader returns them."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from railzoo.core.detections import Array, Detections

SPLITS = ("train", "val", "test")


def class_key(name: str) -> str:
    """Equal for names that differ only in letter case, spacing or how an accent is stored."""
    return unicodedata.normalize("NFC", " ".join(name.casefold().split()))


def distinct_classes(names: Iterable[str]) -> list[str]:
    """Sorted, with the last spelling of each."""
    return sorted({class_key(name): name for name in names}.values())


def numbered_classes(count: int) -> list[str]:
    """Names for classes that were given none."""
    return [str(label) for label in range(count)]


def class_ids(names: Iterable[str], classes: Sequence[str]) -> Array:
    """The index of each name among `classes`, or -1."""
    loose = {class_key(name): index for index, name in enumerate(classes)}
    return np.array([loose.get(class_key(name), -1) for name in names], np.int64)


Region = Callable[[], Array]  # draws a 0/1 mask of the whole picture


@dataclass(frozen=True)
class Outlines:
    """The masks of a sample's boxes and crowds, and of places that are left unlabelled."""

    target: Sequence[Region]
    crowds: Sequence[Region] = ()
    ignored: Sequence[Region] = ()


@dataclass(frozen=True)
class CocoIds:
    """The ids of an image and of the classes in its COCO file, which predictions refer to."""

    image_id: int | str
    categories: dict[int, str]


@dataclass(frozen=True)
class Sample:
    """One picture and its boxes, in the pixels of the upright picture."""

    image: Path
    size: tuple[int, int]  # width, height
    target: Detections
    crowds: Detections = field(default_factory=Detections.of)  # regions that are not scored
    split: str | None = None
    outlines: Outlines | None = None
    coco: CocoIds | None = None


@dataclass
class LabelledSet:
    """What a reader found. `notes` maps each oddity to the files that have it."""

    layout: str
    classes: list[str]
    samples: list[Sample] = field(default_factory=list)
    notes: dict[str, list[Path]] = field(default_factory=dict)
    folder: Path = Path()  # that was read

    def note(self, oddity: str, file: Path) -> None:
        self.notes.setdefault(oddity, []).append(file)

    def split(self, name: str) -> list[Sample]:
        return [sample for sample in self.samples if sample.split == name]
