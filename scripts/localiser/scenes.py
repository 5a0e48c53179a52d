"""Thumbnails of track with the head's mask, for training the rail localiser.

A scene is painted with its rails upright and straight, and then slanted, bent and tapered. Grey
levels run from 0 to 1 until the camera is applied.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from railzoo.core.detections import Array
from railzoo.rail.tracing import COLUMNS, ROWS, THUMBNAIL_ROWS

MARGIN = 72  # columns painted beyond each side, which a slant brings into view
SHAPE = THUMBNAIL_ROWS, COLUMNS + 2 * MARGIN
X = np.arange(SHAPE[1], dtype=np.float32) + 0.5


@dataclass(frozen=True)
class Textures:
    """Grey thumbnails that scenes are made from."""

    ballast: list[Array]
    frames: list[tuple[Array, float, float]]  # real frames, with the head's edges in columns
    others: list[Array]  # real images without a rail


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def cloud(rng: Generator, rows: int, columns: int, shape: tuple[int, int] = SHAPE) -> Array:
    """Smooth noise of unit size, with that many cells."""
    cells = rng.standard_normal((rows, columns), np.float32)
    return cv2.resize(cells, shape[::-1], interpolation=cv2.INTER_CUBIC)


def ballast(rng: Generator) -> Array:
    """Stones that cast shadows on each other, with a mean of 1."""
    size, side = log_uniform(rng, 2.5, 14), 768
    stones = np.full((side, side), rng.uniform(0.1, 0.6), np.float32)
    spread, shadow = rng.uniform(0.15, 0.6), rng.normal(0, 0.25, 2) * size
    for x, y in rng.uniform(0, side, (int(rng.uniform(0.3, 0.9) * (side / size) ** 2), 2)):
        corners = rng.normal((x, y), 0.7 * size, (5, 2))
        outline = cv2.convexHull(corners.astype(np.int32))
        cv2.fillConvexPoly(stones, outline + shadow.astype(np.int32), 0.15)
        cv2.fillConvexPoly(stones, outline, float(np.exp(rng.normal(0, spread))))
    stones = cv2.resize(stones, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return stones / stones.mean()


def band(start: float | Array, stop: float | Array, softness: float = 1) -> Array:
    """1 between two columns and 0 beyond them."""
    return np.clip(np.minimum(X - start, stop - X) / softness + 0.5, 0, 1).astype(np.float32)


def _bed(rng: Generator, textures: Textures, rails: list[float], head: float) -> Array:
    stones = textures.ballast[rng.integers(len(textures.ballast))]
    top, left = rng.integers(0, np.subtract(stones.shape, SHAPE))
    stones = stones[top : top + SHAPE[0], left : left + SHAPE[1]]
    rough = 1 if rng.random() < 0.7 else rng.uniform(0, 0.3)  # a slab is smooth
    bed = 1 + rough * (stones - 1) + 0.08 * cloud(rng, 10, 20)
    if rng.random() < 0.15:
        return bed
    pitch = np.clip(head * log_uniform(rng, 2.5, 10), 14, 170)
    level, share = log_uniform(rng, 0.4, 2.5), rng.uniform(0.3, 0.6)
    plate, plate_level = head * rng.uniform(1.4, 3), log_uniform(rng, 0.35, 1.8)
    grain = 1 + rng.uniform(0.02, 0.2) * cloud(rng, 64, int(rng.integers(6, 80)))
    ends = band(*np.sort(rng.uniform(0, SHAPE[1], 2))) if rng.random() < 0.25 else np.float32(1)
    for y in np.arange(-rng.uniform(0, pitch), SHAPE[0], pitch):
        rows = slice(max(0, int(y)), max(0, int(y + share * pitch)))
        bed[rows] += ends * (level * rng.uniform(0.8, 1.2) * grain[rows] - bed[rows])
        rows = slice(max(0, int(y + 0.1 * share * pitch)), max(0, int(y + 0.9 * share * pitch)))
        for centre in rails:
            bed[rows] += band(centre - plate, centre + plate) * (plate_level - bed[rows]) * 0.9
    return bed


def _fasteners(rng: Generator, image: Array, centre: float, head: float) -> None:
    level = float(image[::8, int(np.clip(centre - head, 0, SHAPE[1] - 1))].mean())
    for _ in range(rng.integers(0, 16)):
        x = centre + rng.choice([-1, 1]) * head * rng.uniform(0.75, 2.2)
        axes = np.maximum(head * rng.uniform(0.08, 0.5, 2), 1).astype(int).tolist()
        place, grey = (int(x), int(rng.integers(SHAPE[0]))), level * log_uniform(rng, 0.1, 2.2)
        cv2.ellipse(image, place, axes, rng.uniform(0, 180), 0, 360, grey, rng.choice([-1, 1, 2]))


def _streak(rng: Generator, image: Array) -> None:
    """A band that is no rail: a cable duct, a slab's edge, or the lamp's glint on a wet bed."""
    start, width = MARGIN + rng.uniform(-10, COLUMNS), log_uniform(rng, 2, 50)
    cover = band(start, start + width, log_uniform(rng, 1, 12))
    if rng.random() < 0.3:
        image += cover * cloud(rng, int(rng.integers(4, 14)), 40).clip(0.4, 1.6) - 0.4 * cover
    else:
        smooth = cv2.blur(image, (9, 41)) if rng.random() < 0.5 else image
        image += cover * (smooth * log_uniform(rng, 0.6, 1.6) - image)


def _head(rng: Generator, textures: Textures, centre: float, width: float) -> Array:
    """The head's surface, with 1 on its running band."""
    across = (X - centre) / width + 0.5
    if rng.random() < 0.2:
        frame, start, stop = textures.frames[rng.integers(len(textures.frames))]
        columns = np.clip(start + across * (stop - start), 0, COLUMNS - 1).astype(int)
        surface = frame.take(columns, 1).astype(np.float32) + 1
        return surface / np.percentile(frame[::4, int(start) : int(stop)] + 1.0, 85)
    stripes = np.interp(across, np.linspace(0, 1, 9), 1 + rng.normal(0, rng.uniform(0, 0.15), 9))
    surface = np.tile(stripes.astype(np.float32), (SHAPE[0], 1))
    for inward in (across, 1 - across):  # a rounded or rusty shoulder, which comes and goes
        reach = rng.uniform(0.03, 0.45) * (1 + 0.3 * cloud(rng, 4, 1, (SHAPE[0], 1))).clip(0.2)
        ramp = np.clip((reach - inward) / (reach * rng.uniform(0.3, 1)), 0, 1)
        surface *= 1 - rng.uniform(0, 0.65) * ramp
    return surface * (1 + rng.uniform(0, 0.1) * cloud(rng, int(rng.integers(3, 50)), 60))


