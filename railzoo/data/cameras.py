"""Training crops as other cameras would show them, with drawn marks."""

from collections.abc import Sequence

import cv2
import numpy as np

from railzoo.core.boxes import clip, intersections
from railzoo.core.detections import Array, Detections
from railzoo.core.errors import InputError
from railzoo.core.masks import window_of
from railzoo.rail.simulate.marks import draw_mark
from railzoo.rail.simulate.noise import log_uniform, smooth_noise, white_noise
from railzoo.rail.simulate.surfaces import (
    draw_bed,
    draw_head_mask,
    draw_light,
    draw_profile,
    draw_wear,
)

DRAWN_HEADS = 0.75  # share of crops whose head is drawn; the others keep their real one
HEAD_ONLY = 0.6  # share that show nothing beside the head
MARK_COUNTS = (0, 0, 1, 1, 2, 2, 3, 6)
REAL_SPECK_PX = 9.0  # smaller specks go unlabelled on real heads
SWARMS = 0.08
LEAST_MARK_PX, LARGEST_PIT_PX, LARGEST_MARK_PX = 2.3, 7.0, 44.0
LEAST_DEPTH = 0.45  # in log brightness
# The share of its rail's light that a labelled mark must take away at its darkest, by the sum of
# that share over the sensor's pixels: a speck must be darker than a blot.
LEAST_DARKNESS = {0.5: 0.7, 2: 0.42, 10: 0.4}
LEAST_LIT = 0.12  # of the head's bright level: a dark mark cannot be seen on anything darker


class OtherCameras:
    """Turns a crop into one from a random camera: its own wear, light, bed and sharpness.

    Args:
        classes: Must hold `defect`. Plain blots are labelled `dirt` if that is among them.
        head_px: The head's usual width in a crop.
    """

    def __init__(self, classes: Sequence[str], head_px: float) -> None:
        if "defect" not in classes:
            raise InputError(
                f"Drawn marks are labelled `defect`, but the classes are {', '.join(classes)}. "
                "Set --data.augment.other_cameras 0."
            )
        self.defect = classes.index("defect")
        self.blot = classes.index("dirt") if "dirt" in classes else self.defect
        self.head_px = head_px

    def __call__(
        self, pixels: Array, target: Detections, rng: np.random.Generator
    ) -> tuple[Array, Detections]:
        """A crop of the same size, and its boxes."""
        shape = pixels.shape
        half = self.head_px * rng.uniform(0.42, 0.56)
        middle = shape[1] / 2 + rng.normal(0, 2)
        if rng.random() < DRAWN_HEADS:
            wear, speck_px = draw_wear(rng, shape)
            log_head, target = _drifted(wear + draw_profile(rng, shape[1]), rng), Detections.of()
        else:
            log_head, speck_px = _reworn(pixels, rng), REAL_SPECK_PX
        head = _exposed(log_head + draw_light(rng, shape), middle, half, rng)
        insets = rng.uniform(-0.1, 0.25, 2).clip(0) * half
        edges = _widened((middle - half + insets[0], middle + half - insets[1]), target)
        is_certain = target.labels != self.blot
        for place, largest_px in _places(len(head), edges, rng):
            target = self._add_mark(head, target, place, (speck_px, largest_px), rng)
        target = target.with_boxes(clip(target.xyxy, shape[::-1]))

        mask = draw_head_mask(rng, shape, edges)
        coarseness = max(1.0, rng.uniform(0, 2))
        if rng.random() < HEAD_ONLY:
            scene = _developed(head * mask + rng.uniform(0, 25) * (1 - mask), coarseness, rng)
            first, last = _widened((middle - half, middle + half), target)
            scene[:, : max(round(first), 0)] = scene[:, round(last) :] = 0
        else:
            level = cv2.mean(head)[0] * log_uniform(rng, 0.12, 1.1)
            bed = level * np.exp(draw_bed(rng, shape, edges))
            scene = _developed(bed + (head - bed) * mask, coarseness, rng)
        keep = np.array([_stands_out(scene, box, coarseness, rng) for box in target.xyxy], bool)
        keep[: len(is_certain)] |= is_certain
        return scene, target[keep]

    def _add_mark(
        self,
        head: Array,
        target: Detections,
        place: tuple[int, int],
        sizes_px: tuple[float, float],
        rng: np.random.Generator,
    ) -> Detections:
        """Draw a mark on `head`, in place, that is larger and deeper than the wear around it."""
        row, column = np.clip(place, 0, np.array(head.shape) - 1).tolist()
        level, spread = cv2.meanStdDev(head[max(row - 40, 0) : row + 40, column])
        if level.item() < LEAST_LIT * head[row].max() or sizes_px[0] > sizes_px[1]:
            return target
        roughness = spread.item() / max(level.item(), 1)
        least_px = max(LEAST_MARK_PX, sizes_px[0], min(35 * roughness, 12))
        mark = draw_mark(rng, (least_px, sizes_px[1]), min(LEAST_DEPTH + 2.5 * roughness, 1.4))
        rows, columns = mark.log_gain.shape
        top, left = row - rows // 2, column - columns // 2
        box = mark.box + np.array([left, top, left, top])
        if intersections(box[None], target.xyxy).any():
            return target
        under = head[max(top, 0) : top + rows, max(left, 0) : left + columns]
        log_gain = mark.log_gain[max(-top, 0) :, max(-left, 0) :]
        under *= np.exp(log_gain[: len(under), : under.shape[1]])
        label = self.blot if mark.is_plain else self.defect
        return Detections.join([target, Detections.of(box, [label])])


