"""The folder of `railzoo label bogie`: pre-labels go out, and corrected bogies come back."""

import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from msgspec import Struct

from railzoo.annotations.labelme import IGNORE
from railzoo.annotations.layouts import read_labelled
from railzoo.annotations.prelabels import PreLabel, PreLabelledImage, write_prelabels
from railzoo.bogie.site.axles import PATCH_PX, Teacher
from railzoo.bogie.site.carrying import chosen_bands, labelled_view
from railzoo.bogie.site.locating import Camera
from railzoo.bogie.site.matching import Match
from railzoo.bogie.site.outlining import stacked
from railzoo.bogie.site.registering import cut
from railzoo.bogie.site.site import Site
from railzoo.bogie.site.templates import Lesson, Template
from railzoo.bogie.site.viewpoint import HEIGHT
from railzoo.core.boxes import clusters
from railzoo.core.errors import InputError
from railzoo.core.masks import NOT_PARTS, split_label
from railzoo.core.samples import Sample
from railzoo.io.documents import read_document, write_json
from railzoo.io.images import ImageReader, write_image

log = logging.getLogger(__name__)

SITE_FILE, SITE_FORMAT = "site.json", 1
TYPES, FRAMES = "types", "frames"
MARGIN_PX, STRETCH_PX, STRETCH_OVERLAP_PX = 70, 3000, 700
MIN_PARTS, MAX_PARTS = 3, 250


class _Document(Struct):
    format: int
    camera: Camera


def write_lessons(site: Site, folder: Path, count: int) -> None:
    """One bogie of each type and the whole train, to teach from; and `count` labelled frames."""
    if site.types:
        write_prelabels(folder / TYPES, _type_images(site), site.classes)
        write_prelabels(folder / FRAMES, _frame_images(site, count), [*site.classes, IGNORE])
    starts = range(0, site.panorama.shape[1], STRETCH_PX - STRETCH_OVERLAP_PX)
    for number, start in enumerate(starts, 1):
        stretch = site.panorama[:, start : start + STRETCH_PX]
        write_image(folder / TYPES / f"train-{number:02d}.png", stretch)
    write_json(folder / SITE_FILE, _Document(SITE_FORMAT, site.camera))


def _type_images(site: Site) -> Iterator[PreLabelledImage]:
    """Each type's mean bogie, which is clearer than any one, in the place of its best."""
    for name, kind in zip(site.names, site.types, strict=True):
        template, at = kind.template, max(kind.members, key=lambda m: m.at.likeness).at
        (height, width), top = template.owners.shape, max(at.top, 0)
        top = min(top, HEIGHT - height)
        image = cut(site.panorama, at.left - MARGIN_PX, 0, width + 2 * MARGIN_PX, HEIGHT)
        image[top : top + height, MARGIN_PX:-MARGIN_PX] = template.image
        owners = cut(template.owners, -MARGIN_PX, -top, image.shape[1], HEIGHT)
        labels = [PreLabel.from_mask(part, owners == n) for n, part in enumerate(template.names, 1)]
        yield PreLabelledImage(name, image, labels)


def _frame_images(site: Site, count: int) -> Iterator[PreLabelledImage]:
    """Frames as the camera took them. What lies beyond their view is not to be learnt from."""
    footage = site.footage[0]
    views = (labelled_view(site, footage, band) for _, band in chosen_bands(site, 3 * count))
    showing = [view for view in views if view.parts]
    chosen = np.linspace(0, len(showing) - 1, min(count, len(showing))).round().astype(int)
    waiting = {showing[n].band.index: showing[n] for n in chosen}
    for frame in footage.reader:
        if not waiting:
            break
        if view := waiting.pop(frame.index, None):
            matrix = footage.viewpoint.to_view @ np.diag([1, 1, frame.size[0]])
            outside = np.ones_like(view.ignored)
            outside[:, slice(*footage.viewpoint.columns)] = False
            masks = [(name, mask & ~outside, 0) for name, mask in view.parts]
            masks.append((IGNORE, view.ignored | outside, 255))
            labels = []
            for name, mask, beyond in masks:
                flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
                soft = cv2.warpPerspective(
                    mask * np.uint8(255), matrix, frame.size, flags=flags, borderValue=beyond
                )
                labels += [PreLabel.from_mask(name, soft > 127)] * bool((soft > 127).any())
            yield PreLabelledImage(
                f"frame_{frame.index:06d}", frame.pixels(frame.size[0], True), labels
            )


def read_camera(folder: Path) -> Camera:
    if not (folder / SITE_FILE).is_file():
        raise InputError(
            f"{folder}: no {SITE_FILE}. Give --labels a folder of `railzoo label bogie`."
        )
    return read_document(folder / SITE_FILE, _Document, SITE_FORMAT).camera


def read_lessons(folder: Path, teacher: Teacher) -> list[Lesson]:
    """Every bogie that is outlined in the folder's `types`."""
    labelled = read_labelled(folder / TYPES, outlined=True)
    for label in labelled.classes:
        if split_label(label)[1] or label in NOT_PARTS:
            raise InputError(f"{folder / TYPES}: {label!r} is a fault. Outline a sound bogie.")
    return [
        lesson
        for sample in labelled.samples
        if len(sample.target)
        for lesson in _lessons(sample, labelled.classes, teacher)
    ]


def _lessons(sample: Sample, classes: list[str], teacher: Teacher) -> Iterator[Lesson]:
    assert sample.outlines is not None
    if sample.size[1] != HEIGHT:
        raise InputError(f"{sample.image}: outline a picture that `railzoo label bogie` put here.")
    image = ImageReader(sample.image).rgb()
    features = teacher(image).features
    for members in clusters(sample.target):
        boxes = sample.target[members]
        if not MIN_PARTS <= len(boxes) <= MAX_PARTS:
            raise InputError(
                f"{sample.image}: {len(boxes)} parts near x = {boxes.xyxy[0, 0]:.0f}, but a bogie "
                f"needs {MIN_PARTS} to {MAX_PARTS}. Outline its frame too, which joins the others."
            )
        low = np.maximum(boxes.xyxy[:, :2].min(0) // PATCH_PX - 1, 0).astype(int)
        high = np.minimum(boxes.xyxy[:, 2:].max(0) // PATCH_PX + 2, features.shape[1::-1])
        window = Match(*low.tolist(), *(high - low).astype(int).tolist())
        pixels = PATCH_PX * np.array([window.column, window.row, window.width, window.height])
        largest_first = members[np.argsort(-boxes.sizes.prod(1), kind="stable")]
        parts = [
            (classes[sample.target.labels[n]], cut(sample.outlines.target[n](), *pixels))
            for n in largest_first
        ]
        template = Template(cut(image, *pixels), *stacked(parts))
        _check_parts(sample.image, [name for name, _ in parts], template)
        yield Lesson(template, features, window)


def _check_parts(path: Path, outlined: list[str], template: Template) -> None:
    """Neither a part that is lost nor a wrong count of axles would show in the results."""
    for name in Counter(outlined) - Counter(template.names):
        raise InputError(
            f"{path}: an outline of {name!r} is empty or wholly covered by others, so it would "
            "not be inspected. Redraw it, or delete it."
        )
    if template.wheels not in (2, 3):
        log.warning(
            "%s: a bogie has %d of the parts called `wheel`, so its axles are counted as %d. "
            "Outline one `wheel` for each axle.",
            path,
            template.wheels,
            template.axles,
        )
