"""A train: its vehicles, their bogies, and what is wrong with them."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from railzoo.bogie.simulate.bogies import coach_bogie, freight_bogie, locomotive_bogie
from railzoo.bogie.simulate.shapes import Piece, bar, blob, disc, rect
from railzoo.core.masks import FOREIGN, OBSTRUCTION

Kind = Literal["coach", "freight", "mixed", "hauled"]  # the last: a locomotive, then wagons
BUILDS = {"coach": (coach_bogie, 22.3, 14.78), "freight": (freight_bogie, 10.7, 6.5)}  # m
LOCOMOTIVE = (locomotive_bogie, 20.5, 12.0)
SPRINGS = ("primary spring", "bolster spring", "spring group")
LINKS = ("anchor link", "shock absorber", "safety strap", "hanger")
PRONE = {
    "broken": (*SPRINGS, *LINKS, "binding screw"),
    "missing": (*SPRINGS, *LINKS, "binding screw", "brake block", "dashpot", "axle box"),
    "hanging": LINKS,
    "dragging": ("brake rod", "safety strap", "shock absorber"),
}
CUT_M = (0.035, 0.08)


@dataclass(frozen=True)
class Bogie:
    kind: str
    vehicle: int
    x_m: float  # of its middle, behind the front of the train
    faults: list[dict[str, str]]  # each a `part` and a `fault`
    covered: bool


@dataclass(frozen=True)
class Train:
    pieces: list[Piece]  # x runs from the front of the train to its rear
    bogies: list[Bogie]
    length_m: float


def build_train(
    rng: np.random.Generator, kind: Kind, vehicles: int, faults: float, covers: float
) -> Train:
    """Each bogie has `faults` faults on average, or with a chance of `covers` is partly hidden."""
    designs = {name: draw(rng) for name, (draw, *_) in BUILDS.items()}
    builds = BUILDS | {"locomotive": LOCOMOTIVE}
    if kind == "hauled":
        designs["locomotive"] = locomotive_bogie(rng)
    pieces, bogies, front = [], [], 0.0
    for vehicle in range(vehicles):
        build = list(BUILDS)[vehicle * 2 // vehicles] if kind == "mixed" else kind
        if kind == "hauled":
            build = "freight" if vehicle else "locomotive"
        _, length, apart = builds[build]
        floor = max(piece.bounds[1, 1] for piece in designs[build]) + 0.02
        middle = front + length / 2
        pieces += [piece.shifted(middle) for piece in _body(rng, length, apart, floor)]
        for x in (middle - apart / 2, middle + apart / 2):
            parts = [p.mirrored() for p in designs[build]] if x > middle else list(designs[build])
            covered = bool(rng.random() < covers)
            count = 0 if covered else int(faults + rng.random())
            done = [_damage(parts, rng) for _ in range(count)]
            parts += [_cover(rng, floor)] if covered else []
            pieces += [piece.shifted(x) for piece in parts]
            bogies.append(Bogie(build, vehicle + 1, x, done, covered))
        front += length
    return Train(pieces, bogies, front)


def _damage(parts: list[Piece], rng: np.random.Generator) -> dict[str, str]:
    """Give one of `parts` a fault, in place."""
    fault = str(rng.choice([*PRONE, FOREIGN], p=[0.33, 0.25, 0.16, 0.13, 0.13]))
    prone = PRONE.get(fault, ())
    open_to = [n for n, p in enumerate(parts) if p.name in prone and p.condition == "sound"]
    if not open_to:
        x, y = rng.uniform([-1.0, 0.3], [1.0, 0.8])
        shape = [blob(x, y, rng.uniform(0.17, 0.27), rng)]
        parts.append(Piece(FOREIGN, 0.46, shape, paint=str(rng.choice(["any", "bogie"]))))
        return {"part": FOREIGN, "fault": FOREIGN}
    part = parts.pop(rng.choice(open_to))
    low, high = part.bounds
    middle, upright = (low + high) / 2, high[1] - low[1] > 0.4 * (high[0] - low[0])
    side = rng.choice([-1, 1])
    if fault == "broken":
        at = middle + (high - low) * rng.uniform(-0.2, 0.2) * ((0, 1) if upright else (1, 0))
        slant = rng.uniform(-0.35, 0.35)
        across = np.array([1, slant] if upright else [slant, 1])
        part = replace(part, holes=[bar(at - across, at + across, rng.uniform(*CUT_M))])
    elif fault == "hanging" and upright:
        part = part.turned(np.array([middle[0], high[1]]), side * rng.uniform(0.35, 0.7))
    elif fault == "hanging":
        pivot = np.array([middle[0] + side * (high[0] - middle[0] - 0.06), middle[1]])
        part = part.turned(pivot, side * rng.uniform(0.6, 1.0))
    elif fault == "dragging":
        part = part.turned(middle, side * (rng.uniform(0.7, 1.1) if upright else 0.1))
        part = part.shifted(0, -rng.uniform(0.03, 0.08) - part.bounds[0, 1])
    if fault != "missing":
        depth = part.depth if fault == "broken" else 0.44
        parts.append(replace(part, condition=fault, depth=depth))
    return {"part": str(part.name), "fault": fault}


def _cover(rng: np.random.Generator, floor: float) -> Piece:
    """A sheet that hangs from the body."""
    x, width, hem = rng.uniform([-1.2, 0.6, 0.1], [0.5, 1.0, 0.3])
    edge = [(at, hem + rng.uniform(0, 0.08)) for at in np.linspace(x + width, x, 5)]
    folds = [(rect(at, hem, at + 0.04, floor), -0.4) for at in x + width * rng.random(4)]
    sheet = np.array([(x, floor + 0.1), (x + width, floor + 0.1), *edge])
    return Piece(OBSTRUCTION, 0.6, [sheet], relief=folds, paint=str(rng.choice(["any", "body"])))


def _body(rng: np.random.Generator, length: float, apart: float, floor: float) -> list[Piece]:
    """The body, and gear below it in the bogies' own paint."""
    end, roof, sill = length / 2 - 0.4, floor + rng.uniform(1.8, 2.6), floor + 0.1
    ribs = np.arange(-end, end, rng.choice([0.28, 0.9, 1.5]))
    relief = [(rect(x, sill, x + 0.09, roof), 0.5) for x in ribs]
    for x, y, w, h, height in rng.uniform(
        [-end, sill, 0.05, 0.04, -1], [end, roof, 0.9, 0.5, 1], (round(4 * length), 5)
    ):
        relief.append((rect(x, y, x + w, y + h), height))
    pieces = [
        Piece(None, 0.5, [rect(-end, sill, end, roof)], relief=relief, paint="body"),
        Piece(None, -0.3, [rect(-end, floor - 0.15, end, sill + 0.3)], paint="shadow"),
        Piece(None, -0.8, [rect(-length / 2, 0.85, length / 2, 1.1)]),
    ]
    room = apart / 2 - (2.6 if length > 15 else 2.0)
    for x, low, size in rng.uniform([-room, 0.3, 0.1], [room, 0.8, 0.5], (round(2 * room) + 2, 3)):
        stay = bar((x, low), (x + rng.uniform(-0.3, 0.3), sill), rng.uniform(0.03, 0.08))
        shapes = [rect(x - size, low, x + size, floor), disc(x, low + size / 2, size / 2), stay]
        pieces.append(Piece(None, rng.uniform(-0.5, 0.4), [shapes[rng.integers(3)], stay]))
    return pieces
