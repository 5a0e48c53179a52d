"""A model's worst false alarms and misses, as crops of their images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.patches import Rectangle

from railzoo.core.detections import Array, Detections
from railzoo.core.errors import NotInspectable
from railzoo.io.images import ImageReader
from railzoo.report.plots import figure_axes

COLUMNS = 6
MARGIN, MIN_SIDE_PX = 1.8, 96  # a crop's side: times the box's longer one, and at least


@dataclass(frozen=True)
class Mistake:
    """A false alarm or a missed box, with all the boxes of its image."""

    image: Path
    xyxy: Array
    caption: str
    preds: Detections
    target: Detections


def plot_mistakes(rows: Mapping[str, Sequence[Mistake]], path: Path) -> None:
    """Draw a row of crops for each kind of mistake. The box that is meant is drawn thick."""
    with figure_axes(path, COLUMNS, (2.4, 3), len(rows)) as axes:
        axes[0].figure.suptitle("Worst mistakes: labelled (dashed green) and predicted (orange)")
        for ax in axes:
            ax.set(xticks=[], yticks=[], frame_on=False)
        for start, (title, mistakes) in zip(
            range(0, len(axes), COLUMNS), rows.items(), strict=True
        ):
            axes[start].set_ylabel(title if mistakes else f"{title}: none")
            for ax, mistake in zip(axes[start : start + COLUMNS], mistakes, strict=False):
                _draw(ax, mistake)


def _draw(ax: Any, mistake: Mistake) -> None:
    ax.set_title(f"{mistake.caption}\n{mistake.image.name[-30:]}", size=8)
    try:
        pixels = ImageReader(mistake.image).rgb()
    except NotInspectable as error:
        ax.text(0.5, 0.5, error.cause, ha="center")
        return
    corners, size = mistake.xyxy.reshape(2, 2), np.array(pixels.shape[1::-1])
    side = np.minimum(max(MARGIN * np.ptp(corners, axis=0).max(), MIN_SIDE_PX), size).astype(int)
    start = np.clip(corners.mean(0) - side / 2, 0, size - side).astype(int)
    (left, top), (right, bottom) = start, start + side
    crop = pixels[top:bottom, left:right]
    brightened = np.clip(crop / max(np.percentile(crop, 99.5), 1), 0, 1)  # rail frames are dark
    ax.imshow(brightened, extent=(left, right, bottom, top))
    for boxes, colour, line in ((mistake.target, "lime", "--"), (mistake.preds, "orange", "-")):
        for box in boxes.xyxy:
            width = 2 if np.array_equal(box, mistake.xyxy) else 0.7
            ax.add_patch(
                Rectangle(box[:2], *box[2:] - box[:2], fill=False, ec=colour, ls=line, lw=width)
            )
    ax.set(xlim=(left, right), ylim=(bottom, top))
