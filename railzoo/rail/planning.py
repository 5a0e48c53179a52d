"""Fit the strip's scale and size to a data set's rail width and boxes."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec import structs

from railzoo.core.boxes import areas, transposed
from railzoo.core.card import StripPlan
from railzoo.core.detections import Array
from railzoo.core.errors import NotInspectable
from railzoo.core.parallel import on_all_cores
from railzoo.core.samples import Sample
from railzoo.io.images import ImageReader
from railzoo.rail.geometry import Rail, Straightening, across_and_along, lies_sideways
from railzoo.rail.localisation import find_rails
from railzoo.rail.strips import head_zoom, on_head, search_shrink

SMALL_BOX_PX = 13  # what the tenth percentile of box sizes should measure in the network
RAIL_STRIP_WIDTHS = (64, 320)  # network pixels
PICTURE_WIDTHS = (64, 640)
MAX_TILE_LENGTH = 640
HEAD_MARGIN = 1.5  # a strip is at least this many heads wide: joints are wider than the head
MIN_FOUND_SHARE = 0.8
MIN_ON_HEAD = 0.9  # of a class's boxes
MAX_PICTURES = 1000
STRAY = 1.5  # a box that needs this many times the width of nearly all in each class


def fit_plan(
    samples: Sequence[Sample], use_rail: bool = True, scale: float | None = None
) -> StripPlan:
    """A plan whose strip holds the labelled boxes. If few frames show a rail, it is the frame."""
    samples = _telling(samples)
    rails = list(on_all_cores(_rails_of, samples)) if use_rail else []
    pairs = [(sample, own) for sample, own in zip(samples, rails, strict=False) if own]
    whole = len(pairs) < MIN_FOUND_SHARE * len(samples)
    if whole:
        pairs = [(s, [Rail(0.0, 1.0, use_rail and lies_sideways(s.size))]) for s in samples]

    extents = np.array([across_and_along(sample.size, own[0]) for sample, own in pairs])
    frame_width = Counter(extents[:, 0].tolist()).most_common(1)[0][0]
    rail_widths = np.array([own[0].width for _, own in pairs]) * extents[:, 0]
    rail_width = float(np.median(rail_widths[extents[:, 0] == frame_width]))
    zooms, boxes = [], []
    for (sample, own), (across, _) in zip(pairs, extents.tolist(), strict=True):
        zooms.append(head_zoom(own[0], across, len(own), frame_width, rail_width))
        boxes.append(zooms[-1] * _from_nearest_head(sample, own))
    xyxy = np.concatenate(boxes)
    widths = list(2 * np.abs(xyxy[:, ::2]).max(1))
    sizes = list(np.sqrt(areas(xyxy)))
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
        head_only=not whole and _all_on_head(on_head(xyxy, 0, rail_width), labels),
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


def _rails_of(sample: Sample) -> list[Rail]:
    try:
        return find_rails(ImageReader(sample.image).grey(search_shrink(sample.size)), sample.size)
    except NotInspectable:
        return []


def _from_nearest_head(sample: Sample, rails: Sequence[Rail]) -> Array:
    """A sample's boxes, upright and straightened, with x counted from their own head's middle."""
    upright = transposed(sample.target.xyxy) if rails[0].sideways else sample.target.xyxy
    across, along = across_and_along(sample.size, rails[0])
    options = np.array(
        [
            Straightening(rail, across, along).boxes_from_frame(upright)
            - np.array([rail.centre * across, 0] * 2)
            for rail in rails
        ]
    )
    nearest = np.abs(options[..., 0] + options[..., 2]).argmin(0)
    return np.asarray(options[nearest, np.arange(len(upright))])


def _all_on_head(lie_on_it: Array, labels: Array) -> bool:
    """Whether nearly all boxes of every class do: someone may be training on fasteners."""
    return all(lie_on_it[labels == label].mean() >= MIN_ON_HEAD for label in np.unique(labels))


def _round_up(value: float, step: int) -> int:
    return max(64, int(np.ceil(value / step - 1e-6)) * step)
