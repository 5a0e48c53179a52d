"""A simulated train pass: a video, labelled frames and the truth."""

import logging
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np
from tqdm import tqdm

from railzoo.annotations.coco import CocoWriter
from railzoo.bogie.simulate.filming import Film
from railzoo.bogie.simulate.trains import Kind, build_train
from railzoo.core.detections import Array
from railzoo.core.errors import InputError
from railzoo.core.masks import OBSTRUCTION, joined_label
from railzoo.io.documents import write_json
from railzoo.io.files import new_folder
from railzoo.io.images import write_image
from railzoo.io.video import write_video

log = logging.getLogger(__name__)

TRUTH_FORMAT = 1
VIDEO, TRUTH = "pass.mp4", "truth.json"
BITS_PER_PIXEL = 0.07  # 35 Mbit/s at 1080p and 240 frames/s
MIN_VISIBLE = 0.25  # a part with less in view is labelled as a crowd, which boxes are not scored on
VIEW_STEP = 0.2  # of the picture's width, between labelled frames


def simulate_bogie(
    out: str | Path,
    trains: int = 1,
    seed: int = 0,
    kind: Kind | None = None,
    vehicles: int = 3,
    faults: float = 0.5,
    size: tuple[int, int] = (960, 540),
    fps: float = 60,
    views: int = 5,
    video: bool = True,
    view_m: float | None = None,
    covers: float = 0.05,
    stop_s: float = 0,
    shake_px: float = 0,
) -> Path:
    """Write a pass to `out`, or several to folders in it, and return `out`.

    Args:
        trains: How many. Each has its own look, speed and direction.
        seed: Of the first train. The next has the next.
        kind: `coach`, `freight`, `mixed`, or `hauled` for wagons behind a locomotive with
            three-axle bogies. By default coaches and wagons take turns.
        vehicles: In each train.
        faults: Faults on a bogie, on average.
        size: Width and height in pixels.
        fps: Frames a second.
        views: Labelled frames of each bogie.
        video: Write the video too.
        view_m: How much track the picture holds. By default 4.8 to 6.2 m.
        covers: The chance that a sheet hides part of a bogie.
        stop_s: The train slows half way, and stands for this long.
        shake_px: The camera shakes by this much, and drifts by ten times as much.
    """
    if (
        min(trains, vehicles, fps, view_m or 1) <= 0
        or min(seed, faults, views, covers, stop_s, shake_px) < 0
        or not all(64 <= side <= 4096 and side % 2 == 0 for side in size)
        or kind not in (None, *get_args(Kind))
    ):
        raise InputError(
            "Counts and rates must be above 0, the size even and from 64 to 4096, and the kind "
            "coach, freight, mixed or hauled."
        )
    folder = new_folder(out)
    for number in tqdm(range(seed, seed + trains), unit="train", delay=1, disable=None):
        rng = np.random.default_rng([7, number])
        build: Any = kind or ("coach", "freight")[number % 2]
        train = build_train(rng, build, vehicles, faults, covers)
        width_m, speed = view_m or rng.uniform(4.8, 6.2), rng.uniform(7, 9.5)
        film = Film(
            train, rng, size, width_m, rng.random() < 0.5, speed * rng.uniform(0.3, 2) / 1e3
        )
        places = _places(train.length_m + 2.4 * width_m, speed, fps, stop_s) - 1.2 * width_m
        drift = np.linspace(-5, 5, len(places))[:, None] * (1, 0.4)
        run = _Pass(film, places, shake_px * (drift + rng.normal(0, 0.5, drift.shape)))
        here = folder / f"pass-{number:03d}" if trains > 1 else folder

        def frame_at(x_m: float, places: Array = places) -> int:
            return int(np.abs(places - x_m).argmin())

        steps = (np.arange(views) - (views - 1) / 2) * min(VIEW_STEP, 1 / max(views, 1)) * width_m
        shown = {frame_at(b.x_m + x) for b in train.bogies for x in steps + rng.uniform(-0.4, 0.4)}
        if shown:
            run.write_labelled(here, sorted(shown), int(rng.integers(30, 92)))
        if video:
            frames = (run.frame(index) for index in range(len(places)))
            write_video(here / VIDEO, frames, fps, BITS_PER_PIXEL)
        truth = {
            "format": TRUTH_FORMAT,
            "frames": len(places),
            "fps": fps,
            "direction": "right" if film.sign > 0 else "left",
            "speed_mps": speed,
            "length_m": train.length_m,
            "px_per_m": film.px_per_m(0.5),  # on the side of the body
            "bogies": [
                {"number": n, "frame": frame_at(bogie.x_m), **asdict(bogie)}
                for n, bogie in enumerate(train.bogies, 1)
            ],
        }
        write_json(here / TRUTH, truth)
    log.info("%s", folder.absolute())
    return folder


def _places(length_m: float, speed_mps: float, fps: float, stop_s: float) -> Array:
    """Distance covered at each frame. Slowing and starting take two seconds each."""
    seconds = length_m / speed_mps + (stop_s + 2 if stop_s else 0)
    times = np.arange(0, seconds, 1 / fps)
    pace = ((np.abs(times - seconds / 2) - stop_s / 2) / 2).clip(0, 1) if stop_s else times * 0 + 1
    return np.cumsum(pace * speed_mps / fps)


@dataclass(frozen=True)
class _Pass:
    film: Film
    places: Array  # (frames,), metres
    sways: Array  # (frames, 2), pixels

    def frame(self, index: int) -> Array:
        return self.film.frame(self.places[index], index, self.sways[index])

    def write_labelled(self, folder: Path, indices: list[int], quality: int) -> None:
        coco, pieces = CocoWriter(), self.film.pieces
        for index in indices:
            name = f"frames/frame_{index:06d}.jpg"
            write_image(folder / name, self.frame(index), quality)
            owners, areas = self.film.labels(self.places[index], self.sways[index])
            owners, counts = np.asfortranarray(owners), np.bincount(owners.ravel())
            coco.add_picture(name, self.film.size)
            for n in np.flatnonzero(counts[1:]).tolist():
                if n == len(pieces):
                    coco.add_mask(OBSTRUCTION, owners == n + 1)
                    continue
                piece = pieces[n]
                label = joined_label(str(piece.name), piece.condition)
                coco.add_mask(label, owners == n + 1, counts[n + 1] < MIN_VISIBLE * areas[n])
        coco.write(folder / "annotations.json")
