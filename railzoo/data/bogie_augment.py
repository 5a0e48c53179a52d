"""Random changes to training images that have masks."""

from dataclasses import dataclass

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.core.masks import IGNORED, MaskSample
from railzoo.data.augment import noise_bank


@dataclass
class BogieAugment:
    """Random changes to each training item. 0 switches one off.

    Args:
        rotation: Largest turn, in degrees.
        zoom: Largest zoom in or out, as a natural logarithm.
        stretch: Largest further change of height, likewise.
        flip: Chance of a left-right flip.
        flip_vertical: Chance of a top-bottom flip, as in the paper.
        light: Strength of the changes of exposure, gamma, colour and haze.
        blur: Chance of a blur or a sharpening.
        noise: Largest Gaussian noise, as a share of full scale.
        edits: Chance of a painted fault, cover or harmless edit.
    """

    rotation: float = 4
    zoom: float = 0.2
    stretch: float = 0.12
    flip: float = 0.5
    flip_vertical: float = 0.0
    light: float = 1.0
    blur: float = 0.25
    noise: float = 0.02
    edits: float = 0.3

    def crop(
        self, scene: MaskSample, middle: Array, size: tuple[int, int], rng: np.random.Generator
    ) -> tuple[Array, Array]:
        u = rng.uniform(-1, 1, 3)
        turn = cv2.getRotationMatrix2D((0, 0), self.rotation * u[0], np.exp(self.zoom * u[1]))
        linear = turn[:, :2] * (self.flips(rng) * (1, np.exp(self.stretch * u[2])))[:, None]
        whole = np.array(scene.class_map.shape[::-1])
        half = np.minimum(0.4 * np.array(size), whole / 2)  # a little of the crop may lie outside
        matrix = np.column_stack(
            [linear, np.divide(size, 2) - linear @ middle.clip(half, whole - half)]
        )
        image = cv2.warpAffine(scene.image, matrix, size, borderMode=cv2.BORDER_REPLICATE)
        classes = cv2.warpAffine(
            scene.class_map, matrix, size, flags=cv2.INTER_NEAREST, borderValue=IGNORED
        )
        return self.relight(image, rng), classes

    def flips(self, rng: np.random.Generator) -> Array:
        return np.where(rng.random(2) < (self.flip, self.flip_vertical), -1, 1)

    def relight(self, image: Array, rng: np.random.Generator) -> Array:
        gamma, gain = np.exp(self.light * rng.uniform(-0.35, 0.35, 2))
        tint = np.exp(self.light * rng.normal(0, 0.08, 3))
        haze = self.light * rng.uniform(0, 40, 3) * (rng.random() < 0.2)
        curve = 100 * (np.arange(256)[:, None] / 100) ** gamma * gain * tint + haze
        image = cv2.LUT(image, curve.clip(0, 255).astype(np.uint8)[None])
        if rng.random() < 0.1 * self.light:
            image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        if rng.random() < self.blur:
            amount, soft = rng.uniform(-1, 1), cv2.GaussianBlur(image, (5, 5), 0)
            image = cv2.addWeighted(image, 1 - amount, soft, amount, 0)
        if self.noise and rng.random() < 0.3:
            start = rng.integers(image.size)
            grain = noise_bank(image.size)[start : start + image.size].reshape(image.shape)
            image = cv2.addWeighted(
                image, 1, grain, 255 * self.noise * rng.random(), 0, dtype=cv2.CV_8U
            )
        return image
