"""The bogies, as a camera beside the track sees them. Each train's differ a little."""

from dataclasses import replace

import numpy as np

from railzoo.bogie.simulate.shapes import Piece, arc, bar, both_sides, coil, disc, rect

FAR_WHEELS_M = -1.7


def coach_bogie(rng: np.random.Generator) -> list[Piece]:
    """An ICF bogie: wheels of 915 mm, 2896 mm apart, and 16 kinds of part."""
    axle, y, stout = 1.448, 0.4575, rng.uniform(0.92, 1.15)
    wing, top = rng.uniform(0.275, 0.3), rng.uniform(0.93, 0.97)
    half = [
        *_wheels(axle, y),
        Piece(
            "axle box",
            0.3,
            [disc(axle, y, 0.16), rect(axle - wing - 0.12, 0.33, axle + wing + 0.12, 0.42)],
            relief=_cap(axle, y, 0.12, 4),
        ),
        Piece(
            "binding screw",
            0.31,
            [bar((axle, 0.64), (axle, 0.84), 0.065 * stout), bar((axle, 0.8), (axle, 0.87), 0.12)],
        ),
        coil("bolster spring", 0.3, 0.24, 0.31, 0.66, 0.29),
        Piece(
            "hanger",
            0.36,
            [bar((0.5, 0.25), (0.56, 0.86), 0.07 * stout), disc(0.5, 0.25, 0.06)],
            relief=[(disc(0.5, 0.25, 0.025), -0.6), (disc(0.56, 0.82, 0.02), -0.6)],
        ),
        Piece(
            "safety strap",
            0.34,
            [bar((0.76, 0.2), (0.76, 0.82), 0.06 * stout), rect(0.66, 0.19, 0.79, 0.25)],
        ),
    ]
    for side in (-1, 1):
        x, facing = axle + side * wing, np.pi * (side < 0)
        shoe = [arc(axle, y, 0.465, facing - 0.36, facing + 0.36)]
        shoe.append(arc(axle, y, 0.465 + 0.085 * stout, facing + 0.3, facing - 0.3))
        half += [
            coil("primary spring", 0.27, x, 0.42, 0.78, 0.23),
            Piece("dashpot", 0.28, [rect(x - 0.075, 0.21, x + 0.075, 0.33), disc(x, 0.22, 0.05)]),
            Piece("brake block", 0.05, [np.vstack(shoe)]),
        ]
    beam = both_sides([(1.98, top), (1.98, 0.8), (1.8, 0.78), (0.7, 0.78), (0.6, 0.8)])
    web = [(rect(x, 0.83, x + 0.5, top - 0.04), -0.35) for x in np.arange(-1.9, 1.6, 0.55)]
    link = (0.3, 0.73), (1.0, 0.86)
    return [
        *half,
        *(piece.mirrored() for piece in half),
        Piece("frame", 0.24, [beam], relief=web),
        Piece("bolster", 0.31, [rect(-0.42, 0.66, 0.42, 0.8)]),
        Piece("lower spring beam", 0.32, [both_sides([(0.56, 0.31), (0.56, 0.22), (0.4, 0.18)])]),
        Piece(
            "shock absorber",
            0.4,
            [bar((0, 0.24), (0, 0.5), 0.075 * stout), bar((0, 0.48), (0, 0.76), 0.11 * stout)],
        ),
        Piece(
            "anchor link",
            0.42,
            [bar(*link, 0.065 * stout), *(disc(*end, 0.06) for end in link)],
            relief=[(disc(*end, 0.025), -0.6) for end in link],
        ),
        Piece("side bearer", 0.2, [both_sides([(0.2, top - 0.02), (0.15, top + 0.13)])]),
        _brake_rod(1.0, stout),
    ]


