"""A comparison as one LaTeX table, for a paper. It needs the package booktabs."""

from collections.abc import Sequence
from pathlib import Path

from railzoo.core.comparison import Comparison, Entry
from railzoo.io.files import write_text
from railzoo.report.comparison import FIGURES, summary

ESCAPES = str.maketrans(
    {character: rf"\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " "}
    | {"[": "{[}", "*": "{*}"}  # at the start of a row, they would be arguments of `\\`
)


def write_latex(comparison: Comparison, path: Path) -> None:
    """Write each model's clean figures, its difference from the reference, its speed and size."""
    entries = [entry for entry in comparison.entries if entry.finished]
    figures = [name for name in FIGURES if any(summary(e, "clean", name) for e in entries)]
    headings = ["Model", *(_text(FIGURES[name]) for name in figures)]
    rows = [[_name(entry), *(_figure(entry, name) for name in figures)] for entry in entries]
    if comparison.reference:
        headings.append(r"$\Delta$ mAP50 (95\%)")
        for row, entry in zip(rows, entries, strict=True):
            row.append("reference" if entry.name == comparison.reference else _difference(entry))
    headings += ["FPS", "Parameters (M)"]
    for row, cost in zip(rows, (entry.cost for entry in entries), strict=True):
        row += [f"{cost.fps:.1f}", f"{cost.parameters / 1e6:.2f}"] if cost else ["--", "--"]
    lines = [
        r"% \usepackage{booktabs}",
        r"\begin{table*}",
        r"\centering\small",
        rf"\caption{{{_caption(comparison)}}}",
        rf"\begin{{tabular}}{{l{'r' * (len(headings) - 1)}}}",
        r"\toprule",
        _row(headings),
        r"\midrule",
        *map(_row, rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table*}",
    ]
    write_text(path, "\n".join(lines) + "\n")


def _caption(comparison: Comparison) -> str:
    scored = f"{comparison.folds} folds" if comparison.folds else f"The {comparison.split} split"
    return (
        f"{scored} of {_text(comparison.data)}. Differences have paired bootstrap intervals, and "
        r"$\pm$ is a standard deviation over seeds. $\dagger$: undertrained."
    )


def _text(text: str) -> str:
    return text.translate(ESCAPES)


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _name(entry: Entry) -> str:
    return _text(entry.name) + r"$^\dagger$" * any(each.undertrained for each in entry.finished)


def _figure(entry: Entry, name: str) -> str:
    if not (figure := summary(entry, "clean", name)):
        return "--"
    value, _, high = figure
    return f"{value:.3f}" + (rf" $\pm$ {high - value:.3f}" if len(entry.finished) > 1 else "")


def _difference(entry: Entry) -> str:
    if not (difference := entry.differences.get("mAP50")):
        return "--"
    return f"${difference.value:+.3f}$ (${difference.low:+.3f}$ to ${difference.high:+.3f}$)"
