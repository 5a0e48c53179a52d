"""A comparison as Markdown, CSV, HTML and plots."""

import re
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from railzoo.core.comparison import Comparison, Entry
from railzoo.io.documents import write_json
from railzoo.io.files import write_text
from railzoo.io.tables import write_csv
from railzoo.report.page import write_page
from railzoo.report.plots import figure_axes

FIGURES = {
    "precision": "Precision",
    "recall": "Recall",
    "mAP50": "mAP50",
    "mAP50_95": "mAP50:95",
    "AP50/defect": "Defect AP50",
    "mIoU": "Mask mIoU",
    "mFI": "mFI",
    "mNI": "mNI",
}
COSTS = {"fps": "FPS", "parameters": "Parameters", "gflops": "GFLOPs", "megabytes": "MB"}
PLOTS = ("speed.png", "noise.png")

Table = tuple[list[str], list[list[Any]]]


def summary(entry: Entry, condition: str, figure: str) -> tuple[float, float, float] | None:
    """The value, then its bootstrap interval for one seed, or a standard deviation each way."""
    scores = [o.scores[condition] for o in entry.finished if condition in o.scores]
    if not (values := [s.figures[figure] for s in scores if figure in s.figures]):
        return None
    if len(values) > 1:
        return mean(values), mean(values) - stdev(values), mean(values) + stdev(values)
    return values[0], *scores[0].intervals.get(figure, (values[0], values[0]))


def _cell(entry: Entry, condition: str, figure: str) -> str:
    if not (found := summary(entry, condition, figure)):
        return ""
    value, low, high = found
    if len(entry.finished) > 1:
        return f"{value:.3f} ± {high - value:.3f}"
    return f"{value:.3f} ({low:.2f} to {high:.2f})" if low < high else f"{value:.3f}"


def _state(entry: Entry) -> str:
    errors = dict.fromkeys(f"failed: {o.error}" for o in entry.outcomes if o.error)
    return "; ".join([*["undertrained"] * any(o.undertrained for o in entry.finished), *errors])


def _columns(comparison: Comparison) -> tuple[list[str], list[str]]:
    """The figures and the noise conditions that some model has."""
    entries = comparison.entries
    figures = [f for f in FIGURES if any(summary(entry, "clean", f) for entry in entries)]
    return figures, list({c: None for e in entries for o in e.finished for c in o.scores})[1:]


def _start(entry: Entry) -> str:
    return entry.finished[0].start if entry.finished else ""


def tables(comparison: Comparison) -> dict[str, Table]:
    (figures, noises), entries = _columns(comparison), comparison.entries
    made = {
        "Accuracy": (
            ["Model", "Starts from", *map(FIGURES.__getitem__, figures), "State"],
            [
                [e.name, _start(e), *(_cell(e, "clean", f) for f in figures), _state(e)]
                for e in entries
            ],
        ),
        "mAP50 with noise": (
            ["Model", "clean", *noises],
            [
                [e.name, *(_cell(e, c, "mAP50") for c in ("clean", *noises))]
                for e in entries
                if e.finished
            ],
        ),
        "Speed and size": (
            ["Model", *COSTS.values()],
            [
                [
                    e.name,
                    f"{c.fps:.1f}",
                    f"{c.parameters / 1e6:.2f} M",
                    f"{c.gflops:.2f}",
                    f"{c.megabytes:.1f}",
                ]
                for e in entries
                if (c := e.cost)
            ],
        ),
    }
    return {title: table for title, table in made.items() if noises or "noise" not in title}


def flat_table(comparison: Comparison) -> Table:
    """One row of plain numbers for each model."""
    figures, noises = _columns(comparison)
    columns = {f: ("clean", f) for f in figures} | {f"mAP50 {c}": (c, "mAP50") for c in noises}
    headings = [f"{name}{end}" for name in columns for end in ("", " low", " high")]
    rows = [
        [
            *(e.name, _start(e), len(e.finished), _state(e)),
            *(value for where in columns.values() for value in summary(e, *where) or [None] * 3),
            *(e.cost and getattr(e.cost, name) for name in COSTS),
        ]
        for e in comparison.entries
    ]
    return ["model", "start", "seeds", "state", *headings, *COSTS], rows


def write_comparison(comparison: Comparison, folder: Path) -> Path:
    """Returns the page's path."""
    method = (
        f"The {comparison.split} split of {comparison.data}, at thresholds chosen on validation. "
        f"{'Settings: ' + ' '.join(comparison.flags) + '. ' if comparison.flags else ''}"
        "Brackets hold 95% bootstrap intervals over frames, and ± a standard deviation over seeds. "
        "An undertrained model still gained in the second half of its budget, so its scores do "
        "not rank it. FPS is from file to boxes, with the checkpoint in torch."
    )
    made = tables(comparison)
    _plot_speed(comparison.entries, folder / PLOTS[0])
    shown = PLOTS[:1]
    if noises := _columns(comparison)[1]:
        _plot_noise(comparison.entries, noises, folder / PLOTS[1])
        shown = PLOTS  # type: ignore[assignment]
    sections = [f"## {title}\n\n{markdown(*table)}" for title, table in made.items()]
    pictures = [f"![{Path(name).stem}]({name})\n" for name in shown]
    write_text(
        folder / "comparison.md",
        "\n".join(["# Comparison\n", f"{_plain(method)}\n", *sections, *pictures]),
    )
    write_csv(folder / "comparison.csv", *flat_table(comparison))
    plots = [b64encode((folder / name).read_bytes()).decode() for name in shown]
    write_page(
        "comparison.html", folder / "comparison.html", method=method, tables=made, plots=plots
    )
    write_json(folder / "comparison.json", comparison)
    return folder / "comparison.html"


def markdown(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join(f"| {' | '.join(map(_plain, line))} |\n" for line in lines)


def _plain(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|&])", r"\\\1", " ".join(text.split()))


def _plot_speed(entries: Sequence[Entry], path: Path) -> None:
    with figure_axes(path, size=(9, 5)) as (ax,):
        for entry in entries:
            if entry.cost and (found := summary(entry, "clean", "mAP50")):
                value, low, high = found
                spread = [[max(value - low, 0)], [max(high - value, 0)]]
                hollow = "white" if "undertrained" in _state(entry) else None
                ax.errorbar(
                    entry.cost.fps, value, spread, fmt="o", mfc=hollow, label=entry.name[:60]
                )
        ax.set(xlabel="frames a second", ylabel="mAP50", xscale="log", title="Hollow: undertrained")
        ax.figure.legend(loc="outside right upper", fontsize=8)


def _plot_noise(entries: Sequence[Entry], noises: Sequence[str], path: Path) -> None:
    with figure_axes(path, 2, (5.5, 4.5)) as axes:
        for ax, place in zip(axes, ("frame", "input"), strict=True):
            conditions = ["clean", *(name for name in noises if name.startswith(place))]
            for entry in (entry for entry in entries if entry.finished):
                values = [(summary(entry, c, "mAP50") or [None])[0] for c in conditions]
                ax.plot(
                    conditions, values, "o-", label=entry.name[:60] if place == "frame" else None
                )
            ax.set(ylabel="mAP50", ylim=(0, 1), title=f"Noise added to the {place}")
        axes[0].figure.legend(loc="outside right upper", fontsize=8)
