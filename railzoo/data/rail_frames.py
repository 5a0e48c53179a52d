"""Labelled frames, cut into strips as inspection cuts them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any
from zlib import crc32

import numpy as np

from railzoo.core.card import StripPlan
from railzoo.core.detections import Array, Detections
from railzoo.core.errors import NotInspectable
from railzoo.core.parallel import on_all_cores
from railzoo.core.samples import Sample
from railzoo.io.images import ImageReader
from railzoo.rail.strips import Strip, cut_strips


@dataclass(frozen=True)
class Frame:
    """A labelled image and a strip for each of its rails, or the reason why it has none."""

    sample: Sample
    strips: list[Strip]
    problem: str = ""

    def tiles(self, plan: StripPlan) -> list[Array]:
        """Of all its strips, in turn."""
        return [tile for strip in self.strips for tile in strip.tiles(plan)]

    def detections(self, outputs: Sequence[tuple[Array, Array]], plan: StripPlan) -> Detections:
        """A network's boxes and scores for each of `tiles`, as final boxes in frame pixels."""
        remaining = iter(outputs)
        return Detections.join(
            [s.detections(list(islice(remaining, len(s.tiles(plan)))), plan) for s in self.strips]
        )

    def labelled_strips(self) -> list[tuple[Strip, Detections]]:
        """Each strip with the true boxes that touch it, in its own pixels."""
        target, pairs = self.sample.target, []
        for strip in self.strips:
            boxes = target.with_boxes(strip.from_frame(target.xyxy))
            touches = (boxes.xyxy[:, 2] > 0) & (boxes.xyxy[:, 0] < strip.pixels.shape[1])
            pairs.append((strip, boxes[touches]))
        return pairs

    def loses_boxes(self) -> bool:
        """Whether a true box lies mostly beside every strip."""
        boxes = self.sample.target.xyxy
        return any(all(strip.loses(box[None]) for strip in self.strips) for box in boxes)


def load_frames(
    samples: Sequence[Sample],
    plan: StripPlan,
    margin: int = 0,
    frame_noise: float = 0.0,
    input_noise: float = 0.0,
) -> list[Frame]:
    """Noise is a share of full scale, added before the rail is found or to the finished strip."""

    def load(sample: Sample) -> Frame:
        try:
            image = ImageReader(sample.image)
            if frame_noise:
                image = ImageReader(
                    noisy(image.rgb() if plan.channels == 3 else image.grey(), frame_noise, sample)
                )
            strips = cut_strips(image, plan, margin)
        except NotInspectable as error:
            return Frame(sample, [], error.cause)
        seen = "rgb" if plan.channels == 3 else "pixels"
        changes: Any = ({seen: noisy(s.network_pixels, input_noise, sample)} for s in strips)
        return Frame(sample, [replace(s, **c) for s, c in zip(strips, changes, strict=True)])

    return list(on_all_cores(load, samples))


def noisy(pixels: Array, share: float, sample: Sample) -> Array:
    """With Gaussian noise of `share` of full scale, seeded by the sample's name."""
    if not share:
        return pixels
    rng = np.random.default_rng(crc32(sample.image.name.encode(errors="replace")))
    noise = rng.standard_normal(pixels.shape, np.float32) * (255 * share)
    return np.asarray(np.rint(pixels + noise).clip(0, 255), np.uint8)
