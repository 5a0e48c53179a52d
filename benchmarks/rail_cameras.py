"""Two rails, video and overlapping frames, made from real rail400 frames, against the plain frames.

    python benchmarks/rail_cameras.py DATA/rail400 --split test

The split's frames are joined into one rail, with their heads in line. A camera is then moved over
it at a speed that varies by a tenth, or is stopped and reversed; or a second rail is set beside it.
"""

import argparse
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

import railzoo
from railzoo.io.images import ImageReader, write_image
from railzoo.io.video import write_video

LINES, MM_PER_PX = 2000, 0.8
NOISE = 1.0  # grey levels, new in each frame
BITS_PER_PIXEL = 0.15
SAME_PLACE_PX = 150


def joined_rail(folder: Path, model, count: int | None) -> np.ndarray:
    frames = []
    for path in sorted(folder.glob("*.jpg"))[:count]:
        grey = ImageReader(path).grey()
        centre = model.predict(path).rail.centre
        frames.append(np.roll(grey, round((0.5 - centre) * grey.shape[1]), axis=1))
    return np.vstack(frames)


def tops(length: int, overlap: float, manoeuvre: bool) -> list[int]:
    """The first line of each frame. With `manoeuvre` the train stops half way and backs up."""
    last, lines = length - LINES, [0.0]
    while lines[-1] < last:
        advance = (1 - overlap) * LINES * (1 - 0.1 * np.sin(len(lines) / 5) ** 2)
        lines.append(min(lines[-1] + advance, last))
    if manoeuvre:
        half, back = len(lines) // 2, round(3 / (1 - overlap))
        retreat = lines[half - back : half]
        lines[half:half] = [lines[half]] * 10 + retreat[::-1] + [retreat[0]] * 5 + retreat
    return [round(line) for line in lines]


def filmed(rail: np.ndarray, lines: Iterable[int]) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(0)
    noise = rng.normal(0, NOISE, (2 * LINES, rail.shape[1])).round().astype(np.int8)
    for top in lines:
        grain = noise[rng.integers(LINES) :][:LINES]
        yield cv2.add(rail[top : top + LINES], grain, dtype=cv2.CV_8U)


def as_folder(path: Path, frames: Iterable[np.ndarray]) -> Path:
    for number, frame in enumerate(frames):
        write_image(path / f"frame_{number:05}.jpg", frame, quality=95)
    return path


def as_video(path: Path, frames: Iterable[np.ndarray]) -> Path:
    colour = (cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB) for frame in frames)
    write_video(path.with_suffix(".mp4"), colour, 30, BITS_PER_PIXEL)
    return path.with_suffix(".mp4")


def side_by_side(rail: np.ndarray) -> Iterator[np.ndarray]:
    """The rail's first half on the left, and its second on the right."""
    frames = np.split(rail[:, 512:1536], len(rail) // LINES)
    half = len(frames) // 2
    return map(np.hstack, zip(frames[:half], frames[half:], strict=True))


def defects(inspection) -> np.ndarray:
    """Their places along the joined rail."""
    rail_px = inspection.frames * LINES if inspection.rails else 0
    findings = [finding for finding in inspection.findings if finding.defect]
    return np.array([f.along_px + (f.rail_number - 1) * rail_px for f in findings])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rail400", type=Path)
    parser.add_argument("--split", default="val")
    parser.add_argument("--frames", type=int, help="default: all")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the inputs for another run")
    args = parser.parse_args()
    model = railzoo.load()
    rail = joined_rail(args.rail400 / "images" / args.split, model, args.frames)
    rail = rail[: len(rail) // (2 * LINES) * 2 * LINES]

    def film(overlap: float, manoeuvre: bool = False) -> Iterator[np.ndarray]:
        yield from filmed(rail, tops(len(rail), overlap, manoeuvre))

    cases = {
        "plain frames": (as_folder, np.split(rail, len(rail) // LINES)),
        "two rails": (as_folder, side_by_side(rail)),
        "frames, 20% overlap": (as_folder, film(0.2)),
        "frames, 60% overlap": (as_folder, film(0.6)),
        "video, 20% overlap": (as_video, film(0.2)),
        "video, 50% overlap": (as_video, film(0.5)),
        "video, 90% overlap": (as_video, film(0.9)),
        "video, 70%, stops and reverses": (as_video, film(0.7, manoeuvre=True)),
    }
    print("| Input | Frames | Defects | Plain ones found again | Length, m | Not inspected |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        plain = None
        for number, (name, (write, frames)) in enumerate(cases.items()):
            path = (args.keep or Path(scratch)) / f"{args.split}-{number}"
            source = next(path.parent.glob(f"{path.name}*"), None) or write(path, frames)
            result = railzoo.inspect_rail(source, model=model, mm_per_px_along=MM_PER_PX)
            places = defects(result)
            plain = places if plain is None else plain
            again = (np.abs(plain[:, None] - places) < SAME_PLACE_PX).any(1).sum()
            coverages = [each.coverage for each in result.rails] or [result.coverage]
            length_m = sum(coverage.inspected_m for coverage in coverages)
            causes = sorted({gap.cause for gap in result.not_inspected})
            gaps = f"{len(result.not_inspected)} {', '.join(causes)}"
            cells = name, result.frames, len(places), again, f"{length_m:.2f}", gaps
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
