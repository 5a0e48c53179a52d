"""A model's speed and size."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median

from torch.utils.flop_counter import FlopCounterMode

from railzoo.bogie.predictor import PartModel
from railzoo.core.comparison import Cost
from railzoo.core.errors import NotInspectable
from railzoo.io.images import ImageReader, scaled
from railzoo.rail.predictor import RailDetector
from railzoo.tasks.checkpoints import read_checkpoint
from railzoo.tasks.predicting import checkpoint_model


def measure(checkpoint: str, pictures: Sequence[Path], trust: bool) -> Cost:
    stored = read_checkpoint(checkpoint)
    run = _runner(checkpoint_model(stored, trust))
    with FlopCounterMode(display=False) as counter:  # it warms the model up too
        for image in pictures[:2]:
            run(image)
    seconds = []
    for image in pictures:
        started = time.perf_counter()
        run(image)
        seconds.append(time.perf_counter() - started)
    stages = stored.stages
    return Cost(
        fps=1 / median(seconds),
        parameters=sum(w.numel() for stage in stages for w in stage.network(trust).parameters()),
        gflops=counter.get_total_flops() / len(pictures[:2]) / 1e9,
        megabytes=sum(w.nbytes for stage in stages for w in stage.weights.values()) / 1e6,
    )


def _runner(model: RailDetector | PartModel) -> Callable[[Path], None]:
    def run(path: Path) -> None:
        with suppress(NotInspectable):
            if isinstance(model, RailDetector):
                model.predict(path)
            else:
                image = scaled(ImageReader(path).rgb(), model.card.spec.width)
                model.judge(image, model.segment(image)[1], [None, None])

    return run
