"""Which model to pick, or why none can be."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from railzoo.core.comparison import Comparison, Entry
from railzoo.report.comparison.figures import CLEAN, found_nothing, summary, undertrained

MORE_BUDGET = "Raise --max_images, and compare again."


@dataclass(frozen=True)
class Pick:
    purpose: str
    model: str | None
    why: str


def picks(comparison: Comparison) -> list[Pick]:
    """One for accuracy and one for speed, both by mAP50 on clean frames."""
    usable = [e for e in comparison.entries if summary(e, CLEAN, "mAP50") and not found_nothing(e)]
    ranked = sorted(usable, key=lambda entry: -_map50(entry)[0])
    if not ranked:
        finished = any(entry.finished for entry in comparison.entries)
        why = f"No model found anything. {MORE_BUDGET}" if finished else "Every model failed."
        return [Pick(purpose, None, why) for purpose in ("accuracy", "speed")]
    accuracy = _for_accuracy(ranked, comparison.reference)
    why = " ".join([accuracy.why, *_unequal_terms(ranked[0], comparison.entries)])
    return [replace(accuracy, why=why), _for_speed(ranked, comparison.reference)]


def _unequal_terms(best: Entry, entries: list[Entry]) -> Iterator[str]:
    """Why the highest score may not belong to the best recipe."""
    here = [e for e in entries if e.finished and e.finished[0].origin == "trained"]
    if here and best not in here:
        yield f"{best.name} was trained elsewhere, so its lead may be its budget's."
    if empty := list(filter(found_nothing, here)):
        yield f"{_names(empty)} found nothing, and may only need more training. {MORE_BUDGET}"


def _for_accuracy(ranked: list[Entry], reference: str | None) -> Pick:
    best, *rivals = ranked
    score = f"mAP50 {_map50(best)[0]:.3f}"
    gaining = [entry for entry in rivals if undertrained(entry)]
    close = [entry for entry in rivals if not _clearly_ahead(best, entry, reference)]
    if not rivals:
        return Pick("accuracy", best.name, f"It is the only model that found anything: {score}.")
    if undertrained(best) and gaining:
        why = f"{_names([best, *gaining])} were still gaining, so their scores do not rank them."
        return Pick("accuracy", None, f"{why} {MORE_BUDGET}")
    if close:
        why = f"{best.name} scores highest, {score}, but this data cannot tell it from"
        return Pick("accuracy", None, f"{why} {_names(close)}. More frames or --folds may.")
    why = f"{score}, clearly ahead of the next, {rivals[0].name}, at {_map50(rivals[0])[0]:.3f}."
    if gaining:
        why += f" {_names(gaining)} still gained, and may catch up under a larger budget."
    return Pick("accuracy", best.name, why)


def _for_speed(ranked: list[Entry], reference: str | None) -> Pick:
    """The fastest of those whose accuracy is known: that is, not still gaining."""
    best, fps = ranked[0], {entry.name: entry.cost.fps for entry in ranked if entry.cost}
    timed = sorted((e for e in ranked if e.name in fps), key=lambda entry: -fps[entry.name])
    if not timed:
        return Pick("speed", None, "No model that found anything was timed.")
    if not (pick := next((entry for entry in timed if not undertrained(entry)), None)):
        why = f"{timed[0].name} is the fastest, but it was still gaining, so what its speed costs"
        return Pick("speed", None, f"{why} in accuracy is not known. {MORE_BUDGET}")
    why = f"{fps[pick.name]:.1f} frames a second at mAP50 {_map50(pick)[0]:.3f}"
    if pick is best:
        why += ", which is also the highest."
    elif _clearly_ahead(best, pick, reference):
        why += f", which is {_map50(best)[0] - _map50(pick)[0]:.3f} below {best.name}."
    else:
        why += ", which this data cannot tell from the highest."
    if faster := timed[: timed.index(pick)]:
        why += f" {_names(faster)} ran faster, but still gained in training."
    return Pick("speed", pick.name, why)


def _clearly_ahead(ahead: Entry, behind: Entry, reference: str | None) -> bool:
    """By the paired interval if one of them is the reference; else their own must not overlap."""
    for one, other in ((ahead, behind), (behind, ahead)):
        if one.name == reference and (difference := other.differences.get("mAP50")):
            return difference.is_clear
    return _map50(ahead)[1] > _map50(behind)[2]


def _map50(entry: Entry) -> tuple[float, float, float]:
    return summary(entry, CLEAN, "mAP50") or (0, 0, 0)


def _names(entries: list[Entry]) -> str:
    *first, last = [entry.name for entry in entries]
    return f"{', '.join(first)} and {last}" if first else last
