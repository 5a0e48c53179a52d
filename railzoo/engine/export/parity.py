"""Hold an exported graph to its checkpoint, on final detections."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from railzoo.core.boxes import iou
from railzoo.core.detections import Array
from railzoo.core.errors import InputError
from railzoo.data.rail_frames import Frame
from railzoo.metrics.evaluation import Evaluation, ImageResult
from railzoo.rail.card import ModelCard
from railzoo.runtime.engines import ENGINES, Engine, runs_here

log = logging.getLogger(__name__)

MAX_CHANGE, MAX_INT8_LOSS = 0.005, 0.01  # of mAP50
MIN_AGREEMENT = 0.9  # share of findings that the other side has too
SAME_BOX_IOU, SAME_SCORE = 0.7, 0.1


@dataclass(frozen=True)
class Trial:
    """One engine's pass over the check frames."""

    outputs: list[list[tuple[Array, Array]]]
    evaluation: Evaluation
    seconds: float  # for a typical frame

    @property
    def map50(self) -> float:
        return self.evaluation.average_precisions().get("mAP50", 0.0)


def run_trial(engine: Engine, frames: Sequence[Frame], card: ModelCard) -> Trial:
    outputs, scored, times = [], [], []
    for frame in frames:
        started = time.perf_counter()
        outputs.append(engine(frame.tiles(card.plan)) if frame.strips else [])
        times.append(time.perf_counter() - started)
        found = frame.detections(outputs[-1], card.plan)
        scored.append(ImageResult(found, frame.sample.target, frame.sample.crowds))
    return Trial(outputs, Evaluation(scored, card.classes), float(np.median(times)))


def agreement(reference: Trial, trial: Trial, threshold: float) -> float:
    """The share of either side's findings for which the other has a like box and score."""
    alike: list[bool] = []
    for index, (ours, theirs) in enumerate(
        zip(reference.evaluation.frames, trial.evaluation.frames, strict=True)
    ):
        # Outputs equal but for rounding can still break an untrained network's ties differently.
        equal = all(
            np.allclose(a, b, rtol=1e-3, atol=1e-4)
            for pair in zip(reference.outputs[index], trial.outputs[index], strict=True)
            for a, b in zip(*pair, strict=True)
        )
        for a, b in ((ours.preds, theirs.preds), (theirs.preds, ours.preds)):
            a = a[(a.scores >= threshold) | (a.scores == a.scores.max(initial=0))]
            like = (iou(a.xyxy, b.xyxy) >= SAME_BOX_IOU) & (a.labels[:, None] == b.labels)
            alike += list(
                (like & (np.abs(a.scores[:, None] - b.scores) <= SAME_SCORE)).any(1) | equal
            )
    return float(np.mean(alike)) if alike else 1.0


def close_enough(map50_change: float, agreed: float, int8: bool) -> bool:
    close = map50_change >= -MAX_INT8_LOSS if int8 else abs(map50_change) <= MAX_CHANGE
    return close and agreed >= MIN_AGREEMENT


def passes(reference: Trial, trial: Trial, card: ModelCard) -> tuple[bool, str]:
    """Whether `trial` is close enough, and the figures."""
    agreed = agreement(reference, trial, card.threshold)
    figures = (
        f"mAP50 {trial.map50:.4f} against {reference.map50:.4f}, {agreed:.0%} of findings alike"
    )
    return close_enough(trial.map50 - reference.map50, agreed, card.int8), figures


def choose_engines(attempt: Callable[[str], tuple[bool, str, float]], int8: bool) -> list[str]:
    """Those that pass, fastest first. `attempt` gives the verdict, its figures and the time."""
    tried = {n: attempt(n) for n in ENGINES if runs_here(n) and not (int8 and "bf16" in n)}
    for name, (passed, figures, _) in tried.items():
        log.info("%s: %s%s", name, figures, "" if passed else "; not used")
    if engines := sorted((name for name in tried if tried[name][0]), key=lambda n: tried[n][2]):
        return engines
    figures = "; ".join(f"{name}: {text}" for name, (_, text, _) in tried.items())
    fix = "Export without --int8." if int8 else "Inspect with the checkpoint."
    raise InputError(f"The export differs from its checkpoint ({figures}). {fix}")
