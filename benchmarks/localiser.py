"""How often the rail finder finds the right heads, and how often it finds one that is not there.

python -m benchmarks.localiser DATA
"""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.core.errors import NotInspectable
from railzoo.io.images import ImageReader
from railzoo.rail.geometry import Rail
from railzoo.rail.localisation import find_rails

ENDS = np.array([-0.4, 0.4])
RAIL_COLUMNS = np.s_[150:370]  # of a rail400 frame at quarter scale


def rails_in(grey: Array) -> list[Rail]:
    try:
        return find_rails(grey, grey.shape[::-1])
    except NotInspectable:
        return []


def read(paths: Iterable[Path], shrink: int = 1) -> list[Array]:
    return [ImageReader(path).grey(shrink) for path in sorted(paths)]


def followed_when_turned(frames: list[Array], degrees: float) -> Iterator[bool]:
    """Whether both ends of the head are placed within a quarter of its width."""
    for grey in frames:
        rail, (height, width) = max(rails_in(grey), key=lambda r: r.width), grey.shape
        turn = cv2.getRotationMatrix2D((rail.centre * width, height / 2), degrees, 1)
        turned = cv2.warpAffine(grey, turn, (width, height), borderMode=cv2.BORDER_REPLICATE)
        expected = rail.centre_at(ENDS) + np.tan(np.radians(degrees)) * ENDS * height / width
        yield any(
            np.abs(seen.centre_at(ENDS) - expected).max() < rail.width / 4 and not seen.sideways
            for seen in rails_in(turned)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the real data sets")
    data = parser.parse_args().data
    frames = read((data / "rail400/images/test").iterdir(), 4)
    wagons = sorted((data / "india-wagons").glob("*.jpg"))
    sets = {
        "sound-rail": read((data / "sound-rail").iterdir()),
        "track-frames": read((data / "track-frames").iterdir()),
        "rail400 test": frames,
        "the same, inverted": [255 - grey for grey in frames],
        "the same, in pairs side by side": [
            *map(np.hstack, zip(frames, frames[::-1], strict=True))
        ],
        "the same, with the rail cut out": [np.delete(grey, RAIL_COLUMNS, 1) for grey in frames],
        "india-wagons, the half not trained on": read(wagons[len(wagons) // 2 :]),
        "carparts": read(sorted((data / "carparts").rglob("*.jpg"))[::5]),
    }
    for name, images in sets.items():
        counts = np.bincount([len(rails_in(grey)) for grey in images], minlength=3)
        print(f"{name}: no head in {counts[0]}, one in {counts[1]}, two in {counts[2]}")
    for degrees in (5, 10, 20, 30):
        followed = [*followed_when_turned(frames, degrees), *followed_when_turned(frames, -degrees)]
        print(f"rail400 test, turned by ±{degrees}°: {sum(followed)} of {len(followed)} followed")


if __name__ == "__main__":
    main()
