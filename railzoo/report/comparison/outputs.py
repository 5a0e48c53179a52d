"""The files of a comparison. The page and the Markdown open with the answer."""

import re
from collections.abc import Iterator
from pathlib import Path

from railzoo.core.comparison import Comparison
from railzoo.io.documents import write_json
from railzoo.io.files import write_text
from railzoo.io.tables import write_csv
from railzoo.report.comparison.answer import Pick, picks
from railzoo.report.comparison.figures import noises
from railzoo.report.comparison.plots import plot_noise, plot_speed
from railzoo.report.comparison.tables import Cell, Table, flat_table, tables
from railzoo.report.page import data_url, write_page


def write_comparison(comparison: Comparison, folder: Path) -> Path:
    """Write `comparison.html`, `.md`, `.csv`, `.json` and the plots, and return the page's path."""
    plots = {}
    if any(entry.cost for entry in comparison.entries):
        plots["Accuracy against speed"] = folder / "speed.png"
        plot_speed(comparison, folder / "speed.png")
    if noises(comparison.entries):
        plots["Accuracy against noise"] = folder / "noise.png"
        plot_noise(comparison, folder / "noise.png")
    answer, made, method = picks(comparison), tables(comparison), _method(comparison)
    write_text(folder / "comparison.md", "\n\n".join(_markdown(answer, method, made, plots)) + "\n")
    write_csv(folder / "comparison.csv", *flat_table(comparison))
    write_page(
        "comparison.html",
        folder / "comparison.html",
        comparison=comparison,
        picks=answer,
        method=method,
        tables=made,
        plots={title: data_url("image/png", path.read_bytes()) for title, path in plots.items()},
    )
    write_json(folder / "comparison.json", comparison)
    return folder / "comparison.html"


def _method(comparison: Comparison) -> str:
    scored = f"Means over {comparison.folds} folds" if comparison.folds else ""
    sentences = [
        f"{scored or f'The {comparison.split} split'} of {comparison.data}, at thresholds chosen "
        "on validation.",
        f"Models trained here share: {' '.join(comparison.flags)}." * bool(comparison.flags),
        f"Brackets hold 95% bootstrap intervals over {'folds and ' * bool(scored)}frames, and ± a "
        "standard deviation over seeds. The best value of a column is bold, though its lead may "
        "be within the interval.",
    ]
    return " ".join(filter(None, sentences))


def _markdown(
    answer: list[Pick], method: str, made: list[Table], plots: dict[str, Path]
) -> Iterator[str]:
    yield "# Comparison"
    for pick in answer:
        name = _plain(pick.model or "none can be picked")
        yield f"**For {pick.purpose}: {name}.** {_plain(pick.why)}"
    yield _plain(method)
    for table in made:
        yield f"## {_plain(table.title)}"
        lines = [[column.title for column in table.columns], ["---"] * len(table.columns)]
        lines += [list(map(_cell, row)) for row in table.rows]
        yield "\n".join(f"| {' | '.join(line)} |" for line in lines)
        yield table.note or "\n".join(
            f"- {c.title}{f' ({c.better} is better)' if c.better else ''}: {c.meaning}"
            for c in table.columns
            if c.meaning
        )
    yield from (f"![{title}]({path.name})" for title, path in plots.items())


def _cell(cell: Cell) -> str:
    return f"{f'**{cell.text}**' if cell.best else _plain(cell.text)} {cell.spread}".strip()


def _plain(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|&])", r"\\\1", " ".join(text.split()))
