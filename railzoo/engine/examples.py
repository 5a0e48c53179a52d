"""Scored images with their labels and predictions, to be drawn."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from railzoo.data.base import LabelledData
from railzoo.data.mask_dataset import MaskDataset
from railzoo.metrics.evaluation import ImageResult
from railzoo.rail.report.examples import strip_example
from railzoo.report.plots import Example, plot_samples
from railzoo.tasks import Task

SAMPLES = 8


def plot_examples(task: Any, data: LabelledData, split: str, folder: Path) -> None:
    """Write `samples.png`, of the split that `task` has just scored."""
    plot_samples(examples_of(task, data, split), task.evaluation.classes, folder / "samples.png")


def examples_of(task: Task, data: LabelledData, split: str) -> list[Example]:
    """A few of the images just scored, with what was found above the threshold."""
    assert task.evaluation is not None
    results, frames = task.evaluation.frames, data.frames(split)
    task.eval()
    examples = (
        example_of(task, frames, replace(r, preds=r.preds[r.preds.scores >= task.threshold]))
        for r in results[:: max(1, len(results) // SAMPLES)][:SAMPLES]
    )
    return [example for example in examples if example]


def example_of(task: Any, frames: Any, result: ImageResult) -> Example | None:
    """One scored image as the network saw it. None for a frame that shows no rail."""
    if isinstance(frames, MaskDataset):
        sample, scaled = frames.samples[result.index], frames[result.index]
        zoom = np.float32(frames.width / sample.size[0])
        target, preds = (
            each.with_boxes(each.xyxy * zoom) for each in (result.target, result.preds)
        )
        maps = scaled.class_map, task.segment(frames, result.index)[0]
        return Example(sample.image.name, scaled.image, target, preds, maps)
    frame = frames[result.index]
    if not frame.strips:
        return None
    return strip_example(frame.sample.image.name, frame.strips[0], result.target, result.preds)
