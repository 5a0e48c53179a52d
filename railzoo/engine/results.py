"""The figures and plots of a scored split."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from railzoo.core.masks import DEFECT
from railzoo.data.base import LabelledData
from railzoo.engine.examples import examples_of
from railzoo.io.documents import write_json
from railzoo.metrics.evaluation import RECALL_POINTS, Evaluation
from railzoo.report import plots
from railzoo.tasks import Task

log = logging.getLogger(__name__)

SCORES, SCORES_FORMAT = "scores.json", 1


def scores_of(task: Task, data: LabelledData, split: str) -> dict[str, Any]:
    """What `task` has just scored, as the content of `scores.json`."""
    evaluation, threshold = task.evaluation, task.card.threshold
    assert evaluation is not None
    frames, km, figures = len(data.frames(split)), data.length_km(split), task.figures()
    if km:
        figures["false_alarms_per_km"] = figures["false_alarms_per_frame"] * frames / km
    return {
        "format": SCORES_FORMAT,
        "split": split,
        "frames": frames,
        "not_inspected": data.not_inspected(split),
        "boxes": len(evaluation.target),
        "threshold": threshold,
        "figures": figures,
        "intervals": task.intervals(),
        "recall_by_size": evaluation.recall_by_size(threshold, data.mm_per_px),
        "recall_against_false_alarms": _trade_off(evaluation, km),
    }


def write_results(task: Task, data: LabelledData, split: str, folder: Path) -> dict[str, Any]:
    """Write what `task` has just scored, and return the content of `scores.json`."""
    scores = scores_of(task, data, split)
    evaluation, threshold = task.evaluation, task.card.threshold
    if not task.trainer.is_global_zero:
        return scores
    assert evaluation is not None
    curves = {name: evaluation.curve(label) for label, name in enumerate(evaluation.classes)}
    precisions = {name: curve[0] for name, curve in curves.items() if curve is not None}
    plots.plot_precision_recall(RECALL_POINTS, precisions, folder / "precision_recall.png")
    plots.plot_confusion(
        evaluation.confusion(threshold), evaluation.classes, folder / "confusion.png"
    )
    trade_off = scores["recall_against_false_alarms"]
    plots.plot_trade_off(trade_off, scores["recall_by_size"], folder / "recall.png")
    plots.plot_samples(examples_of(task, data, split), evaluation.classes, folder / "samples.png")
    write_json(folder / SCORES, scores)

    log.info(
        "%s: %d frames, %d boxes, threshold %.3f",
        split,
        scores["frames"],
        scores["boxes"],
        threshold,
    )
    for name, value in scores["figures"].items():
        if "/" not in name or len(evaluation.classes) <= plots.MAX_LEGEND or name.endswith(DEFECT):
            interval = scores["intervals"].get(name)
            spread = f"  (95% interval {interval[0]:.2f} to {interval[1]:.2f})" if interval else ""
            log.info("  %-24s %.3f%s", name, value, spread)
    log.info("Figures and plots: %s", folder)
    return scores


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