def _places(
    length: int, edges: tuple[float, float], rng: np.random.Generator
) -> list[tuple[tuple[int, int], float]]:
    """The row and column of each mark to draw, and its largest size. Pits may come in a swarm."""
    count, largest_px = rng.choice(MARK_COUNTS), LARGEST_MARK_PX
    rows = rng.uniform(0, length, count)
    if rng.random() < SWARMS:
        count, largest_px = rng.integers(6, 16), LARGEST_PIT_PX
        rows = rng.normal(length * rng.uniform(0.2, 0.8), rng.uniform(8, 30), count)
    columns = rng.uniform(edges[0] + 2, edges[1] - 2, count)
    return [((int(row), int(x)), largest_px) for row, x in zip(rows, columns, strict=True)]


def _stands_out(scene: Array, box: Array, coarseness: float, rng: np.random.Generator) -> bool:
    """Whether a mark is dark and large enough to be labelled.

    The limits vary from mark to mark, so that the network's score grows with the evidence.
    """
    rows, columns = window_of(box)
    usual = np.sort(scene[::8, columns], axis=0)[len(scene) // 14] + np.float32(3)
    darkness = 1 - (scene[rows, columns] + np.float32(3)) / usual
    mass = darkness[darkness > 0.2].sum() / coarseness**2
    least_peak = np.interp(mass, list(LEAST_DARKNESS), list(LEAST_DARKNESS.values()))
    return bool(darkness.max(initial=0) > least_peak + rng.normal(0, 0.04))


def _reworn(pixels: Array, rng: np.random.Generator) -> Array:
    """A real head's log brightness, with its own marks and texture under other bands of wear."""
    log_pixels = np.log(pixels + np.float32(3))
    profile = log_pixels.mean(0)
    texture = (log_pixels - profile) * log_uniform(rng, 0.8, 2.2)
    bands = rng.uniform(0.2, 1) * profile + rng.random() * draw_profile(rng, len(profile))
    return np.asarray(texture + bands)


def _drifted(log_head: Array, rng: np.random.Generator) -> Array:
    """With its bands running a little askew, as on a rail that is not quite straightened."""
    slant = rng.laplace(0, 0.008)
    shear = np.array([[1, slant, -slant * len(log_head) / 2], [0, 1, 0]])
    return cv2.warpAffine(log_head, shear, log_head.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


def _exposed(log_head: Array, middle: float, half: float, rng: np.random.Generator) -> Array:
    """Grey levels, from dim to so bright that the running band clips."""
    brightest = log_head[::16, max(int(middle - half), 0) : int(middle + half)].mean(0).max()
    level = rng.uniform(70, 330)
    return np.asarray(np.minimum(np.exp(log_head - brightest) * level, 255), np.float32)


def _widened(edges: tuple[float, float], target: Detections) -> tuple[float, float]:
    """`edges`, moved out so that the middle of every box stays on the head."""
    columns = target.centres[:, 0]
    return float((columns - 6).min(initial=edges[0])), float((columns + 6).max(initial=edges[1]))


def _developed(scene: Array, coarseness: float, rng: np.random.Generator) -> Array:
    """As 8-bit pixels from a noisy sensor, each of whose pixels covers `coarseness` of ours."""
    shape = scene.shape
    if coarseness > 1:
        small = cv2.resize(
            cv2.GaussianBlur(scene, (3, 3), 0.6), None, fx=1 / coarseness, fy=1 / coarseness
        )
        small = small + log_uniform(rng, 0.5, 5) * white_noise(rng, small.shape)
        scene = cv2.resize(small, shape[::-1])
    else:
        scene = scene + log_uniform(rng, 0.4, 4) * smooth_noise(rng, shape, (1.2, 1.2))
    if rng.random() < 0.08:  # a border line, as cropping and turning a photo leave
        scene[:: rng.choice([-1, 1])][: rng.integers(1, 4)] *= rng.uniform(0, 0.5)
    if rng.random() < 0.06:
        scene += rng.uniform(5, 25) * smooth_noise(rng, shape, (log_uniform(rng, 1, 2),) * 2)
    return np.asarray(cv2.convertScaleAbs(np.maximum(scene, 0)))
