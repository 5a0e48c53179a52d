"""Turn a classifier's logits into true odds."""

import numpy as np
from scipy.optimize import minimize

from railzoo.core.detections import Array


def platt(logits: Array, sound: Array, fault_rate: float) -> tuple[float, float]:
    """The slope and offset that make `logits` true odds where `fault_rate` of parts are faulty."""
    good, bad = int(sound.sum()), int((~sound).sum())
    if not (good and bad):
        return 1.0, 0.0
    wanted = np.where(sound, (good + 1) / (good + 2), 1 / (bad + 2))

    def cost(line: Array) -> float:
        fitted = line[0] * logits.astype(float) + line[1]
        return float((np.logaddexp(0, fitted) - wanted * fitted).mean())

    slope, offset = minimize(cost, [1.0, 0.0], bounds=[(0.01, 10), (None, None)]).x
    return float(slope), float(offset + np.log((1 - fault_rate) / fault_rate * bad / good))
