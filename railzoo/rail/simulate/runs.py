"""A simulated run, written as a labelled data set and a survey."""

import logging
from dataclasses import asdict
from pathlib import Path

import numpy as np
import yaml
from tqdm import trange

from railzoo.annotations.yolo import write_yolo_labels, write_yolo_names
from railzoo.core.errors import InputError
from railzoo.io.documents import write_json
from railzoo.io.files import new_folder, write_text
from railzoo.io.images import write_image
from railzoo.rail.simulate.drawing import Camera
from railzoo.rail.simulate.track import (
    CLASSES,
    FRAME_MM,
    FRAME_SIZE,
    MM_PER_COLUMN,
    MM_PER_LINE,
    lay_track,
)

log = logging.getLogger(__name__)

START_M = 12_000.0
TRUTH_FORMAT = 1


def simulate_rail(
    out: str | Path,
    frames: int = 40,
    seed: int = 0,
    visit: int = 0,
    drift: float = 0.0,
    reverse: bool = False,
) -> Path:
    """Write `images/`, YOLO `labels/`, `survey.yaml` and `truth.json` to `out`, and return it.

    Args:
        out: A new folder.
        frames: The track's length, in frames of 1.6 m.
        seed: Which track.
        visit: After visit 0 some defects have grown, some are new and some are gone.
        drift: The odometer reads long by this share, such as 0.01.
        reverse: Run from the far end, turned round.
    """
    if frames < 1 or min(seed, visit) < 0 or not abs(drift) <= 0.1:
        raise InputError("--frames starts at 1, --seed and --visit at 0; --drift is within ±0.1.")
    folder = new_folder(out)
    marks = lay_track(frames, seed, visit)
    camera = Camera(
        np.random.default_rng([seed, visit]), drift, frames * FRAME_MM if reverse else None
    )
    for index in trange(int(np.ceil(frames * (1 + drift))), unit="frame", delay=1, disable=None):
        pixels, target = camera.frame(marks, index)
        write_image(folder / f"images/frame_{index:06}.jpg", pixels, quality=90)
        write_yolo_labels(folder / f"labels/frame_{index:06}.txt", target, FRAME_SIZE)
    write_yolo_names(folder, CLASSES)
    survey = {
        "line": "Simulated line",
        "rail": "left",
        "start_chainage_m": START_M + camera.start_mm / 1000,
        "direction": "decreasing" if reverse else "increasing",
        "mm_per_px_along": MM_PER_LINE,
        "mm_per_px_across": MM_PER_COLUMN,
        "severity": [{"name": "urgent", "min_length_mm": 100}, {"name": "monitor"}],
    }
    write_text(folder / "survey.yaml", yaml.safe_dump(survey, sort_keys=False))
    listed = [asdict(mark) | {"chainage_m": START_M + mark.along_mm / 1000} for mark in marks]
    write_json(folder / "truth.json", {"format": TRUTH_FORMAT, "simulated": True, "marks": listed})
    log.info(
        "Simulated %d marks on %.0f m of rail: %s", len(marks), frames * FRAME_MM / 1000, folder
    )
    return folder
