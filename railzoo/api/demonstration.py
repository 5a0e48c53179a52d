"""The demo: no data and no download."""

from pathlib import Path

import numpy as np

from railzoo.api.inspecting import inspect_rail
from railzoo.io.files import require_empty, unused
from railzoo.io.images import encode
from railzoo.report.outputs import REPORT
from railzoo.simulate.runs import simulate_rail
from railzoo.simulate.track import FRAME_SIZE


def demo(out: str | Path | None = None) -> Path:
    """Simulate a stretch of track, inspect it with the shipped model, and return the report's path.

    One frame is blown out on purpose, to show how a report accounts for it.
    """
    folder = Path(out) if out else unused(Path("railzoo-demo"))
    require_empty(folder)
    track = simulate_rail(folder / "track")
    frames = sorted((track / "images").iterdir())
    frames[2 * len(frames) // 3].write_bytes(encode(np.full(FRAME_SIZE[::-1], 255, np.uint8)))
    inspect_rail(track / "images", folder, survey=track / "survey.yaml")
    return folder / REPORT