def _rail(rng: Generator, textures: Textures, image: Array, centre: float, head: float) -> None:
    """Paint a foot, fasteners and a head whose running band is at the level 1."""
    bed, start, stop = image.copy(), centre - head / 2, centre + head / 2
    level = float(bed[::4, ::4].mean())
    if rng.random() < 0.85:
        wide, offset = rng.uniform(0.8, 1.3) * head, rng.normal(0, 0.25) * head
        foot = min(level * log_uniform(rng, 0.35, 1.7), max(0.8, 0.9 * level))
        texture = 1 + rng.uniform(0.02, 0.15) * cloud(rng, 24, 90)
        image += band(centre + offset - wide, centre + offset + wide) * (foot * texture - image)
        for edge in (start, stop):  # the web lies in the head's shadow
            if rng.random() < 0.5:
                reach = head * rng.uniform(0.05, 0.45)
                image *= 1 - rng.uniform(0.2, 0.8) * band(edge - reach, edge + reach, 1.5)
    if level > 0.1:
        _fasteners(rng, image, centre, head)
    if rng.random() < 0.3:  # a low sun
        side, reach = rng.choice([-1, 1]), head * log_uniform(rng, 0.5, 12)
        image *= 1 - rng.uniform(0.4, 0.8) * band(*sorted((centre, centre + side * reach)), 2)
    surface = _head(rng, textures, centre, head)
    for _ in range(rng.integers(0, 4)):
        place = int(rng.uniform(start, stop)), int(rng.integers(SHAPE[0]))
        axes = int(head * rng.uniform(0.03, 0.3)) + 1, int(log_uniform(rng, 1, 25))
        cv2.ellipse(surface, place, axes, 0, 0, 360, rng.uniform(0.1, 0.8), -1)
    cover = np.tile(band(start, stop, rng.uniform(1, 1 + head / 12)), (SHAPE[0], 1))
    if rng.random() < 0.25:  # a joint, a break or a missing piece
        top = rng.integers(SHAPE[0])
        cover[top : top + int(log_uniform(rng, 1, 64))] = 0
    image += cover * (surface - image)


