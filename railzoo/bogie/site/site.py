"""What a teacher makes of one camera's videos: its viewpoint, its types and every bogie."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from railzoo.bogie.site.axles import PATCH_PX, Teacher, find_bogies, sure_axles
from railzoo.bogie.site.locating import Camera, locate
from railzoo.bogie.site.source import SiteSource
from railzoo.bogie.site.stitching import STANDING_PX, Band, panorama
from railzoo.bogie.site.templates import BogieType, Lesson, Member, find_types
from railzoo.bogie.site.viewpoint import HEIGHT, WHEEL_PX, WIDTH, Viewpoint
from railzoo.core.detections import Array
from railzoo.core.errors import NotInspectable
from railzoo.io.video import VideoReader

log = logging.getLogger(__name__)

MAX_TRAIN_PX = 32_000  # about 300 m, over all videos: more would teach nothing new
MAX_SPAN_PX = 0.7 * WIDTH  # between a bogie's outer axles, for a view to hold all of it
STRAY_AXLE = 0.8  # of the score of the axles in bogies


@dataclass(frozen=True, eq=False)
class Footage:
    """One video, and where its train lies on the site's panorama."""

    reader: VideoReader
    viewpoint: Viewpoint
    bands: list[Band]
    columns: range
    start: int  # the place on the train of the first of them

    def left(self, band: Band) -> int:
        """The panorama's column at the left edge of that band's view."""
        return self.columns.start - self.start - round(band.travel_px)


@dataclass(frozen=True)
class Site:
    camera: Camera
    footage: list[Footage]
    panorama: Array  # the videos' trains side by side
    types: list[BogieType]
    stray_axles: list[int]  # columns at which the teacher is sure of an axle that no bogie has

    @property
    def names(self) -> list[str]:
        """Of the types: `2-axle`, `3-axle`, and then `2-axle B` for a second one with two."""
        plain = [f"{kind.template.axles}-axle" for kind in self.types]
        repeats = [plain[:n].count(name) for n, name in enumerate(plain)]
        return [f"{p} {chr(65 + n)}" if n else p for p, n in zip(plain, repeats, strict=True)]

    @property
    def classes(self) -> list[str]:
        return sorted({name for kind in self.types for name in kind.template.names})

    @property
    def bogies(self) -> list[tuple[BogieType, Member]]:
        """From left to right."""
        every = [(kind, member) for kind in self.types for member in kind.members]
        return sorted(every, key=lambda each: each[1].at.left)


def study_site(
    readers: Sequence[VideoReader],
    teacher: Teacher,
    camera: Camera | None = None,
    lessons: Sequence[Lesson] = (),
) -> Site:
    """Raises `NotInspectable` if it finds no train or no wheel.

    Args:
        camera: If it is known already, as it must be for `lessons`.
    """
    fixed = camera is not None
    if camera is None:
        log.info("Finding the camera's angle and the wheels")
        camera = locate(readers[0], teacher)
    log.info("Finding the bogies and their parts")
    footage, image = _lay_out(readers, camera.viewpoint)
    reading = teacher(image)
    spans = [seed[-1].x - seed[0].x for seed in find_bogies(reading, WHEEL_PX)]
    if not fixed and len(spans) > 1 and (longest := sorted(spans)[-2]) > MAX_SPAN_PX:
        camera = camera.zoomed(0.9 * MAX_SPAN_PX / longest)
        footage, image = _lay_out(readers, camera.viewpoint)
        reading = teacher(image)
    types = find_types(image, reading, teacher, lessons)
    covered = np.zeros(reading.features.shape[1] * PATCH_PX, bool)
    for kind in types:
        for member in kind.members:
            covered[max(member.at.left, 0) : member.at.left + kind.template.image.shape[1]] = True
    axles = sure_axles(reading, WHEEL_PX)
    usual = np.median([axle.score for axle in axles if covered[int(axle.x)]] or [0])
    strays = [int(a.x) for a in axles if not covered[int(a.x)] and a.score > STRAY_AXLE * usual]
    return Site(camera, footage, image, types, strays)


def _lay_out(readers: Sequence[VideoReader], viewpoint: Viewpoint) -> tuple[list[Footage], Array]:
    """Each video's train, as far as its share of `MAX_TRAIN_PX` goes, on one panorama."""
    footage, images, column = [], [], 0
    for reader in readers:
        source, kept = SiteSource(reader, viewpoint), list[Band]()
        for _, band in source.bands():
            if len(kept) == 1 and abs(band.travel_px - kept[0].travel_px) <= STANDING_PX:
                kept.pop()  # the train has not come yet
            if not kept or abs(band.travel_px - kept[-1].travel_px) > STANDING_PX:
                kept.append(band)
            if len(kept) * STANDING_PX > MAX_TRAIN_PX or (
                abs(band.travel_px) > MAX_TRAIN_PX / len(readers)
            ):
                log.info("%s: learning from its first %.0f s", reader.title, band.seconds)
                break
        if len(kept) < 2:
            raise NotInspectable("no train", f"nothing moves through {reader.title}")
        image, start = panorama(kept)
        columns = range(column, column + image.shape[1])
        footage.append(Footage(reader, source.viewpoint, kept, columns, start))
        images += [image, np.zeros((HEIGHT, WIDTH, 3), np.uint8)]
        column = columns.stop + WIDTH
    return footage, np.hstack(images[:-1])
