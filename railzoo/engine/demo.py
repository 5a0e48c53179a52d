"""The demo: no data and no download."""

import json
from pathlib import Path

import numpy as np

from railzoo.bogie.api import inspect_bogie
from railzoo.bogie.simulate.passes import TRUTH, VIDEO, simulate_bogie
from railzoo.core.findings import REPORT
from railzoo.io.files import new_folder, read_text, unused
from railzoo.io.images import write_image
from railzoo.rail.api import inspect_rail
from railzoo.rail.simulate.runs import simulate_rail
from railzoo.rail.simulate.track import FRAME_SIZE

TRAIN_SEED = 12


def demo(out: str | Path | None = None) -> Path:
    """Simulate some track and a train, and inspect both with the shipped models.

    Returns the path of the rail's report. The train's is in `train` beside it. One rail frame is
    blown out on purpose, to show how a report accounts for it.
    """
    folder = new_folder(out or unused(Path("railzoo-demo")))
    track = simulate_rail(folder / "track")
    frames = sorted((track / "images").iterdir())
    write_image(frames[2 * len(frames) // 3], np.full(FRAME_SIZE[::-1], 255, np.uint8))
    inspect_rail(track / "images", folder, survey=track / "survey.yaml")
    train = simulate_bogie(
        folder / "train", 1, TRAIN_SEED, "mixed", 3, size=(768, 432), fps=30, views=0
    )
    inspect_bogie(train / VIDEO, train, px_per_m=json.loads(read_text(train / TRUTH))["px_per_m"])
    return folder / REPORT
