"""Compare two inspections rail by rail, and only as far as their models allow."""

from collections import Counter
from itertools import permutations, product

from msgspec.structs import replace

from railzoo.core.errors import InputError
from railzoo.rail.findings import Inspection
from railzoo.rail.quality import BREAK, DAMAGE_CLASSES
from railzoo.rail.survey.changes import (
    REPEAT_SPREAD,
    STATES,
    TURNED_ODDS,
    Change,
    Changes,
    compare_rail,
)

SIDES = ("left", "top", "middle", "bottom", "right")


def compare(old: Inspection, new: Inspection) -> Changes:
    _require_one_track(old, new)
    before, after = _each_rail(old), _each_rail(new)
    fits = {
        (i, j): compare_rail(before[i], after[j])
        for i, j in product(range(len(before)), range(len(after)))
    }
    pairs = _pair_rails({pair: fit[1].score for pair, fit in fits.items()}, len(before), len(after))
    changes = [change for pair in pairs for change in fits[pair][0]]
    for i in set(range(len(before))) - {i for i, _ in pairs}:
        changes += [Change("not inspected", finding, None) for finding in before[i].findings]
    for j in set(range(len(after))) - {j for _, j in pairs}:
        changes += [Change("new", None, finding, False) for finding in after[j].findings]
    warnings = _allow_for_models(changes, old, new)
    if len(before) != len(after):
        warnings.append(f"The old run shows {len(before)} rails, and the new one {len(after)}.")
    changes.sort(
        key=lambda c: (c.latest.label != BREAK, not c.latest.defect, STATES.index(c.state))
    )
    counts = Counter(change.state for change in changes if change.latest.defect)
    return Changes(
        counts={state: counts[state] for state in STATES},
        alignment="by findings" if all(fits[pair][1].sure for pair in pairs) else "unsure",
        growth_beyond=REPEAT_SPREAD,
        warnings=warnings,
        changes=changes,
    )


def _require_one_track(old: Inspection, new: Inspection) -> None:
    for key in ("line", "rail"):
        names = [str(run.survey[key]) for run in (old, new) if run.survey.get(key)]
        if len({name.casefold() for name in names}) > 1 and (
            key == "line" or not (old.rails or new.rails)
        ):
            raise InputError(
                f"These are of {key} {names[0]} and {key} {names[1]}. Compare one rail."
            )
    if (old.coverage.inspected_m is None) != (new.coverage.inspected_m is None):
        raise InputError("Only one inspection has a scale. Inspect both with one, or both without.")


def _each_rail(run: Inspection) -> list[Inspection]:
    """An inspection of one rail for each of its rails, in their order across the picture."""
    rails = sorted(run.rails, key=lambda rail: SIDES.index(rail.side))
    return [
        replace(
            run,
            coverage=rail.coverage,
            findings=[finding for finding in run.findings if finding.rail_number == rail.number],
        )
        for rail in rails
    ] or [run]


def _pair_rails(scores: dict[tuple[int, int], float], old: int, new: int) -> list[tuple[int, int]]:
    """The old and new rails that fit best. They change sides if the vehicle was turned round."""
    count = min(old, new)
    options = [
        sorted(zip(before, after, strict=True))
        for before in permutations(range(old), count)
        for after in permutations(range(new), count)
    ]
    return max(
        options, key=lambda pairs: sum(scores[i, j] + TURNED_ODDS * (i != j) for i, j in pairs)
    )


def _allow_for_models(changes: list[Change], old: Inspection, new: Inspection) -> list[str]:
    """A finding that one run's model or threshold could have hidden was not looked for by it.

    Changes those in place, and returns what to tell the user.
    """
    was, now = (float(run.model.get("min_score", 0)) for run in (old, new))
    other_model = old.model.get("sha256") != new.model.get("sha256")
    for change in changes:
        by_network = change.latest.label not in DAMAGE_CLASSES
        if change.state == "not seen again" and (other_model or (by_network and now > was)):
            change.state = "not inspected"
        if change.state == "new" and (other_model or (by_network and was > now)):
            change.inspected_before = False
    if not other_model and was == now:
        return []
    what = "different models" if other_model else "different thresholds"
    return [
        f"The runs were made with {what} (--min-score {was:g}, then {now:g}), so a finding that "
        "only one has may be no change. Inspect both runs' frames with one model and threshold."
    ]