def _track(rng: Generator, textures: Textures, count: int) -> tuple[Array, Array]:
    """A straight scene with `count` rails, and the heads' share of each column."""
    head = log_uniform(rng, 3.2, 32 if count > 1 else 70)
    rails = [MARGIN + COLUMNS * rng.beta(2.2, 2.2)][:count]
    if count > 1:
        apart = rng.uniform(min(1.6 * head + 8, 100), COLUMNS - head - 4)
        first = MARGIN + rng.uniform(head / 2, COLUMNS - apart - head / 2)
        rails = [first, first + apart]
    # Mostly a bright head, but also an unlit bed, or a rusty head on a bright one.
    low, high = [(0.15, 0.9), (0.01, 0.15), (1.6, 4)][rng.choice(3, p=[0.76, 0.13, 0.11])]
    image = (log_uniform(rng, low, high) * _bed(rng, textures, rails, head)).astype(np.float32)
    for _ in range(rng.choice(4, p=[0.5, 0.2, 0.15, 0.15])):
        _streak(rng, image)
    mask = np.zeros(SHAPE[1], np.float32)
    for centre in rails:
        width = head * rng.uniform(0.88, 1.12)
        _rail(rng, textures, image, centre, width)
        mask = np.maximum(mask, band(centre - width / 2, centre + width / 2))
    return image, np.tile(mask, (SHAPE[0], 1))


def _real(rng: Generator, textures: Textures, count: int) -> tuple[Array, Array]:
    """A real frame with its rail moved, doubled or cut out."""
    image, mask = np.zeros(SHAPE, np.float32), np.zeros(SHAPE[1], np.float32)
    if not count:
        frame, start, stop = textures.frames[rng.integers(len(textures.frames))]
        reach = rng.integers(2, 16)
        bed = np.delete(frame, np.s_[int(start) - reach : int(stop) + reach], 1)
        bed = cv2.resize(bed / np.float32(255), (COLUMNS, SHAPE[0]))
        return cv2.copyMakeBorder(bed, 0, 0, MARGIN, MARGIN, cv2.BORDER_REFLECT), image
    places = [rng.uniform(0.2, 0.8)] if count == 1 else rng.uniform((0.12, 0.66), (0.34, 0.88))
    for place in places:
        frame, start, stop = textures.frames[rng.integers(len(textures.frames))]
        zoom, centre = rng.uniform(0.4, 1.6 if count < 2 else 1.1), MARGIN + place * COLUMNS
        columns = ((X - centre) / zoom + (start + stop) / 2).astype(int)
        beside = (columns < 0) | (columns >= COLUMNS)
        columns = np.where(beside, np.abs(columns % 80 - 40), columns)
        image = np.maximum(image, frame[:, columns] / max(frame[::4].max(), 30.0))
        half = zoom * (stop - start) / 2
        mask = np.maximum(mask, band(centre - half, centre + half))
    image = 1 - rng.uniform(0.5, 0.9) * image if rng.random() < 0.08 else image
    return image.astype(np.float32), np.tile(mask, (SHAPE[0], 1))


