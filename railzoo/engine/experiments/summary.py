"""From trials to the rows of a comparison: means over folds, and differences from a reference."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from railzoo.annotations.results import PREDICTIONS, read_coco_results
from railzoo.core.comparison import Entry, Outcome, Scores, Trial
from railzoo.core.samples import class_key
from railzoo.engine.experiments.paired import Resampled, differences, mean_figures
from railzoo.metrics.evaluation import Evaluation, ImageResult

log = logging.getLogger(__name__)


class Done(NamedTuple):
    """A trial that was run."""

    trial: Trial
    outcome: Outcome
    results: Path  # the folder of its predictions and labels


class _Scored(NamedTuple):
    """One seed of a model, ready to be paired with another that has the same `test`."""

    resampled: Resampled
    test: Any  # the match rule, and each fold's images with their classes of true boxes


def summarise(done: Sequence[Done], reference: str | None) -> tuple[list[Entry], str | None]:
    """A row for each model, and the name of the reference: by default the best in mAP50."""
    models = defaultdict[str, dict[int, list[Done]]](lambda: defaultdict(list))
    for each in done:
        models[each.trial.name][each.trial.seed].append(each)
    entries, scored = [], defaultdict(list)
    for name, seeds in models.items():
        entry = Entry(name, [])
        for folds in seeds.values():
            folds.sort(key=lambda each: each.trial.fold or 0)
            outcome = _over_folds(folds) if folds[0].trial.folds else folds[0].outcome
            needed = folds[0].trial.folds or len(models) > 1
            if needed and not outcome.error and (seed := _scored(folds)):
                scored[name].append(seed)
                if folds[0].trial.folds:
                    outcome.scores["clean"].intervals = seed.resampled.intervals()
            entry.outcomes.append(outcome)
            entry.flags = folds[0].trial.flags if outcome.origin == "trained" else []
        entries.append(entry)
    return entries, _pair(entries, scored, reference) if len(scored) > 1 else None


def _pair(
    entries: list[Entry], scored: dict[str, list[_Scored]], reference: str | None
) -> str | None:
    """Give each entry its differences from the reference, and return that one's name."""

    def map50(name: str) -> float:
        return mean_figures([seed.resampled.values for seed in scored[name]]).get("mAP50", 0)

    reference = reference or max(scored, key=map50)
    if reference not in scored:
        log.warning("The reference, %s, has no result, so no differences are given.", reference)
        return None
    theirs = scored[reference]
    for entry in (entry for entry in entries if entry.name in scored.keys() - {reference}):
        ours = scored[entry.name]
        if all(seed.test == theirs[0].test for seed in (*ours, *theirs)):
            entry.differences = differences(
                *([seed.resampled for seed in side] for side in (ours, theirs))
            )
        else:
            log.warning(
                "%s was scored on other images or labels than %s, or by another match rule, so "
                "their figures cannot be compared.",
                entry.name,
                reference,
            )
    return reference


def _over_folds(folds: list[Done]) -> Outcome:
    """One seed's outcome: the mean of its folds, which must all have finished."""
    outcomes, wanted = [each.outcome for each in folds], folds[0].trial.folds
    if failed := next((outcome for outcome in outcomes if outcome.error), None):
        return failed
    if len(outcomes) != wanted:
        return Outcome(error=f"{len(outcomes)} of {wanted} folds ran. Name it again to go on")
    scores = {
        condition: Scores(mean_figures([each.scores[condition].figures for each in outcomes]), {})
        for condition in outcomes[0].scores
    }
    return replace(
        outcomes[0],
        undertrained=any(outcome.undertrained for outcome in outcomes),
        found_nothing=all(outcome.found_nothing for outcome in outcomes),
        scores=scores,
        by_fold=[outcome.scores["clean"].figures for outcome in outcomes],
    )


def _scored(folds: list[Done]) -> _Scored | None:
    """None for a trial from before predictions were saved."""
    evaluations, test = [], []
    for _, outcome, results in folds:
        if not (results / PREDICTIONS).is_file():
            return None
        classes, boxes = read_coco_results(results)
        names = sorted(boxes)
        frames = [ImageResult(*boxes[name]) for name in names]
        evaluations.append(Evaluation(frames, classes, outcome.rule, outcome.level))
        labels = [sorted(class_key(classes[n]) for n in frame.target.labels) for frame in frames]
        test.append((outcome.rule, outcome.level, names, labels))
    return _Scored(Resampled(evaluations), test)
