"""The plots of a training run or a test."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from warnings import catch_warnings

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from railzoo.core.detections import Array, Detections
from railzoo.io.files import whole_file
from railzoo.vision.strips import Strip

BACKING = {"color": "black", "alpha": 0.6, "pad": 0, "linewidth": 0}
SAMPLE_ASPECT = 4  # of a longer strip, a stretch this many widths long is shown


@contextmanager
def _axes(path: Path, count: int = 1, size: tuple[float, float] = (5, 4)) -> Iterator[list[Any]]:
    # Class and file names are text, even with a dollar sign or a glyph that the font lacks.
    with matplotlib.rc_context({"text.parse_math": False}), catch_warnings(action="ignore"):
        figure = Figure((size[0] * count, size[1]), layout="constrained")
        yield list(figure.subplots(1, count, squeeze=False)[0])
        with whole_file(path) as partial:
            figure.savefig(partial, dpi=100)


def plot_curves(rows: Sequence[Mapping[str, float]], path: Path) -> None:
    panels = {
        "Training loss": ("train/",),
        "Validation": ("val/mAP", "val/AP50"),
        "Learning rate": ("lr",),
    }
    with _axes(path, len(panels)) as axes:
        for ax, (title, starts) in zip(axes, panels.items(), strict=True):
            for name in (name for name in rows[-1] if name.startswith(starts)):
                points = [(row["epoch"] + 1, row[name]) for row in rows if name in row]
                ax.plot(*zip(*points, strict=True), ".-", markersize=3, label=name)
            ax.set(title=title, xlabel="epoch")
            ax.legend()


def plot_precision_recall(recall: Array, precisions: Mapping[str, Array], path: Path) -> None:
    with _axes(path) as (ax,):
        for name, precision in precisions.items():
            ax.plot(recall, precision, label=f"{name}, AP {precision.mean():.2f}")
        ax.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
        ax.legend()


def plot_confusion(table: Array, classes: Sequence[str], path: Path) -> None:
    names, side = [*classes, "nothing"], min(3 + 0.4 * len(classes), 30)
    with _axes(path, size=(side, side)) as (ax,):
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
    with _axes(path, 2) as (alarms, by_size):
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
    samples: Sequence[tuple[str, Strip, Detections, Detections]], classes: Sequence[str], path: Path
) -> None:
    """Each frame's name, strip, true boxes and found boxes."""
    with _axes(path, max(1, len(samples)), (2, 6.5)) as axes:
        axes[0].figure.suptitle("Labelled (dashed green) and found (orange)")
        for ax, (name, strip, truth, found) in zip(axes, samples, strict=False):
            length = min(len(strip.pixels), SAMPLE_ASPECT * strip.pixels.shape[1])
            first = strip.from_frame(truth.xyxy)[:, 1].min(initial=len(strip.pixels))
            top = int(np.clip(first - length / 4, 0, len(strip.pixels) - length))
            ax.imshow(np.sqrt(strip.pixels[top : top + length], dtype=np.float32), cmap="gray")
            for boxes, colour, line in ((truth, "lime", "--"), (found, "orange", "-")):
                placed = strip.from_frame(boxes.xyxy) - (0, top, 0, top)
                for (x0, y0, x1, y1), label, score in zip(
                    placed, boxes.labels, boxes.scores, strict=True
                ):
                    ax.add_patch(
                        Rectangle((x0, y0), x1 - x0, y1 - y0, fill=False, ec=colour, ls=line)
                    )
                    text, y, side = (
                        (f"{classes[label]} {score:.2f}", y0, "bottom")
                        if boxes is found
                        else (classes[label], y1, "top")
                    )
                    ax.text(x0, y, text, color=colour, size=7, va=side, clip_on=True, bbox=BACKING)
            ax.set(xlim=(0, strip.pixels.shape[1]), ylim=(length, 0))
            ax.set_title(name, size=8)
            ax.set_axis_off()
