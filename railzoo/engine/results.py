"""The figures, plots and predictions of a scored split."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from railzoo.annotations.results import ScoredBoxes, write_coco_results
from railzoo.core.detections import Array
from railzoo.core.masks import DEFECT
from railzoo.core.samples import Sample
from railzoo.data.base import LabelledData
from railzoo.io.documents import write_json
from railzoo.metrics.evaluation import RECALL_POINTS, Evaluation
from railzoo.metrics.matching import FALSE_ALARM
from railzoo.report import plots
from railzoo.report.gallery import COLUMNS, Mistake, plot_mistakes
from railzoo.tasks import Task

log = logging.getLogger(__name__)

SCORES, SCORES_FORMAT = "scores.json", 1


@dataclass(frozen=True)
class ScoredSplit:
    """What a model, or a file of predictions, scored on one split.

    Attributes:
        samples: The split's images. Each of the evaluation's frames has its index among them.
        km: The length of rail that they show, if that is known.
    """

    data: LabelledData
    split: str
    samples: Sequence[Sample]
    evaluation: Evaluation
    threshold: float
    figures: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    not_inspected: Sequence[str] = ()
    km: float | None = None

    @classmethod
    def of(cls, task: Task, data: LabelledData, split: str) -> "ScoredSplit":
        """What `task` has just scored."""
        assert task.evaluation is not None
        scores = task.evaluation, task.threshold, task.figures(), task.intervals()
        extent = data.not_inspected(split), data.length_km(split)
        return cls(data, split, data.samples(split), *scores, *extent)

    def scores(self) -> dict[str, Any]:
        """The content of `scores.json`."""
        evaluation, figures = self.evaluation, dict(self.figures)
        if self.km:
            alarms = figures["false_alarms_per_frame"] * len(evaluation.frames)
            figures["false_alarms_per_km"] = alarms / self.km
        return {
            "format": SCORES_FORMAT,
            "data": self.data.title,
            "split": self.split,
            "frames": len(evaluation.frames),
            "not_inspected": list(self.not_inspected),
            "boxes": len(evaluation.target),
            "rule": evaluation.rule,
            "level": evaluation.level,
            "threshold": self.threshold,
            "figures": figures,
            "intervals": self.intervals,
            "recall_by_size": evaluation.recall_by_size(self.threshold, self.data.mm_per_px),
            "recall_against_false_alarms": _trade_off(evaluation, self.km),
        }

    def write_scores(self, folder: Path, **more: Any) -> dict[str, Any]:
        """Write the plots and last `scores.json`, with `more` in it, and return its content."""
        scores, evaluation = self.scores() | more, self.evaluation
        curves = {name: evaluation.curve(label) for label, name in enumerate(evaluation.classes)}
        precisions = {name: curve[0] for name, curve in curves.items() if curve is not None}
        plots.plot_precision_recall(RECALL_POINTS, precisions, folder / "precision_recall.png")
        confusion = evaluation.confusion(self.threshold)
        plots.plot_confusion(confusion, evaluation.classes, folder / "confusion.png")
        trade_off = scores["recall_against_false_alarms"]
        plots.plot_trade_off(trade_off, scores["recall_by_size"], folder / "recall.png")
        write_json(folder / SCORES, scores)
        _log_scores(scores, len(evaluation.classes), folder)
        return scores

    def write_predictions(self, folder: Path) -> None:
        """Write `predictions.json` and `labels.json`, in COCO's formats."""
        frames = self.evaluation.frames
        samples = [self.samples[frame.index] for frame in frames]
        boxes = [ScoredBoxes(frame.preds, frame.target, frame.crowds) for frame in frames]
        classes, root = self.evaluation.classes, self.data.labelled.folder
        write_coco_results(folder, samples, boxes, classes, root)

    def write_gallery(self, folder: Path) -> None:
        """Write `mistakes.png`."""
        rows = {"False alarms": self.worst_false_alarms(), "Misses": self.worst_misses()}
        plot_mistakes(rows, folder / "mistakes.png")

    def worst_false_alarms(self) -> list[Mistake]:
        """The most confident predictions above the threshold that match nothing."""
        evaluation, preds = self.evaluation, self.evaluation.preds
        is_false = (evaluation.matches[:, 0] == FALSE_ALARM) & (preds.scores >= self.threshold)
        return [
            self._mistake(
                evaluation.frame_of[n],
                preds.xyxy[n],
                f"{evaluation.classes[preds.labels[n]]} {preds.scores[n]:.2f}",
            )
            for n in np.flatnonzero(is_false)[:COLUMNS]
        ]

    def worst_misses(self) -> list[Mistake]:
        """Unmatched true boxes: those with the weakest match first, and among those the largest."""
        evaluation, target = self.evaluation, self.evaluation.target
        scores = evaluation.matched_scores()
        order = np.lexsort([-target.sizes.prod(1), scores])
        return [
            self._mistake(
                evaluation.target_frame_of[n],
                target.xyxy[n],
                evaluation.classes[target.labels[n]]
                + (f", scored only {scores[n]:.2f}" if scores[n] >= 0 else ", no match"),
            )
            for n in order[scores[order] < self.threshold][:COLUMNS]
        ]

    def _mistake(self, number: int, xyxy: Array, caption: str) -> Mistake:
        frame = self.evaluation.frames[number]
        shown = frame.preds[frame.preds.scores >= self.threshold]
        return Mistake(self.samples[frame.index].image, xyxy, caption, shown, frame.target)


def _log_scores(scores: dict[str, Any], classes: int, folder: Path) -> None:
    log.info("%(split)s: %(frames)d frames, %(boxes)d boxes, threshold %(threshold).3f", scores)
    if (scores["rule"], scores["level"]) != ("iou", 0.5):
        log.info("Boxes are matched by %(rule)s, at %(level)g for precision and recall.", scores)
    for name, value in scores["figures"].items():
        if "/" not in name or classes <= plots.MAX_LEGEND or name.endswith(DEFECT):
            interval = scores["intervals"].get(name)
            spread = f"  (95% interval {interval[0]:.2f} to {interval[1]:.2f})" if interval else ""
            log.info("  %-24s %.3f%s", name, value, spread)
    log.info("Figures and plots: %s", folder)


def _trade_off(evaluation: Evaluation, km: float | None) -> list[dict[str, float]]:
    """For each recall that can be had: the threshold and the false alarms that come with it."""
    hits, alarms = evaluation.tally
    unit, amount = ("km", km) if km else ("frame", len(evaluation.frames))
    return [
        {
            "threshold": float(evaluation.preds.scores[kept - 1]),
            "recall": float(hits[kept] / len(evaluation.target)),
            f"false_alarms_per_{unit}": float(alarms[kept] / amount),
        }
        for kept in np.flatnonzero(np.diff(hits)) + 1
    ]
