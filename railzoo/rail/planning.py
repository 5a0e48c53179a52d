"""Fit the strip's scale and size to a data set's rail width and boxes."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec import structs

from railzoo.core.boxes import transposed
from railzoo.core.card import StripPlan
from railzoo.core.errors import NotInspectable
from railzoo.core.parallel import on_all_cores
from railzoo.core.samples import Sample
from railzoo.io.images import ImageReader
from railzoo.rail.localisation import Rail, find_rail, lies_sideways
from railzoo.rail.strips import across_and_along, shrink_for

SMALL_BOX_PX = 13  # what the tenth percentile of box sizes should measure in the network
RAIL_STRIP_WIDTHS = (64, 320)  # network pixels
PICTURE_WIDTHS = (64, 640)
MAX_TILE_LENGTH = 640
HEAD_MARGIN = 1.5  # a strip is at least this many heads wide: joints are wider than the head
MIN_FOUND_SHARE = 0.8
MAX_PICTURES = 1000
STRAY = 1.5  # a box that needs this many times the width of nearly all in each class


def fit_plan(
    samples: Sequence[Sample], use_rail: bool = True, scale: float | None = None
) -> StripPlan:
    """A plan whose strip holds the labelled boxes. If few frames show a rail, it is the frame."""
    samples = _telling(samples)
    found = list(on_all_cores(_rail_of, samples)) if use_rail else []
    pairs = [(sample, rail) for sample, rail in zip(samples, found, strict=False) if rail]
    whole = len(pairs) < MIN_FOUND_SHARE * len(samples)
    if whole:
        pairs = [(s, Rail(0.0, 1.0, use_rail and lies_sideways(s.size))) for s in samples]

    extents = np.array([across_and_along(sample.size, rail) for sample, rail in pairs])
    frame_width = Counter(extents[:, 0].tolist()).most_common(1)[0][0]
    usual = extents[:, 0] == frame_width
    rail_widths = np.array([rail.stop - rail.start for _, rail in pairs]) * extents[:, 0]
    rail_width = float(np.median(rail_widths[usual]))
    zooms = np.where(usual, 1, rail_width / rail_widths)  # as `cut_strip` treats other cameras

    widths, sizes = [], []
    for (sample, rail), (across, _), zoom in zip(pairs, extents, zooms, strict=True):
        xyxy = transposed(sample.target.xyxy) if rail.sideways else sample.target.xyxy
        widths += list(2 * zoom * np.abs(xyxy[:, ::2] - rail.centre * across).max(1))
        sizes += list(np.sqrt(sample.target.sizes.prod(1)) * zoom)
    width = min(HEAD_MARGIN * rail_width, frame_width)
    # One stray label must not cost every frame its resolution.
    labels = np.concatenate([sample.target.labels for sample, _ in pairs])
    common = (
        np.percentile(np.array(widths)[labels == n], 98, method="higher") for n in set(labels)
    )
    limit = STRAY * max([width, *common])
    width = float(max([width, *(each for each in widths if each <= limit)]))

    if scale is None:
        least, most = np.log2(np.array(PICTURE_WIDTHS if whole else RAIL_STRIP_WIDTHS) / width)
        wanted = np.round(np.log2(SMALL_BOX_PX / np.percentile(sizes or [width / 16], 10)))
        # A power of two, which a JPEG decoder gives for nothing.
        scale = float(2 ** np.clip(wanted, np.ceil(least), np.floor(most)))
    length = float(np.median(extents[:, 1] * zooms)) * scale
    return StripPlan(
        find_rail=not whole,
        frame_width_px=frame_width,
        rail_width_px=rail_width,
        scale=scale,
        tile_width=_round_up(width * scale, 16),
        tile_length=_round_up(min(length, MAX_TILE_LENGTH), 32),
        upright_only=not use_rail,
    )


def whole_picture_plan(samples: Sequence[Sample], width: int) -> StripPlan:
    """For pictures of bogies: upright, with the usual one scaled to `width`."""
    usual = Counter(sample.size[0] for sample in _telling(samples)).most_common(1)[0][0]
    return structs.replace(fit_plan(samples, False, width / usual), columns_alike=False)


def _telling(samples: Sequence[Sample]) -> list[Sample]:
    """Of a large set, an even share and those whose boxes are the largest."""
    if len(samples) <= MAX_PICTURES:
        return list(samples)
    largest = np.argsort([-s.target.sizes.max(0, initial=0) for s in samples], axis=0)[:5]
    even = range(0, len(samples), 1 + len(samples) // MAX_PICTURES)
    return [samples[index] for index in sorted({*even, *largest.ravel().tolist()})]


def _rail_of(sample: Sample) -> Rail | None:
    try:
        grey = ImageReader(sample.image).grey(shrink_for(512 / min(sample.size)))
        return find_rail(grey, sample.size)
    except NotInspectable:
        return None


def _round_up(value: float, step: int) -> int:
    return max(64, int(np.ceil(value / step - 1e-6)) * step)
