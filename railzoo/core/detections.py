"""Boxes with labels and scores: the one type for both predictions and ground truth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Detections:
    """Pixel `xyxy` boxes (n, 4), zero-based labels (n,) and scores (n,), which are 1 for truth."""

    xyxy: Array
    labels: Array
    scores: Array

    def __post_init__(self) -> None:
        n = len(self.labels)
        if self.xyxy.shape != (n, 4) or self.scores.shape != (n,):
            raise ValueError(
                f"{n} labels need boxes of shape ({n}, 4) and scores of shape ({n},), "
                f"not {self.xyxy.shape} and {self.scores.shape}"
            )

    @classmethod
    def of(
        cls, xyxy: ArrayLike = (), labels: ArrayLike = (), scores: ArrayLike | None = None
    ) -> Self:
        """Build from lists. With no arguments: no boxes."""
        ids = np.asarray(labels, np.int64)
        values = np.ones(len(ids)) if scores is None else scores
        return cls(np.asarray(xyxy, np.float32).reshape(-1, 4), ids, np.asarray(values, np.float32))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if not parts:
            return cls.of()
        return cls(
            np.concatenate([part.xyxy for part in parts]),
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.scores for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: Array | slice | list[int]) -> Self:
        return type(self)(self.xyxy[index], self.labels[index], self.scores[index])

    def with_boxes(self, xyxy: Array) -> Self:
        return replace(self, xyxy=xyxy.astype(np.float32, copy=False))

    @property
    def sizes(self) -> Array:
        """Width and height, (n, 2)."""
        return self.xyxy[:, 2:] - self.xyxy[:, :2]

    @property
    def centres(self) -> Array:
        return (self.xyxy[:, 2:] + self.xyxy[:, :2]) / 2
