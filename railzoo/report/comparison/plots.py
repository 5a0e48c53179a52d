"""Accuracy against speed and against noise. The mAP50 axis always runs from 0 to 1."""

from pathlib import Path
from typing import Any

from railzoo.core.comparison import Comparison, Entry
from railzoo.report.comparison.figures import CLEAN, found_nothing, noises, summary, undertrained
from railzoo.report.plots import figure_axes

MARKERS = "osD^vP"
NOISE_PLACES = {"frame": "the frame", "input": "the input"}
MARGIN = 1.5  # on each side of the speeds, so that a few per cent never fill the plot


def plot_speed(comparison: Comparison, path: Path) -> None:
    with figure_axes(path, size=(9, 4.8)) as (ax,):
        speeds = []
        for number, entry in enumerate(comparison.entries):
            if entry.cost and (stated := summary(entry, CLEAN, "mAP50")):
                value, low, high = stated
                spread = [[max(value - low, 0)], [max(high - value, 0)]]
                ax.errorbar(
                    entry.cost.fps, value, spread, capsize=3, ls="", **_style(number, entry)
                )
                speeds.append(entry.cost.fps)
        ax.set(
            title="Accuracy against speed: up and to the right is better",
            xlabel="frames a second (logarithmic)",
            xscale="log",
            xlim=(min(speeds, default=1) / MARGIN, max(speeds, default=1) * MARGIN),
        )
        _finish([ax], comparison)


def plot_noise(comparison: Comparison, path: Path) -> None:
    with figure_axes(path, len(NOISE_PLACES), (5, 4.8)) as axes:
        for ax, (place, words) in zip(axes, NOISE_PLACES.items(), strict=True):
            noisy = (name for name in noises(comparison.entries) if name.startswith(place))
            levels = sorted([(0.0, CLEAN), *((float(n.split()[1].rstrip("%")), n) for n in noisy)])
            for number, entry in enumerate(comparison.entries):
                points = [(x, s[0]) for x, name in levels if (s := summary(entry, name, "mAP50"))]
                if points:
                    ax.plot(*zip(*points, strict=True), **_style(number, entry))
            ax.set(title=f"Accuracy with noise in {words}", xlabel="noise, %")
            ax.set_xticks([level for level, _ in levels])
        _finish(axes, comparison)


def _style(number: int, entry: Entry) -> dict[str, Any]:
    """A model looks the same in every plot, and hollow if its score does not rank it."""
    note = " (found nothing)" if found_nothing(entry) else " (undertrained)" * undertrained(entry)
    return {
        "color": f"C{number % 10}",
        "marker": MARKERS[number % len(MARKERS)],
        "markerfacecolor": "white" if note else None,
        "label": entry.name[:50] + note,
        "clip_on": False,
    }


def _finish(axes: list[Any], comparison: Comparison) -> None:
    for ax in axes:
        ax.set(ylabel=f"mAP50 on {comparison.split}", ylim=(0, 1))
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(color="0.9")
    handles, labels = axes[0].get_legend_handles_labels()
    axes[0].figure.legend(handles, labels, loc="outside right upper", fontsize=8, frameon=False)
