"""The figures and plots of a scored split."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from railzoo.data.detection import DetectionData
from railzoo.io.documents import write_json
from railzoo.metrics.evaluation import RECALL_POINTS, Evaluation
from railzoo.report import plots
from railzoo.tasks import DetectionTask

log = logging.getLogger(__name__)

SCORES_FORMAT = 1
SAMPLES = 8


def write_results(
    task: DetectionTask, data: DetectionData, split: str, folder: Path
) -> dict[str, Any]:
    """Write what `task` has just scored, and return the content of `scores.json`."""
    evaluation, threshold = task.evaluation, task.card.threshold
    assert evaluation is not None
    frames = data.frames(split)
    km = data.length_km(split)
    figures = evaluation.figures(threshold)
    if km:
        figures["false_alarms_per_km"] = figures["false_alarms_per_frame"] * len(frames) / km
    trade_off = _trade_off(evaluation, km)
    intervals = evaluation.intervals()
    scores: dict[str, Any] = {
        "format": SCORES_FORMAT,
        "split": split,
        "frames": len(frames),
        "not_inspected": [frame.sample.image.name for frame in frames if frame.strip is None],
        "boxes": len(evaluation.truth),
        "threshold": threshold,
        "figures": figures,
        "intervals": intervals,
        "recall_by_size": evaluation.recall_by_size(threshold, data.mm_per_px),
        "recall_against_false_alarms": trade_off,
    }
    curves = {name: evaluation.curve(label) for label, name in enumerate(evaluation.classes)}
    precisions = {name: curve[0] for name, curve in curves.items() if curve is not None}
    plots.plot_precision_recall(RECALL_POINTS, precisions, folder / "precision_recall.png")
    plots.plot_confusion(
        evaluation.confusion(threshold), evaluation.classes, folder / "confusion.png"
    )
    plots.plot_trade_off(trade_off, scores["recall_by_size"], folder / "recall.png")
    # Not strict: a limit on batches scores only the first frames.
    shown = [
        (
            frame.sample.image.name,
            frame.strip,
            scored.truth,
            scored.found[scored.found.scores >= threshold],
        )
        for frame, scored in zip(frames, evaluation.frames, strict=False)
        if frame.strip
    ]
    samples = shown[:: max(1, len(shown) // SAMPLES)][:SAMPLES]
    plots.plot_samples(samples, evaluation.classes, folder / "samples.png")
    write_json(folder / "scores.json", scores)

    log.info(
        "%s: %d frames, %d boxes, threshold %.3f",
        split,
        len(frames),
        len(evaluation.truth),
        threshold,
    )
    for name, value in figures.items():
        interval = intervals.get(name)
        log.info(
            "  %-24s %.3f%s",
            name,
            value,
            f"  (95% interval {interval[0]:.2f} to {interval[1]:.2f})" if interval else "",
        )
    log.info("Figures and plots: %s", folder)
    return scores


def _trade_off(evaluation: Evaluation, km: float | None) -> list[dict[str, float]]:
    """For each recall that can be had: the threshold and the false alarms that come with it."""
    hits, alarms = evaluation.tally
    unit, amount = ("km", km) if km else ("frame", len(evaluation.frames))
    return [
        {
            "threshold": float(evaluation.found.scores[kept - 1]),
            "recall": float(hits[kept] / len(evaluation.truth)),
            f"false_alarms_per_{unit}": float(alarms[kept] / amount),
        }
        for kept in np.flatnonzero(np.diff(hits)) + 1
    ]
