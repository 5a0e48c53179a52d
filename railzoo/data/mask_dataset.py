"""Outlined pictures at the network's scale, read when they are first needed."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from railzoo.annotations.layouts import unknown_class
from railzoo.annotations.splits import follows
from railzoo.core.detections import Array, Detections
from railzoo.core.errors import InputError, NotInspectable
from railzoo.core.masks import IGNORED, OBSTRUCTION, MaskSample, Parts, split_label, window_of
from railzoo.core.samples import Sample, class_ids
from railzoo.data.rail_frames import noisy
from railzoo.io.images import ImageReader, scaled

KEPT_PIXELS = 800_000_000  # about 3 GB; past it, pictures are read again


class MaskDataset(Sequence[MaskSample]):
    """`labels` are the samples' own, such as `spring:broken`; `classes` are the model's."""

    def __init__(
        self,
        samples: Sequence[Sample],
        labels: Sequence[str],
        classes: Sequence[str],
        width: int,
        noise: tuple[float, float] = (0, 0),
    ) -> None:
        self.samples, self.classes, self.width, self.noise = samples, classes, width, noise
        names = [split_label(label) for label in labels]
        self.label_of = class_ids((name for name, _ in names), classes)
        self.condition_of = np.array([condition for _, condition in names])
        self.is_part = np.array([name != OBSTRUCTION for name, _ in names])
        self.follows = follows(samples)
        for sample in samples:
            for label in sample.target.labels[self.label_of[sample.target.labels] < 0]:
                raise unknown_class(sample.image, labels[label], classes)

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: Any) -> Any:
        if "_kept" not in vars(self):
            self._kept = lru_cache(KEPT_PIXELS * 16 // (9 * self.width**2))(self._read)
        return self._kept(int(index))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_kept"}

    def neighbours(self, index: int) -> list[int | None]:
        """The labelled pictures just before and after it in its video, if there are any."""
        after = index + 1 < len(self) and self.follows[index + 1]
        return [index - 1 if self.follows[index] else None, index + 1 if after else None]

    def boxes(self, index: int, defect: int | None) -> tuple[Detections, Detections]:
        """True boxes and crowds in the picture's own pixels; faulty ones as class `defect`."""

        def named(boxes: Detections) -> Detections:
            boxes = boxes[self.is_part[boxes.labels]]
            faulty = (self.condition_of[boxes.labels] > 0) & (defect is not None)
            return Detections.of(
                boxes.xyxy, np.where(faulty, defect or 0, self.label_of[boxes.labels])
            )

        return named(self.samples[index].target), named(self.samples[index].crowds)

    def full_class_map(self, index: int) -> Array:
        """In the picture's own pixels."""
        sample = self.samples[index]
        if sample.size[0] == self.width:
            return np.asarray(self[index].class_map)
        return self._outlines(sample, sample.size)[2]

    def _read(self, index: int) -> MaskSample:
        sample = self.samples[index]
        try:
            image = noisy(ImageReader(sample.image).rgb(), self.noise[0], sample)
        except NotInspectable as error:
            raise InputError(f"{sample.image}: {error}. Replace or remove it.") from error
        image = noisy(scaled(image, self.width), self.noise[1], sample)
        return MaskSample(image, *self._outlines(sample, (self.width, len(image))))

    def _outlines(self, sample: Sample, size: tuple[int, int]) -> tuple[Parts, Array, Array]:
        outlines, every = sample.outlines, Detections.join([sample.target, sample.crowds])
        assert outlines is not None
        zoom = np.tile(np.divide(size, sample.size), 2)
        regions = [*outlines.target, *outlines.crowds]
        class_map, kept, boxes, masks = np.zeros(size[::-1], np.uint8), [], [], []
        # The largest first: a small part lies on a large one.
        for n in np.argsort(-every.sizes.prod(1), kind="stable"):
            mask = np.ascontiguousarray(regions[n]()[window_of(every.xyxy[n])])
            x0, y0 = np.minimum(
                np.rint(every.xyxy[n, :2].astype(int) * zoom[:2]), np.subtract(size, 1)
            )
            x1, y1 = np.maximum(np.rint(np.ceil(every.xyxy[n, 2:]) * zoom[2:]), (x0 + 1, y0 + 1))
            if mask.shape != (y1 - y0, x1 - x0):
                soft = cv2.resize(
                    mask * np.uint8(255), (int(x1 - x0), int(y1 - y0)), interpolation=cv2.INTER_AREA
                )
                mask = (soft >= max(1, soft.max() // 2)).astype(np.uint8)
            label = every.labels[n]
            class_map[window_of((x0, y0, x1, y1))][mask > 0] = 1 + self.label_of[label]
            if n < len(sample.target) and self.is_part[label] and mask.any():
                kept.append(label)
                boxes.append((x0, y0, x1, y1))
                masks.append(mask)
        for box, label, mask in zip(boxes, kept, masks, strict=True):
            shows = mask & (class_map[window_of(box)] == 1 + self.label_of[label])
            mask[:] = shows if shows.any() else mask
        for region in outlines.ignored:
            class_map[cv2.resize(np.ascontiguousarray(region()), size) > 0] = IGNORED
        return (
            Parts(Detections.of(boxes, self.label_of[kept]), masks),
            self.condition_of[kept],
            class_map,
        )
