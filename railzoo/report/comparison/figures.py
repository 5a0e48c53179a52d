"""The figures of a comparison: what each means, and a model's value of it."""

from dataclasses import dataclass
from statistics import mean, stdev
from typing import Literal

from railzoo.core.comparison import Entry

CLEAN = "clean"


@dataclass(frozen=True)
class Column:
    title: str
    meaning: str = ""
    better: Literal["higher", "lower"] | None = None


SCORES = {
    "precision": Column("Precision", "The share of detections that are right.", "higher"),
    "recall": Column("Recall", "The share of labelled things that are found.", "higher"),
    "mAP50": Column(
        "mAP50", "Average precision over all thresholds, as a mean over classes.", "higher"
    ),
    "mAP50_95": Column(
        "mAP50:95", "mAP at overlaps from 0.5 to 0.95, which rewards tight boxes.", "higher"
    ),
    "AP50/defect": Column("Defect AP50", "Average precision on defects alone.", "higher"),
    "mIoU": Column("Mask mIoU", "The overlap of found and labelled masks, by class.", "higher"),
    "mFI": Column("mFI", "False identification: detections that are false or misnamed.", "lower"),
    "mNI": Column("mNI", "Non-identification: labelled things that nothing matched.", "lower"),
}
COSTS = {
    "fps": Column(
        "FPS", "Frames a second, from file to boxes, with torch on this machine.", "higher"
    ),
    "parameters": Column("Parameters", "The number of weights.", "lower"),
    "gflops": Column("GFLOPs", "Arithmetic for one frame.", "lower"),
    "megabytes": Column("MB", "The size of the weights.", "lower"),
}
FIGURES = {name: column.title for name, column in SCORES.items()}
OF_DETECTIONS = ("precision", "mFI")  # shares of what was found, so undefined if nothing was


def summary(entry: Entry, condition: str, figure: str) -> tuple[float, float, float] | None:
    """The value, then its bootstrap interval for one seed, or a standard deviation each way."""
    scores = [o.scores[condition] for o in entry.finished if condition in o.scores]
    values = [s.figures[figure] for s in scores if figure in s.figures]
    if not values or (figure in OF_DETECTIONS and found_nothing(entry)):
        return None
    if len(values) > 1:
        return mean(values), mean(values) - stdev(values), mean(values) + stdev(values)
    return values[0], *scores[0].intervals.get(figure, (values[0], values[0]))


def found_nothing(entry: Entry) -> bool:
    return bool(entry.finished) and all(outcome.found_nothing for outcome in entry.finished)


def undertrained(entry: Entry) -> bool:
    return any(outcome.undertrained and not outcome.found_nothing for outcome in entry.finished)


def noises(entries: list[Entry]) -> list[str]:
    """The noise conditions that some model was scored under, such as `frame 5%`."""
    conditions = (
        name for entry in entries for outcome in entry.finished for name in outcome.scores
    )
    return [name for name in dict.fromkeys(conditions) if name != CLEAN]
