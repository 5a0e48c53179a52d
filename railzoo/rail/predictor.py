"""A trained model, ready for frames."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from railzoo.core.detections import Detections
from railzoo.io.images import ImageReader, ImageSource
from railzoo.rail.card import ModelCard
from railzoo.rail.familiarity import is_familiar
from railzoo.rail.geometry import Rail
from railzoo.rail.marks import mark_detections
from railzoo.rail.quality import DAMAGE_CLASSES, Appearance, Stretch
from railzoo.rail.quality.checks import StripCheck, check_strip
from railzoo.rail.strips import Strip, cut_strips
from railzoo.runtime.engines import Engine, start_engine


@dataclass(frozen=True)
class Prediction:
    """What one frame holds, in its own pixels."""

    detections: Detections
    names: list[str]  # of each detection's class
    blind: list[Stretch]  # stretches of its rail that were not inspected
    rail: Rail
    size: tuple[int, int]
    appearance: Appearance | None = None  # for comparing it with the run's other frames
    strip: Strip | None = None  # what the network saw
    familiar: bool = True  # if not, what the model would call dirt is given as `defect`


class RailDetector:
    """Made by `railzoo.load`. Threads may share one."""

    def __init__(self, card: ModelCard, engine: Engine, engine_name: str, weights: bytes) -> None:
        self.card, self.engine, self.engine_name = card, engine, engine_name
        self.digest = hashlib.sha256(weights).hexdigest()

    @property
    def classes(self) -> list[str]:
        """What each label means: the network's classes, then the damage found without it."""
        return [*self.card.classes, *(c for c in DAMAGE_CLASSES if c not in self.card.classes)]

    def predict(
        self, image: ImageSource, min_score: float | None = None, head_px: float | None = None
    ) -> Prediction:
        """Detections on all the rails in a frame, with the first rail's place.

        Raises `NotInspectable` for a frame that is unreadable or shows no rail.
        """
        rails = self.predict_rails(image, min_score, head_px)
        return replace(
            rails[0],
            detections=Detections.join([rail.detections for rail in rails]),
            familiar=all(rail.familiar for rail in rails),
            names=[name for rail in rails for name in rail.names],
            blind=[stretch for rail in rails for stretch in rail.blind],
        )

    def predict_rails(
        self, image: ImageSource, min_score: float | None = None, head_px: float | None = None
    ) -> list[Prediction]:
        """As `predict`, for each rail apart, in their order across the frame."""
        threshold = self.card.threshold if min_score is None else min_score
        reader = ImageReader(image)
        strips = cut_strips(reader, self.card.plan, head_px=head_px)
        return [self._predict_strip(strip, reader, threshold) for strip in strips]

    def _predict_strip(self, strip: Strip, reader: ImageReader, threshold: float) -> Prediction:
        plan = self.card.plan
        outputs, familiar = self.engine(strip.tiles(plan)), is_familiar(strip, self.card)
        if familiar:
            preds = strip.detections(outputs, plan, threshold)
        else:
            preds = mark_detections(strip, outputs, self.card, threshold)
        check = StripCheck([], [], None)
        if not plan.upright_only:  # those images are not of rails
            sure = preds.xyxy[preds.scores >= self.card.threshold]
            check = check_strip(strip, plan.head_width, reader, sure)
        classes = self.classes
        preds = check.amend(preds, classes, self.card)
        names = [classes[label] for label in preds.labels]
        return Prediction(
            preds,
            names,
            check.blind,
            strip.rail,
            strip.frame_size,
            check.appearance,
            strip,
            familiar,
        )


class ExportedDetector(RailDetector):
    """An ONNX file, on the fastest engine that passed its export check and that this CPU has."""

    def __init__(self, card: ModelCard, graph: bytes, engine: str) -> None:
        super().__init__(card, start_engine(engine, graph), engine, graph)
        # OpenVINO's bindings set themselves up on first use, and deadlock if two threads race to.
        self.engine([np.zeros(card.plan.tile_shape, np.uint8)])
        self._recipe = card, graph, engine

    def __reduce__(self) -> tuple[Any, ...]:
        return ExportedDetector, self._recipe
