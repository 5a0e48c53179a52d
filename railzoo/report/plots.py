"""The plots of a training run or a test."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from warnings import catch_warnings

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import LogLocator, NullFormatter

from railzoo.core.detections import Array, Detections
from railzoo.core.masks import DEFECT
from railzoo.io.files import atomic_write

BACKING = {"color": "black", "alpha": 0.6, "pad": 0, "linewidth": 0}
EXAMPLE_ASPECT, STRIPS_IN_A_ROW = 4, 8
MAX_LEGEND = 8  # more curves than this are shown without their names


@dataclass(frozen=True)
class Example:
    """A scored picture as the network saw it."""

    name: str
    pixels: Array
    target: Detections
    preds: Detections
    maps: tuple[Array, Array] | None = None  # the true class map and the found one


@contextmanager
def figure_axes(
    path: Path, count: int = 1, size: tuple[float, float] = (5, 4), rows: int = 1
) -> Iterator[list[Any]]:
    # Class and file names are text, even with a dollar sign or a glyph that the font lacks.
    with matplotlib.rc_context({"text.parse_math": False}), catch_warnings(action="ignore"):
        figure = Figure((size[0] * count, size[1] * rows), layout="constrained")
        yield list(figure.subplots(rows, count, squeeze=False).flat)
        for axis in (ax.xaxis for ax in figure.axes if ax.get_xscale() == "log"):
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))  # the default labels are mathtext
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(NullFormatter())
        with atomic_write(path) as partial:
            figure.savefig(partial, dpi=100)


def plot_curves(rows: Sequence[Mapping[str, float]], path: Path) -> None:
    few = sum(name.startswith("val/AP50") for name in rows[-1]) <= MAX_LEGEND
    panels = {
        "Training loss": ("train/",),
        "Validation": ("val/mAP", "val/mIoU", *["val/AP50"] * few),
        "Learning rate": ("lr",),
    }
    with figure_axes(path, len(panels)) as axes:
        for ax, (title, starts) in zip(axes, panels.items(), strict=True):
            for name in (name for name in rows[-1] if name.startswith(starts)):
                points = [(row["epoch"] + 1, row[name]) for row in rows if name in row]
                ax.plot(*zip(*points, strict=True), ".-", markersize=3, label=name)
            ax.set(title=title, xlabel="epoch")
            ax.legend()


def plot_precision_recall(recall: Array, precisions: Mapping[str, Array], path: Path) -> None:
    with figure_axes(path) as (ax,):
        for name, precision in precisions.items():
            ax.plot(recall, precision, label=f"{name}, AP {precision.mean():.2f}")
        ax.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
        ax.legend(fontsize=10 if len(precisions) <= MAX_LEGEND else 5)


def plot_confusion(table: Array, classes: Sequence[str], path: Path) -> None:
    names, side = [*classes, "nothing"], min(3 + 0.4 * len(classes), 30)
    with figure_axes(path, size=(side, side)) as (ax,):
        ax.imshow(table, cmap="Blues")
        ax.set_xticks(range(len(names)), names, rotation=45, ha="right")
        ax.set_yticks(range(len(names)), names)
        ax.set(xlabel="found", ylabel="labelled")
        for row, column in np.argwhere(table):
            colour = "white" if table[row, column] > table.max() / 2 else "black"
            ax.text(column, row, table[row, column], ha="center", va="center", color=colour)


def plot_trade_off(
    points: Sequence[Mapping[str, float]], sizes: Sequence[Mapping[str, Any]], path: Path
) -> None:
    with figure_axes(path, 2) as (alarms, by_size):
        for name in (name for name in (points[0] if points else ()) if name.startswith("false")):
            alarms.step([p[name] for p in points], [p["recall"] for p in points], where="post")
            alarms.set(xlabel=name.replace("_", " "), xscale="log")
        alarms.set(ylabel="recall", ylim=(0, 1.02))
        bars = by_size.bar(
            [f"{s['from']:g}–{s['to']:g}" for s in sizes], [s["recall"] for s in sizes]
        )
        by_size.bar_label(bars, [f"of {size['boxes']}" for size in sizes])
        by_size.set(xlabel=f"longer side, {sizes[0]['unit']}", ylabel="recall", ylim=(0, 1.1))


def plot_samples(
    examples: Sequence[Example],
    classes: Sequence[str],
    path: Path,
    title: str = "Labelled (dashed green) and found (orange)",
) -> None:
    """Strips side by side with their boxes; wide pictures in rows, with their masks if any."""
    wide = bool(examples) and examples[0].pixels.shape[1] >= len(examples[0].pixels)
    columns = 2 if wide else min(max(1, len(examples)), STRIPS_IN_A_ROW)
    cell = (7, 0.4 + 7 * np.divide(*examples[0].pixels.shape[:2])) if wide else (2, 6.5)
    rows = max(1, -(-len(examples) // columns))
    with figure_axes(path, columns, cell, rows) as axes:
        axes[0].figure.suptitle(title)
        for ax in axes:
            ax.set_axis_off()
        for ax, example in zip(axes, examples, strict=False):
            ax.imshow(example.pixels, cmap="gray")
            if example.maps:
                colours = _colour(example.maps[1])
                colours[..., 3] = 0.55 * (example.maps[1] > 0)
                ax.imshow(colours, interpolation="nearest")
            _draw_boxes(
                ax, example, classes, bool(example.maps) or len(example.target) > MAX_LEGEND
            )
            ax.set(xlim=(0, example.pixels.shape[1]), ylim=(len(example.pixels), 0))
            ax.set_title(example.name, size=8)
        if shown := sorted(
            {int(n) for e in examples if e.maps for n in np.unique(e.maps[1])} - {0}
        ):
            patches = [Patch(color=_colour(n), label=classes[n - 1]) for n in shown]
            axes[0].figure.legend(handles=patches, loc="outside lower center", ncols=6)


def _colour(class_numbers: Any) -> Any:
    """RGBA, with the strong colours first."""
    tints = [matplotlib.colormaps[name](np.arange(20)) for name in ("tab20", "tab20b")]
    return np.vstack([tints[0][::2], tints[0][1::2], tints[1]])[class_numbers % 40]


def _draw_boxes(ax: Any, example: Example, classes: Sequence[str], crowded: bool) -> None:
    """In a crowded picture only defects are named."""
    for boxes, colour, line in ((example.target, "lime", "--"), (example.preds, "orange", "-")):
        for (x0, y0, x1, y1), label, score in zip(
            boxes.xyxy, boxes.labels, boxes.scores, strict=True
        ):
            width = 0.5 if crowded else 1
            ax.add_patch(
                Rectangle((x0, y0), x1 - x0, y1 - y0, fill=False, ec=colour, ls=line, lw=width)
            )
            if not crowded or classes[label] == DEFECT:
                name = classes[label]
                text, y, side = (
                    (f"{name} {score:.2f}", y0, "bottom") if line == "-" else (name, y1, "top")
                )
                ax.text(x0, y, text, color=colour, size=7, va=side, clip_on=True, bbox=BACKING)