def freight_bogie(rng: np.random.Generator) -> list[Piece]:
    """A three-piece bogie. The end of its bolster counts as side frame. Some show a brake rod."""
    axle, y = rng.uniform(0.92, 1.02), rng.uniform(0.43, 0.5)
    top, seat, nest = y + rng.uniform(0.28, 0.36), rng.uniform(0.27, 0.32), rng.uniform(0.24, 0.3)
    roof, cap, jaw = seat + rng.uniform(0.24, 0.3), rng.uniform(0.11, 0.14), y + 0.24
    outline = [(0.45, top), (axle + 0.14, jaw), (axle + 0.25, y + 0.1), (axle + 0.23, y - 0.12)]
    outline += [(axle + 0.15, y - 0.12), (axle + 0.15, y + 0.13), (axle - 0.15, y + 0.13)]
    outline += [(axle - 0.15, y - 0.12), (axle - 0.26, y - 0.04), (nest + 0.1, seat - 0.11)]
    window = np.array(
        [(nest + 0.09, top - 0.11), (axle - 0.3, y + 0.13), (nest + 0.1, seat + 0.07)]
    )
    pockets = [rect(x, roof + 0.03, x + 0.13, top - 0.12) for x in (-0.15, 0.02)]
    count = rng.integers(3, 5)
    coils = [
        coil("", 0, x, seat, roof, 1.85 * nest / count)
        for x in (np.arange(count) + 0.5) * 2 * nest / count - nest
    ]
    opening = rect(-nest, seat, nest, roof)
    half = [
        *_wheels(axle, y),
        Piece(
            "axle box",
            0.28,
            [disc(axle, y, cap), rect(axle - cap, y + 0.04, axle + cap, y + 0.13)],
            relief=_cap(axle, y, 0.75 * cap, 3),
        ),
    ]
    return [
        *half,
        *(piece.mirrored() for piece in half),
        Piece(
            "side frame",
            0.24,
            [both_sides(outline)],
            [window, window * (-1, 1), opening],
            [(pocket, -0.9) for pocket in pockets],
        ),
        Piece(
            "spring group",
            0.22,
            [opening],
            relief=[(opening, -1), *(mark for spring in coils for mark in spring.relief[1:])],
        ),
        *([_brake_rod(0.62, rng.uniform(0.92, 1.15))] if rng.random() < 0.5 else []),
    ]


def locomotive_bogie(rng: np.random.Generator) -> list[Piece]:
    """Three axles under one frame, each axle box between two springs. Wheels of 1092 mm."""
    apart, y, wing = rng.uniform(1.75, 2.05), 0.546, rng.uniform(0.28, 0.34)
    low, top = rng.uniform(0.86, 0.92), rng.uniform(1.08, 1.18)
    beam = both_sides([(apart + 0.6, top), (apart + 0.7, low + 0.1), (apart + 0.5, low)])
    web = [(rect(x, low + 0.05, x + 0.7, top - 0.05), -0.3) for x in np.arange(-2.2, 1.8, 0.92)]
    pieces = [Piece("frame", 0.24, [beam], relief=web)]
    for x in (-apart, 0, apart):
        box = [disc(x, y, 0.19), rect(x - wing - 0.12, y - 0.14, x + wing + 0.12, y - 0.04)]
        pieces += [*_wheels(x, y), Piece("axle box", 0.3, box, relief=_cap(x, y, 0.14, 6))]
        pieces += [coil("primary spring", 0.27, x + n, y - 0.04, low, 0.22) for n in (-wing, wing)]
    return pieces


def _wheels(x: float, radius: float) -> list[Piece]:
    rings = [(disc(x, radius, 0.85 * radius), -0.4), (disc(x, radius, 0.4 * radius), 0.1)]
    near = Piece("wheel", 0, [disc(x, radius, radius)], relief=rings)
    return [near, replace(near, name=None, depth=FAR_WHEELS_M, paint="shadow")]


def _cap(x: float, y: float, radius: float, bolts: int) -> list[tuple[np.ndarray, float]]:
    ring = arc(x, y, 0.6 * radius, 0.5, 0.5 + 2 * np.pi)[:: 39 // bolts + 1]
    return [(disc(x, y, radius), 0.5), *((disc(a, b, 0.018), -0.5) for a, b in ring)]


def _brake_rod(reach: float, stout: float) -> Piece:
    ends = [disc(x, 0.11, 0.045) for x in (-reach, reach)]
    return Piece("brake rod", 0.2, [bar((-reach, 0.11), (reach, 0.11), 0.055 * stout), *ends])
