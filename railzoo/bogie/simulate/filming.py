"""A camera beside the track. Each piece is a sprite at its own depth, so parallax is true."""

from dataclasses import dataclass

import cv2
import numpy as np

from railzoo.bogie.simulate.shapes import Piece
from railzoo.bogie.simulate.trains import Train
from railzoo.core.detections import Array
from railzoo.core.masks import Window

MARGIN = 1.2  # the canvas is this much larger than the picture, for the lens to draw from
GRAIN_PX = 256
SHADOW_M = 0.018


@dataclass(frozen=True)
class _Sprite:
    pixels: Array
    mask: Array
    shadow: Array  # 255 where it casts none on what is behind it
    corner: Array  # on the canvas, when the front of the train is before the camera
    px_per_m: float


class Film:
    """One train in one look: paint, dirt, light, place and lens all come from `rng`.

    Args:
        view_m: How much track the picture's width holds.
        rightwards: The train's direction in the picture.
        blur_m: How far it moves while the shutter is open.
    """

    def __init__(
        self,
        train: Train,
        rng: np.random.Generator,
        size: tuple[int, int],
        view_m: float,
        rightwards: bool,
        blur_m: float,
    ) -> None:
        self.pieces = sorted(train.pieces, key=lambda piece: piece.depth)
        self.size, self.sign, self.seed = size, 1 if rightwards else -1, int(rng.integers(1 << 31))
        self.canvas = round(size[0] * MARGIN), round(size[1] * MARGIN)
        self.distance_m, self.eye_m = view_m * rng.uniform(0.9, 1.6), rng.uniform(0.45, 0.9)
        self.focal_px = size[0] / view_m * self.distance_m
        self.horizon = self.canvas[1] / 2 + size[1] * rng.uniform(-0.08, 0.14)
        self.reach_m = 1.6 * view_m * MARGIN / 2
        self.spans = np.array([piece.bounds[:, 0] for piece in self.pieces])
        self.blur_px = 1 + 2 * round(blur_m * self.px_per_m(0.2) / 2)
        self.softness = rng.uniform(0.35, 0.9) * size[0] / 768
        self.paints = {"bogie": _colour(rng, 45, 150, 0.12), "body": _colour(rng, 50, 190, 0.4)}
        self.paints["shadow"] = self.paints["bogie"] * rng.uniform(0.15, 0.6)
        self.sun, self.dirt = rng.uniform([-1, 0.3], [1, 1]), rng.uniform(0.06, 0.25)
        self.gloom = float(rng.uniform(0.45, 0.95))
        self.recess = np.exp(rng.uniform(-1.3, 0.3) * (rng.random() < 0.5))  # light on the wheels
        self.grain = np.stack([_clouds(rng, (GRAIN_PX, GRAIN_PX)) for _ in range(3)], 2)
        self.grain = self.grain[..., :1] + 0.2 * self.grain
        self.scenery, self.post = self._scenery(rng), self._post(rng)
        self.lens, self.light = self._lens(rng), self._light(rng)
        self.haze = (*_colour(rng, 1, 60 if rng.random() < 0.3 else 12, 0.3).tolist(), 0)
        noise = rng.standard_normal((size[1] + 64, size[0] + 64, 1), np.float32)
        self.noise = (noise * rng.uniform(1, 4)).astype(np.int8).repeat(3, 2)
        self._sprites: dict[int, _Sprite] = {}

    def px_per_m(self, depth: float) -> float:
        return float(self.focal_px / (self.distance_m - depth))

    def frame(self, x_m: float, index: int, sway: Array) -> Array:
        """RGB, when the camera faces `x_m` of the train and has swayed by (x, y) pixels."""
        canvas = self.scenery.copy()
        for _, sprite, corner in self._placed(x_m):
            if overlap := _overlap(canvas, sprite.mask, corner):
                behind, shown = overlap
                cv2.multiply(behind, sprite.shadow[shown], behind, 1 / 255)
                cv2.copyTo(sprite.pixels[shown], sprite.mask[shown], behind)
        if self.blur_px > 1:
            canvas = cv2.blur(canvas, (self.blur_px, 1))
        canvas[:, self.post] = self.scenery[:, self.post] // 3
        image = self._through_lens(canvas, sway, cv2.INTER_LINEAR)
        image = cv2.GaussianBlur(image, (0, 0), self.softness)
        image = cv2.add(cv2.multiply(image, self.light, scale=1 / 128), self.haze)
        row, column = np.random.default_rng([self.seed, index]).integers(64, size=2)
        noise = self.noise[row : row + self.size[1], column : column + self.size[0]]
        return cv2.add(image, noise, dtype=cv2.CV_8U)

    def labels(self, x_m: float, sway: Array) -> tuple[Array, dict[int, float]]:
        """For each pixel 1 + its index in `pieces`, or 0; and each part's unhidden area."""
        canvas, areas = np.zeros(self.canvas[::-1], np.uint16), {}
        for index, sprite, corner in self._placed(x_m):
            named = self.pieces[index].name is not None
            if overlap := _overlap(canvas, sprite.mask, corner):
                overlap[0][sprite.mask[overlap[1]] > 0] = named * (index + 1)
            areas[index] = float(np.count_nonzero(sprite.mask))
        canvas[:, self.post] = len(self.pieces) + 1
        return self._through_lens(canvas, sway, cv2.INTER_NEAREST), areas

    def _placed(self, x_m: float) -> list[tuple[int, _Sprite, Array]]:
        near = (self.spans[:, 0] < x_m + self.reach_m) & (self.spans[:, 1] > x_m - self.reach_m)
        self._sprites = {
            n: self._sprites.get(n) or self._draw(n) for n in np.flatnonzero(near).tolist()
        }
        return [
            (n, s, s.corner + np.array([round(self.sign * x_m * s.px_per_m), 0]))
            for n, s in self._sprites.items()
        ]

    def _project(self, points: Array, depth: float) -> Array:
        scale = self.px_per_m(depth) * np.array([-self.sign, -1])
        return np.asarray((points - (0, self.eye_m)) * scale + (self.canvas[0] / 2, self.horizon))

    def _draw(self, index: int) -> _Sprite:
        piece: Piece = self.pieces[index]
        rng, scale = np.random.default_rng([self.seed, index]), self.px_per_m(piece.depth)
        ends = self._project(piece.bounds, piece.depth)
        ends[:, 1] = ends[:, 1].clip(-8, None)
        room = 2 + round(3 * SHADOW_M * scale)
        corner = np.floor(ends.min(0)).astype(int) - room
        width, height = np.ceil(ends.max(0)).astype(int) + room - corner

        def fill(image: Array, polygon: Array, value: float) -> None:
            points = (self._project(polygon, piece.depth) - corner) * 16
            cv2.fillPoly(image, [points.astype(np.int32)], value, shift=4)

        mask, relief = np.zeros((height, width), np.uint8), np.zeros((height, width), np.float32)
        for polygon, value in [*((p, 1) for p in piece.solids), *((p, 0) for p in piece.holes)]:
            fill(mask, polygon, value)
        for polygon, rise in piece.relief:
            fill(relief, polygon, rise)
        bevel = max(1.0, 0.009 * scale)
        surface = cv2.GaussianBlur(mask * (1 + 0.6 * relief), (0, 0), bevel)
        slope = sum(self.sun[n] * cv2.Sobel(surface, -1, 1 - n, n) for n in (0, 1))
        shade = (0.45 + 0.55 * surface) * (1 + 0.6 * relief) * (1 + 0.2 * bevel * slope)
        # Dirt and tint are drawn for each piece whatever it is, so they tell nothing of it.
        stretch = scale / 150
        grain = cv2.warpAffine(
            self.grain,
            np.array([[stretch, 0, rng.uniform(0, 999)], [0, stretch, rng.uniform(0, 999)]]),
            (width, height),
            borderMode=cv2.BORDER_REFLECT,
        )
        paint = self.paints.get(piece.paint, _colour(rng, 30, 220, 0.5))
        paint = paint * np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.03, 3))
        paint *= self.recess if abs(piece.depth) < 0.1 else 1
        shade /= max(float(shade[mask > 0].mean()), 0.1) if mask.any() else 1
        pixels = shade[..., None] * (1 + np.float32(self.dirt) * grain) * paint.astype(np.float32)
        cast = np.roll(mask * np.float32(255), np.rint(self.sun * room / 4).astype(int), (1, 0))
        shadow = 255 - self.gloom * cv2.blur(cast, (room, room))[..., None].repeat(3, 2)
        return _Sprite(
            pixels.clip(0, 255).astype(np.uint8), mask, shadow.astype(np.uint8), corner, scale
        )

    def _scenery(self, rng: np.random.Generator) -> Array:
        width, height = self.canvas
        scene = np.exp(0.35 * _clouds(rng, self.canvas))[..., None] * _colour(rng, 15, 170, 0.3)
        scene = scene.astype(np.float32)
        for x, y, w, h in rng.uniform(0, [width, height, width / 4, height / 4], (14, 4)).astype(
            int
        ):
            scene[y : y + h, x : x + w] *= _colour(rng, 0.5, 1.4, 0.15)
        far, near = (round(self._project(np.zeros(2), depth)[1]) for depth in (-2.5, 0.0))
        stone_px = max(2, round(self.px_per_m(0) * rng.uniform(0.02, 0.05)))
        stones = rng.normal(0, 0.35, (height // stone_px, width // stone_px)).astype(np.float32)
        ground = np.exp(cv2.resize(stones, self.canvas, interpolation=cv2.INTER_CUBIC))
        scene[far:] = ground[far:, :, None] * _colour(rng, 35, 150, 0.1)
        scene[:near] *= np.linspace(1, rng.uniform(0.15, 1), near)[:, None, None]
        steel, head = _colour(rng, 40, 130, 0.2), round(0.05 * self.px_per_m(0))
        scene[near : near + 3 * head], scene[near : near + head] = 0.5 * steel, 1.4 * steel
        return np.asarray(scene.clip(0, 255), np.uint8)

    def _post(self, rng: np.random.Generator) -> slice:
        """Some sites have a post between camera and train."""
        left = round(self.canvas[0] * rng.uniform(0.15, 0.85))
        return slice(left, left + round(0.1 * self.px_per_m(1)) * (rng.random() < 0.15))

    def _lens(self, rng: np.random.Generator) -> Array:
        """For each pixel, where on the canvas it looks: barrel, keystone and roll."""
        width, height = self.size
        rows, columns = np.indices((height, width), np.float32)
        x, y = (columns - width / 2) / width, (rows - height / 2) / width
        barrel, yaw, pitch, roll = rng.uniform([0, -0.12, -0.1, -0.025], [0.3, 0.12, 0.1, 0.025])
        grow = (1 + barrel * (x * x + y * y)) / (1 + yaw * x + pitch * y)
        seen = np.stack([x - roll * y, y + roll * x], 2) * grow[..., None] * width
        return np.asarray(seen + np.array(self.canvas) / 2, np.float32)

    def _through_lens(self, canvas: Array, sway: Array, how: int) -> Array:
        lens = self.lens + sway.astype(np.float32) if sway.any() else self.lens
        return cv2.remap(canvas, lens, None, how, borderMode=cv2.BORDER_REPLICATE)

    def _light(self, rng: np.random.Generator) -> Array:
        patches = rng.normal(0, rng.uniform(0.05, 0.3), (3, 5)).astype(np.float32)
        gain = np.exp(cv2.resize(patches, self.size, interpolation=cv2.INTER_CUBIC))
        return np.asarray((gain[..., None] * _colour(rng, 70, 170, 0.07)).clip(0, 255), np.uint8)


def _colour(rng: np.random.Generator, least: float, most: float, tint: float) -> Array:
    return np.asarray(rng.uniform(least, most) * np.exp(rng.normal(0, tint, 3)))


def _clouds(rng: np.random.Generator, size: tuple[int, int]) -> Array:
    """Noise with detail at every scale, and a spread of about 1."""
    octaves = [rng.standard_normal((n, n), np.float32) for n in (4, 12, 40, 128)]
    return np.asarray(sum(cv2.resize(o, size, interpolation=cv2.INTER_CUBIC) for o in octaves) / 2)


def _overlap(canvas: Array, mask: Array, corner: Array) -> tuple[Array, Window] | None:
    """The piece of the canvas that a sprite lies on, and the piece of the sprite that does."""
    x, y = corner
    left, top = max(0, -x), max(0, -y)
    right, bottom = min(mask.shape[1], canvas.shape[1] - x), min(len(mask), len(canvas) - y)
    if left >= right or top >= bottom:
        return None
    return canvas[y + top : y + bottom, x + left : x + right], np.s_[top:bottom, left:right]
