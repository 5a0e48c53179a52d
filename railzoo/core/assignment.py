"""One-to-one assignment, the best pairs first."""

import numpy as np

from railzoo.core.detections import Array


def greedy_pairs(candidates: Array, costs: Array | None = None) -> list[tuple[int, int]]:
    """Of `candidates` (n, 2), each pair whose members no cheaper pair has taken, in that order.

    Of equal costs, or with no `costs`, the earlier candidate comes first.
    """
    ranked = candidates if costs is None else candidates[np.argsort(costs, kind="stable")]
    partner_of: dict[int, int] = {}
    taken = set()
    for first, second in ranked.tolist():
        if first not in partner_of and second not in taken:
            partner_of[first] = second
            taken.add(second)
    return list(partner_of.items())
