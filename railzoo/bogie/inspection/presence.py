"""Which parts a bogie should have, and whether those that were outlined are really there."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

import numpy as np

from railzoo.bogie.inspection.judging import Slot
from railzoo.bogie.predictor import sigmoid

USUALLY = 0.6  # of like bogies must show a part, for its absence on one to mean it is missing
MIN_PEERS = 2
STRAY_SHARE = 0.12  # a part that was seen once, on fewer bogies than this, was a false outline
CONFIDENCE_WEIGHT = 2  # of a fall in confidence, against the same fall in the share of area
REMNANT, REMNANT_SPREADS, STEEPNESS = 0.85, 7, 8


@dataclass
class Census:
    """One class of part, over the train's bogies of one type on which its place was in sight."""

    having: list[int] = field(default_factory=list)  # the vehicle of each bogie that has it
    lacking: list[int] = field(default_factory=list)  # the numbers of those that have none
    outlined: list[Slot] = field(default_factory=list)

    def add(self, bogie: int, vehicle: int, slots: Sequence[Slot]) -> None:
        """Count one bogie, from its slots for this class."""
        present = [slot for slot in slots if slot.present]
        self.outlined += present
        if present:
            self.having.append(vehicle)
        elif any(slot.views for slot in slots):
            self.lacking.append(bogie)

    @property
    def is_fitted(self) -> bool:
        """Whether any bogie has it, so that the camera can make it out and it may be due."""
        seen = len(self.having)
        return seen > 1 or seen > STRAY_SHARE * (seen + len(self.lacking))

    def expects(self, vehicle: int, optional: bool) -> bool:
        """Whether it is missing from a bogie of `vehicle` that does not show it."""
        seen, looked = len(self.having), len(self.having) + len(self.lacking)
        if looked <= MIN_PEERS and not optional:
            return True
        on_other_bogie = optional and seen > 1 and vehicle in self.having  # both are of one build
        return on_other_bogie or (seen > 0 and seen >= USUALLY * (looked - 1))

    def remnant_chances(self) -> dict[int, float]:
        """For each outlined slot, by its `id`, the chance that the part is in fact gone.

        A segmenter that knows where a part belongs paints a little of it there even if it is
        gone, and the classifier passes what it was never shown. Such an outline is smaller and
        less sure than the same part's elsewhere on the train.
        """
        if len(self.outlined) < 2:
            return {}
        fills, scores = np.array([(median(s.fills), median(s.scores)) for s in self.outlined]).T
        usual_fill, usual_score = (
            np.quantile(own, 0.5, method="higher") for own in (fills, scores)
        )
        shortfalls = 1 - fills / usual_fill + CONFIDENCE_WEIGHT * (usual_score - scores)
        spread = 1.48 * float(np.median(np.abs(shortfalls - np.median(shortfalls))))
        limit = max(REMNANT, REMNANT_SPREADS * spread * (len(fills) > 2 * MIN_PEERS))
        chances = sigmoid(STEEPNESS * (shortfalls / limit - 1))
        return dict(zip(map(id, self.outlined), chances.tolist(), strict=True))