def _no_track(rng: Generator, textures: Textures) -> Array:
    """A real image of something else, or noise with walls and panels."""
    if rng.random() < 0.5:
        other = textures.others[rng.integers(len(textures.others))]
        other = other.T if rng.random() < 0.6 else other
        top, left = rng.integers(0, 40, 2)
        return cv2.resize(other[top:, left:].astype(np.float32) / 255, SHAPE[::-1])
    image = 0.5 + rng.uniform(0, 0.2) * cloud(rng, *(int(log_uniform(rng, 2, 128)),) * 2)
    image += rng.uniform(-0.4, 0.4) * band(-9, rng.uniform(0, SHAPE[1]), log_uniform(rng, 1, 40))
    for _ in range(rng.integers(0, 12)):
        x, y, width, height = rng.integers((0, -20, 2, 2), (SHAPE[1], SHAPE[0], 120, 50)).tolist()
        cv2.rectangle(image, (x, y), (x + width, y + height), rng.random(), -1)
    return image


def _viewed(rng: Generator, image: Array, mask: Array) -> tuple[Array, Array]:
    along = np.linspace(-0.5, 0.5, SHAPE[0], dtype=np.float32)[:, None]
    slant, bend, taper = rng.normal(0, (32, 16, 0.35)) * (rng.random(3) < (0.65, 0.4, 0.3))
    across = np.arange(COLUMNS, dtype=np.float32) - (COLUMNS - 1) / 2
    x = (across - slant * along - bend * along**2) / (1 + np.clip(taper, -1, 1) * along)
    y = (along + 0.5) * (SHAPE[0] - 1) + rng.uniform(0, 1) * slant / 200 * across
    maps = (x + (SHAPE[1] - 1) / 2).astype(np.float32), y.astype(np.float32)
    image = cv2.remap(image, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return image, cv2.remap(mask, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _photographed(rng: Generator, image: Array) -> Array:
    image = image * np.exp(rng.uniform(0, 0.3) * cloud(rng, 3, 3, image.shape))
    if rng.random() < 0.25:  # a lamp that lights the middle
        offsets = np.linspace(-1, 1, COLUMNS, dtype=np.float32) + rng.normal(0, 0.2)
        image *= np.exp(-rng.uniform(0, 2) * offsets**2)
    if rng.random() < 0.12:  # a shadow, glare or padding over some rows
        top = rng.integers(-20, len(image))
        rows = slice(max(top, 0), max(top + rng.integers(4, 56), 0))
        image[rows] = image[rows] * rng.choice([0, 0.4]) + rng.choice([0, 0, 0.4, 2])
    if rng.random() < 0.08:  # a border around the picture
        image[:, : rng.integers(1, 8)] = image[:, -rng.integers(1, 8) :] = rng.choice([0, 3])
    white = np.percentile(image[::4, ::2], 99.5) * log_uniform(rng, 0.6, 2.2) + 1e-3
    image = cv2.pow(np.clip(image / white, 0, 1).astype(np.float32), log_uniform(rng, 0.6, 1.5))
    image = cv2.GaussianBlur(image, (3, 3), rng.uniform(0.2, 0.8))
    image += log_uniform(rng, 0.001, 0.03) * rng.standard_normal(image.shape, np.float32)
    return (255 * image).clip(0, 255).astype(np.uint8)


def scene(rng: Generator, textures: Textures) -> tuple[Array, Array]:
    """A uint8 thumbnail, and the share (ROWS, COLUMNS) of each cell that upright heads cover."""
    kind = rng.choice(["track", "real", "sideways", "other"], p=[0.62, 0.15, 0.12, 0.11])
    count = int(rng.choice(3, p=[0.14, 0.64, 0.22]))
    if kind == "other":
        image, mask = _no_track(rng, textures), np.zeros(SHAPE, np.float32)
    else:
        image, mask = (_real if kind == "real" else _track)(rng, textures, count)
    image, mask = _viewed(rng, image, mask)
    if kind == "sideways":  # its sleepers are upright bands
        image, mask = cv2.resize(image.T, image.shape[::-1]), np.zeros_like(mask)
    step = len(mask) // ROWS
    return _photographed(rng, image), (mask[step // 2 - 1 :: step] + mask[step // 2 :: step]) / 2
