"""Score a diff of simulated runs against the simulator's truth."""

import numpy as np


def share_right(changes, marks, true_mm):
    """The share of true defects with exactly their own state. Each stray entry counts as wrong.

    `true_mm(finding, is_new)` undoes a run's drift and direction.
    """
    target = {mark.along_mm: mark.change for mark in marks if mark.label == "defect"}
    places, said, stray = np.array(list(target)), {}, 0
    for change in (change for change in changes.changes if change.latest.defect):
        sides = [true_mm(f, new) for new, f in enumerate((change.old, change.new)) if f]
        nearest = places[np.abs(places - sides[0]).argmin()]
        if max(abs(side - nearest) for side in sides) < 100:
            said.setdefault(nearest, []).append(change.state)
        else:
            stray += 1
    return sum(said.get(place) == [state] for place, state in target.items()) / (
        len(target) + stray
    )
