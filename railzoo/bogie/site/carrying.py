"""Carry each type's outlines to every view of its bogies."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from railzoo.bogie.site.registering import edges, place, to_reference
from railzoo.bogie.site.site import Footage, Site
from railzoo.bogie.site.stitching import Band, widened
from railzoo.bogie.site.templates import BogieType, Member
from railzoo.bogie.site.viewpoint import HEIGHT, WHEEL_PX, WIDTH
from railzoo.core.detections import Array

SPACING_PX = 70  # that the train moves from one view to the next
MIN_PART_PX = 30
MAX_ODD_SHARE = 0.3  # of a part: with more, it may be faulty, and is not learnt from
UNKNOWN_PX = 3 * WHEEL_PX  # beside a stray axle, and at an end of the train's picture


@dataclass(frozen=True)
class LabelledView:
    footage: Footage
    band: Band
    image: Array
    parts: list[tuple[str, Array]]  # each a name and a mask of the whole view
    ignored: Array  # what may be a fault, or a bogie that was not found


def chosen_bands(site: Site, most: int) -> list[tuple[Footage, Band]]:
    """At most so many, evenly spread along the trains."""
    spaced = []
    for footage in site.footage:
        last = np.inf
        for band in footage.bands:
            if abs(band.travel_px - last) >= SPACING_PX:
                spaced.append((footage, band))
                last = band.travel_px
    return [spaced[n] for n in np.unique(np.linspace(0, len(spaced) - 1, most).round().astype(int))]


def labelled_view(site: Site, footage: Footage, band: Band) -> LabelledView:
    image, left = widened(band, footage.bands), footage.left(band)
    target, parts = edges(image), list[tuple[str, Array]]()
    columns = left + np.arange(WIDTH)
    doubts = np.array([*site.stray_axles, footage.columns.start, footage.columns.stop])
    unknown = (np.abs(columns - doubts[:, None]) < UNKNOWN_PX).any(0)
    odd = np.zeros((HEIGHT, WIDTH), bool)
    for kind, member in site.bogies:
        first, width = member.at.left - left, kind.template.image.shape[1]
        if -width < first < WIDTH:
            unknown[max(first, 0) : first + width] = False
            owners, own_odd = _carried(kind, member, first, target)
            odd |= own_odd
            parts += _sound_parts(owners, kind.template.names, odd, image[..., 1] > 0)
    return LabelledView(footage, band, image, parts, odd | unknown)


def _carried(kind: BogieType, member: Member, left: int, target: Array) -> tuple[Array, Array]:
    """The template's part numbers and the bogie's odd places, in the view's pixels."""
    template = kind.template
    at = place(template.edges, target, replace(member.at, left=left))
    places, shift = to_reference(template.edges, target, at), np.eye(2, 3)
    shift[:, 2] = at.left, at.top
    both = np.dstack([template.owners, member.odd.astype(np.uint8)])
    bent = cv2.remap(both, places, None, cv2.INTER_NEAREST)
    whole = cv2.warpAffine(bent, shift, (WIDTH, HEIGHT), flags=cv2.INTER_NEAREST)
    return whole[..., 0], whole[..., 1] > 0


def _sound_parts(
    owners: Array, names: list[str], odd: Array, shown: Array
) -> Iterator[tuple[str, Array]]:
    """The parts that are in view. One that is largely odd is added to `odd` instead."""
    for number, name in enumerate(names, 1):
        mask = (owners == number) & shown
        if mask.sum() < MIN_PART_PX:
            continue
        if odd[mask].mean() > MAX_ODD_SHARE:
            odd |= mask
        else:
            yield name, mask
