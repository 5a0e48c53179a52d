"""A site's types of bogie: the mean picture of each, its parts, and where each bogie departs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from railzoo.bogie.site.axles import CELL_PX, PATCH_PX, Reading, Teacher, find_bogies
from railzoo.bogie.site.matching import Match, Matcher
from railzoo.bogie.site.oddness import odd_places
from railzoo.bogie.site.outlining import outline
from railzoo.bogie.site.registering import Placement, cut, edges, place_either_way, to_target
from railzoo.bogie.site.viewpoint import WHEEL_PX
from railzoo.core.card import Layout
from railzoo.core.detections import Array
from railzoo.core.samples import class_ids

CLOSER, NEAR_PX = 1.5, 9


@dataclass(frozen=True)
class Template:
    """A bogie's picture, whole patches wide and high, with its parts."""

    image: Array
    owners: Array  # for each pixel the number of its part from 1, or 0
    names: list[str]

    @cached_property
    def edges(self) -> Array:
        return _edges_near(self.image, self.owners > 0)

    @property
    def wheels(self) -> int:
        return sum(name.casefold() == "wheel" for name in self.names)

    @property
    def axles(self) -> int:
        return self.wheels or 2

    def layout(self, name: str, classes: Sequence[str]) -> Layout:
        """Where it has its parts, as a model's card gives that."""
        masks = [(self.owners == n).astype(np.uint8) for n in range(1, 1 + len(self.names))]
        boxes = np.array([cv2.boundingRect(mask) for mask in masks], float)
        widest = boxes[boxes[:, 2].argmax()].copy()
        corners = boxes[:, :2] - widest[:2]
        unit = (np.hstack([corners, corners + boxes[:, 2:]]) / widest[2]).round(4).tolist()
        labels = class_ids(self.names, classes).tolist()
        return Layout(name, labels, [tuple(box) for box in unit], [False] * len(labels))


@dataclass(frozen=True)
class Lesson:
    """A bogie that a person outlined, in a picture that is as high as a view."""

    template: Template
    features: Array  # the teacher's, of that picture
    window: Match  # of the template in it


@dataclass(frozen=True)
class Member:
    """One bogie on the panorama."""

    at: Placement
    score: float  # of its match with its type
    odd: Array  # in the template's pixels: where it looks like no other bogie of its type


@dataclass(frozen=True)
class BogieType:
    template: Template
    members: list[Member]
    taught: bool = False


def find_types(
    panorama: Array, reading: Reading, teacher: Teacher, lessons: Sequence[Lesson]
) -> list[BogieType]:
    """Those of the `lessons`, and then the teacher's own for the bogies that they leave."""
    matcher, target = Matcher(reading.features), edges(panorama)
    taught = [matcher.grown(each.window.of(matcher.distinctive(each.features))) for each in lessons]
    kinds = matcher.kinds(find_bogies(reading, WHEEL_PX), taught)
    matches = matcher.assign([*taught, *(kind.features for kind in kinds)])
    templates = [lesson.template for lesson in lessons]
    own = [(k, found) for k, found in zip(kinds, matches[len(lessons) :], strict=True) if found]
    for kind, found in own:
        image, chances = _mean_bogie(panorama, target, reading, found)
        chances = (chances + _looked_at_closely(image, teacher)) / 2
        templates.append(Template(image, *outline(image, chances, kind.axles)))
    matches[len(lessons) :] = [found for _, found in own]
    return [
        BogieType(template, _members(template, panorama, target, found), n < len(lessons))
        for n, (template, found) in enumerate(zip(templates, matches, strict=True))
    ]


def _placed(reference: Array, target: Array, match: Match) -> Placement:
    return place_either_way(reference, target, match.column * PATCH_PX, match.row * PATCH_PX)


def _pulled(array: Array, places: Array, side_px: int = 1) -> Array:
    """The values at `places` (rows, columns, 2) in pixels, of an array with cells of that side."""
    left = int(places[..., 0].min()) // side_px  # OpenCV remaps nothing as long as a panorama
    near = cut(array, left, 0, int(np.ptp(places[..., 0])) // side_px + 3, len(array))
    cells = (places + 0.5) / side_px - 0.5 - np.array([left, 0], np.float32)
    return cv2.remap(near, cells, None, cv2.INTER_LINEAR)


def _mean_bogie(
    panorama: Array, target: Array, reading: Reading, matches: Sequence[Match]
) -> tuple[Array, Array]:
    """The median picture and chances. A fault or a mistake on one bogie is in neither."""
    best = max(matches, key=lambda match: (_is_whole(match, reading.features), match.score))
    image = _pulled(panorama, _pixels_of(best))
    whole = [match for match in matches if _is_whole(match, reading.features)] or matches
    chances = _pulled(reading.chances, _pixels_of(best), CELL_PX)
    for _ in range(2):
        reference = _edges_near(image, chances[..., 0] < 0.7)
        places = [to_target(reference, target, _placed(reference, target, m)) for m in whole]
        image = np.median([_pulled(panorama, each) for each in places], 0).astype(np.uint8)
        chances = np.median([_pulled(reading.chances, each, CELL_PX) for each in places], 0)
    return image, chances


def _pixels_of(match: Match) -> Array:
    """The place (x, y) of each pixel of its window."""
    rows, columns = np.indices((PATCH_PX * match.height, PATCH_PX * match.width), np.float32)
    return np.dstack([columns + PATCH_PX * match.column, rows + PATCH_PX * match.row])


def _edges_near(image: Array, parts: Array) -> Array:
    """Those elsewhere count little: ballast stands still, and must not place a bogie."""
    near = cv2.dilate(parts.astype(np.float32), np.ones((NEAR_PX, NEAR_PX), np.uint8))
    return np.asarray(edges(image) * cv2.blur(near, (NEAR_PX, NEAR_PX)).clip(0.1))


def _looked_at_closely(image: Array, teacher: Teacher) -> Array:
    """The teacher's chances for each pixel of a mean bogie, which is clearer than any one."""
    darkest, lightest = np.percentile(image, (1, 99))
    vivid = np.interp(image, (darkest, lightest + 1), (10, 240)).astype(np.uint8)
    size = [round(CLOSER * side / PATCH_PX) * PATCH_PX for side in image.shape[1::-1]]
    large = cv2.resize(vivid, size, interpolation=cv2.INTER_CUBIC)
    both_ways = teacher(large).chances + teacher(cv2.flip(large, 1)).chances[:, ::-1]
    return cv2.resize(both_ways / 2, image.shape[1::-1])


def _is_whole(match: Match, features: Array) -> bool:
    return match.column >= -2 and match.column + match.width <= features.shape[1] + 2


def _members(
    template: Template, panorama: Array, target: Array, matches: Sequence[Match]
) -> list[Member]:
    placements = [_placed(template.edges, target, match) for match in matches]
    images = [_pulled(panorama, to_target(template.edges, target, at)) for at in placements]
    odd = odd_places(images, template.owners)
    return [Member(at, m.score, own) for at, m, own in zip(placements, matches, odd, strict=True)]
