"""A comparison's tables, with the best value of each column marked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from railzoo.core.comparison import Comparison, Entry
from railzoo.report.comparison.figures import (
    CLEAN,
    COSTS,
    FIGURES,
    SCORES,
    Column,
    found_nothing,
    noises,
    summary,
    undertrained,
)

MODEL = Column("Model")
START = Column("Starts from", "The weights that it had when this comparison began.")
TRAINING = Column("Training", "Only models trained here on one budget are ranked on equal terms.")
STATE = Column(
    "State",
    "An undertrained model still gained in the second half of its budget, so its scores do not "
    "rank it. One that found nothing has no precision or mFI, and is never marked best.",
)
COST_FORMS = {"fps": "{:.1f}", "parameters": "{:,}", "gflops": "{:.2f}", "megabytes": "{:.1f}"}


@dataclass
class Cell:
    text: str = ""
    spread: str = ""
    value: float | None = None  # None if it is not in the running for best
    best: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    rows: list[list[Cell]]
    note: str = ""


CellOf = Callable[[Entry], Cell]


def tables(comparison: Comparison) -> list[Table]:
    entries, noisy = comparison.entries, noises(comparison.entries)
    accuracy = {
        START: lambda entry: Cell(_start(entry)),
        **{SCORES[figure]: _score(CLEAN, figure) for figure in _figures(entries)},
        TRAINING: lambda entry: Cell(_training(entry, comparison.flags)),
        STATE: lambda entry: Cell(_state(entry)),
    }
    differences = {
        Column(FIGURES[name]): _difference(name)
        for name in FIGURES
        if any(name in entry.differences for entry in entries)
    }
    made = [
        _table("Accuracy", entries, accuracy),
        _table(
            f"Difference from {comparison.reference}",
            [entry for entry in entries if entry.differences],
            differences,
            "Each model's figure less the reference's, so higher is better, with a 95% interval "
            "paired over the same frames. It is clear if the interval leaves out zero.",
        ),
        _table(
            "mAP50 with noise",
            [entry for entry in entries if entry.finished and noisy],
            {Column(name, better="higher"): _score(name, "mAP50") for name in (CLEAN, *noisy)},
            "Higher is better. Noise is added to the whole frame, or to the network's input.",
        ),
        _table(
            "Speed and size",
            [entry for entry in entries if entry.cost],
            {column: _cost(name) for name, column in COSTS.items()},
        ),
    ]
    return [table for table in made if table.rows]


def flat_table(comparison: Comparison) -> tuple[list[str], list[list[Any]]]:
    """The headings, and one row of plain numbers for each model."""
    entries = comparison.entries
    columns = {figure: (CLEAN, figure) for figure in _figures(entries)}
    columns |= {f"mAP50 {name}": (name, "mAP50") for name in noises(entries)}
    headings = [f"{name}{end}" for name in columns for end in ("", " low", " high")]
    rows = [
        [
            *(e.name, _start(e), len(e.finished), _state(e)),
            *(value for where in columns.values() for value in summary(e, *where) or [None] * 3),
            *(e.cost and getattr(e.cost, name) for name in COSTS),
            _training(e, comparison.flags),
        ]
        for e in entries
    ]
    return ["model", "start", "seeds", "state", *headings, *COSTS, "training"], rows


def _table(title: str, entries: list[Entry], cells: dict[Column, CellOf], note: str = "") -> Table:
    by_column = [[Cell(entry.name) for entry in entries]]
    for column, cell_of in cells.items():
        by_column.append(list(map(cell_of, entries)))
        if column.better:
            _mark_best(by_column[-1], entries, column.better)
    return Table(title, [MODEL, *cells], list(map(list, zip(*by_column, strict=True))), note)


def _mark_best(cells: list[Cell], entries: list[Entry], better: str) -> None:
    """Cells that read the same share the mark, unless all do.

    A model that found nothing is never marked. If the rest read the same, they must beat it.
    """
    stated = [(c, e) for c, e in zip(cells, entries, strict=True) if c.value is not None]
    running = [cell for cell, entry in stated if not found_nothing(entry)]
    rivals = running if len({cell.text for cell in running}) > 1 else [cell for cell, _ in stated]
    if len({cell.text for cell in rivals}) > 1:
        best = (max if better == "higher" else min)(rivals, key=lambda cell: cell.value or 0)
        for cell in running:
            cell.best = cell.text == best.text


def _figures(entries: Sequence[Entry]) -> list[str]:
    return [name for name in FIGURES if any(summary(entry, CLEAN, name) for entry in entries)]


def _score(condition: str, figure: str) -> CellOf:
    def cell(entry: Entry) -> Cell:
        if not (stated := summary(entry, condition, figure)):
            return Cell()
        value, low, high = stated
        interval = f"({low:.2f} to {high:.2f})" if low < high else ""
        spread = f"± {high - value:.3f}" if len(entry.finished) > 1 else interval
        return Cell(f"{value:.3f}", spread, value)

    return cell


def _difference(figure: str) -> CellOf:
    def cell(entry: Entry) -> Cell:
        if not (by := entry.differences.get(figure)):
            return Cell()
        verdict = "clear" if by.is_clear else "not clear"
        return Cell(f"{by.value:+.3f}", f"({by.low:+.3f} to {by.high:+.3f}), {verdict}")

    return cell


def _cost(name: str) -> CellOf:
    def cell(entry: Entry) -> Cell:
        value = getattr(entry.cost, name)
        return Cell(COST_FORMS[name].format(value), value=value)

    return cell


def _start(entry: Entry) -> str:
    return entry.finished[0].start if entry.finished else ""


def _training(entry: Entry, shared_flags: list[str]) -> str:
    if not entry.finished:
        return ""
    outcome = entry.finished[0]
    images = f", {outcome.images_seen:,} images" if outcome.images_seen else ""
    if outcome.origin != "trained":
        return f"elsewhere{images}"
    own = f" ({' '.join(entry.flags)})" if entry.flags and entry.flags != shared_flags else ""
    return f"here{images}{own}"


def _state(entry: Entry) -> str:
    errors = dict.fromkeys(f"failed: {o.error}" for o in entry.outcomes if o.error)
    empty = sum(outcome.found_nothing for outcome in entry.finished)
    seeds = "" if found_nothing(entry) else f" with {empty} of {len(entry.finished)} seeds"
    words = [f"found nothing{seeds}"] * bool(empty) + ["undertrained"] * undertrained(entry)
    return "; ".join([*words, *errors])
