"""A model's speed and size."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median

from torch.utils.flop_counter import FlopCounterMode

from railzoo.core.comparison import Cost
from railzoo.core.errors import NotInspectable
from railzoo.tasks.checkpoints import read_checkpoint
from railzoo.tasks.predicting import checkpoint_model


def measure(checkpoint: str, images: Sequence[Path], trust: bool) -> Cost:
    """Time a checkpoint from file to boxes on `images`, and count its work and its weights."""
    stored = read_checkpoint(checkpoint)
    model = checkpoint_model(stored, trust)

    def run(path: Path) -> None:
        with suppress(NotInspectable):
            model.predict(path)

    with FlopCounterMode(display=False) as counter:  # it warms the model up too
        for image in images[:2]:
            run(image)
    seconds = []
    for image in images:
        started = time.perf_counter()
        run(image)
        seconds.append(time.perf_counter() - started)
    stages = stored.stages
    return Cost(
        fps=1 / median(seconds),
        parameters=sum(w.numel() for stage in stages for w in stage.network(trust).parameters()),
        gflops=counter.get_total_flops() / len(images[:2]) / 1e9,
        megabytes=sum(w.nbytes for stage in stages for w in stage.weights.values()) / 1e6,
    )
