"""Vehicles, from the gaps between bogies."""

from collections.abc import Sequence
from itertools import pairwise

COUPLING_GAP = 2.05  # bogie lengths between centres, for a pair with no others to go by
CLEARLY_SHORTER = 0.9


def vehicles(places: Sequence[float], lengths: Sequence[float]) -> list[int]:
    """Each bogie's vehicle, from 1. Across a coupling the gap is shorter than along a vehicle."""
    gaps = [b - a for a, b in pairwise(places)]
    numbers = [1] * bool(places)
    for n, gap in enumerate(gaps):
        beside = [*gaps[max(n - 1, 0) : n], *gaps[n + 1 : n + 2]]
        coupling = (
            gap < CLEARLY_SHORTER * min(beside) if beside else gap < COUPLING_GAP * lengths[n]
        )
        full = numbers[-2:].count(numbers[-1]) == 2
        numbers.append(numbers[-1] + (coupling or full))
    return numbers
