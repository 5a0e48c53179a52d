"""Every detection figure, from one table of matches.

COCO's own evaluators know only IoU and cannot resample frames, so AP is computed here. The tests
hold it to pycocotools.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from railzoo.core.boxes import iou
from railzoo.core.detections import Array, Detections
from railzoo.core.errors import InputError
from railzoo.metrics.matching import FALSE_ALARM, IGNORED, Rule, best_first, match

COCO_LEVELS = np.linspace(0.5, 0.95, 10)
RESAMPLED_BOXES = 2_000_000  # large sets get fewer resamples, down to 200
RECALL_POINTS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class ImageResult:
    """One image's predictions beside its true boxes, and the regions that are not scored."""

    preds: Detections
    target: Detections
    crowds: Detections
    index: int = 0  # in its split, so that the order is the same on any number of ranks


@dataclass(frozen=True)
class OperatingPoint:
    """What a threshold should give. With neither, it gives the best F1."""

    recall: float | None = None
    false_alarms: float | None = None  # a frame, or a km where the length is known

    def __post_init__(self) -> None:
        if self.recall is not None and self.false_alarms is not None:
            raise InputError("A threshold can be set for a recall or for false alarms, not both.")
        if not (0 <= (self.recall or 0) <= 1 and (self.false_alarms or 0) >= 0):
            raise InputError("A wanted recall runs from 0 to 1, and false alarms from 0 up.")

    def __bool__(self) -> bool:
        return self.recall is not None or self.false_alarms is not None


def bootstrap(
    figures: Callable[[Array | None], dict[str, float]], frames: int, resamples: int
) -> dict[str, tuple[float, float]]:
    """95% intervals of `figures`, which takes how often each frame is counted."""
    draws = np.random.default_rng(0).multinomial(frames, np.full(frames, 1 / frames), resamples)
    runs = [figures(weights) for weights in draws]
    return {
        name: tuple(np.percentile([r[name] for r in runs if name in r], [2.5, 97.5]).tolist())
        for name in figures(None)
    }


class Evaluation:
    """Figures for a set of frames. A match needs `rule` overlap of at least `level`.

    mAP50:95 uses the same rule at COCO's ten levels.
    """

    def __init__(
        self,
        frames: Sequence[ImageResult],
        classes: Sequence[str],
        rule: Rule = "iou",
        level: float = 0.5,
    ) -> None:
        self.frames, self.classes, self.rule, self.level = frames, classes, rule, level
        levels = np.array([level, *COCO_LEVELS])
        ranked = [best_first(frame.preds) for frame in frames]
        matches = [
            match(r, f.target, f.crowds, levels, rule) for r, f in zip(ranked, frames, strict=True)
        ]
        preds = Detections.join(ranked)
        order = np.argsort(-preds.scores, kind="stable")
        self.preds = preds[order]
        self.matches = np.concatenate(matches)[order]  # (detections, levels)
        self.frame_of = np.repeat(np.arange(len(frames)), [len(r) for r in ranked])[order]
        self.target = Detections.join([frame.target for frame in frames])
        self.target_frame_of = np.repeat(np.arange(len(frames)), [len(f.target) for f in frames])

    @cached_property
    def _by_class(self) -> list[tuple[Array, Array, Array]]:
        """Each detection's frame; and the ranks and matches of those that are not always false.

        Precision peaks only at those few, so resampling need not visit the rest at each level.
        """
        tables = []
        for mine in (self.preds.labels == label for label in range(len(self.classes))):
            ranks = np.flatnonzero((self.matches[mine] != FALSE_ALARM).any(1))
            tables.append((self.frame_of[mine], ranks, self.matches[mine][ranks].T.copy()))
        return tables

    def curve(self, label: int, weights: Array | None = None) -> Array | None:
        """Precision (levels, 101) at each recall point, with each frame counted `weights` times."""
        weights = np.ones(len(self.frames)) if weights is None else weights
        wanted = weights[self.target_frame_of[self.target.labels == label]].sum()
        if not wanted:
            return None
        frame_of, ranks, matches = self._by_class[label]
        every = weights[frame_of]
        hits, ignored = (
            np.cumsum(is_ * every[ranks], 1) for is_ in (matches >= 0, matches == IGNORED)
        )
        precision = hits / np.maximum(np.cumsum(every)[ranks] - ignored, 1)
        envelope = np.maximum.accumulate(np.pad(precision, ((0, 0), (0, 1)))[:, ::-1], 1)[:, ::-1]
        reached = [np.searchsorted(row / wanted, RECALL_POINTS) for row in hits]
        return np.take_along_axis(envelope, np.array(reached), 1)

    def average_precisions(self, weights: Array | None = None) -> dict[str, float]:
        """A class with no true box has no AP, and no part in the mean."""
        curves = {name: self.curve(label, weights) for label, name in enumerate(self.classes)}
        aps = {name: curve.mean(1) for name, curve in curves.items() if curve is not None}
        if not aps:
            return {}
        mean = np.mean(list(aps.values()), 0)
        figures = {"mAP50": mean[1], "mAP50_95": mean[1:].mean()}
        figures |= {f"AP50/{name}": ap[1] for name, ap in aps.items()}
        if self.level != 0.5:
            figures[f"mAP{100 * self.level:.0f}"] = mean[0]
        return {name: float(value) for name, value in figures.items()}

    def intervals(self, threshold: float | None = None) -> dict[str, tuple[float, float]]:
        """95% bootstrap intervals over frames: of the APs, and of the figures at `threshold`."""
        resamples = int(np.clip(RESAMPLED_BOXES // max(len(self.preds), 1), 200, 1000))

        def figures(weights: Array | None) -> dict[str, float]:
            at = {} if threshold is None else self.at(threshold, weights)
            return self.average_precisions(weights) | at

        return bootstrap(figures, len(self.frames), resamples)

    @cached_property
    def tally(self) -> tuple[Array, Array]:
        """Hits and false alarms among the best 0, 1, 2, … detections."""
        first = self.matches[:, 0]
        return np.cumsum(np.r_[0, first >= 0]), np.cumsum(np.r_[0, first == FALSE_ALARM])

    def at(self, threshold: float, weights: Array | None = None) -> dict[str, float]:
        weights = np.ones(len(self.frames)) if weights is None else weights
        kept = weights[self.frame_of] * (self.preds.scores >= threshold)
        hits, alarms = (
            kept[is_].sum() for is_ in (self.matches[:, 0] >= 0, self.matches[:, 0] == FALSE_ALARM)
        )
        wanted = weights[self.target_frame_of].sum()
        return {
            "precision": float(hits / max(hits + alarms, 1)),
            "recall": float(hits / max(wanted, 1)),
            "F1": float(2 * hits / max(hits + alarms + wanted, 1)),
            "false_alarms_per_frame": float(alarms / len(self.frames)),
        }

    def identification(self, threshold: float) -> dict[str, float]:
        """The bogie paper's figures, from matches that ignore class, each a mean over classes.

        mFI is the share of a class's detections that match nothing or carry the wrong name, and
        mNI the share of its true boxes that nothing matches. Box IoU is that of each true box
        with the best detection of its name.
        """
        table = self.confusion(threshold)
        right, true, predicted = table.diagonal()[:-1], table[:-1].sum(1), table[:, :-1].sum(0)
        overlaps = np.zeros(len(self.classes))
        for frame in self.frames:
            kept, target = frame.preds[frame.preds.scores >= threshold], frame.target
            alike = iou(target.xyxy, kept.xyxy) * (target.labels[:, None] == kept.labels)
            np.add.at(overlaps, target.labels, alike.max(1, initial=0))

        def mean(counts: Array, totals: Array) -> float:
            return float(np.mean(counts[totals > 0] / totals[totals > 0])) if totals.any() else 0.0

        return {
            "box_IoU": mean(overlaps, true),
            "mFI": mean(predicted - right, predicted),
            "mNI": mean(table[:-1, -1], true),
        }

    def figures(self, threshold: float) -> dict[str, float]:
        """The APs, with precision, recall and the rest at `threshold`."""
        return self.average_precisions() | self.at(threshold) | self.identification(threshold)

    def choose_threshold(
        self, operating_point: OperatingPoint | None = None, km: float | None = None
    ) -> float:
        """The threshold nearest to `operating_point`, on frames that show `km` of rail."""
        hits, alarms = self.tally
        if operating_point and operating_point.recall is not None:
            kept = int(
                np.searchsorted(
                    hits, min(operating_point.recall * len(self.target) - 1e-9, hits[-1])
                )
            )
        elif operating_point and operating_point.false_alarms is not None:
            allowed = operating_point.false_alarms * (km or len(self.frames))
            kept = int(np.searchsorted(alarms, allowed + 1e-9)) - 1
        else:
            kept = max(1, int(np.argmax(hits / np.maximum(hits + alarms + len(self.target), 1))))
        # Half way to the next score, so that rounding in another runtime changes nothing.
        scores = np.r_[1.0, self.preds.scores, 0.0, 0.0]
        return float(scores[kept] + scores[kept + 1]) / 2

    def matched_scores(self) -> Array:
        """For each true box, the score of the prediction that matches it, or -1."""
        hit = self.matches[:, 0] >= 0
        first_of_frame = np.searchsorted(self.target_frame_of, self.frame_of[hit])
        scores = np.full(len(self.target), -1, np.float32)
        scores[first_of_frame + self.matches[hit, 0]] = self.preds.scores[hit]
        return scores

    def recall_by_size(
        self, threshold: float, mm_per_px: float | None = None
    ) -> list[dict[str, Any]]:
        """Recall of true boxes by their longer side, in mm or frame pixels, in bins that double."""
        seen = self.matched_scores() >= threshold
        bins = 2 ** np.floor(np.log2(np.maximum(self.target.sizes.max(1) * (mm_per_px or 1), 1)))
        return [
            {
                "from": low,
                "to": 2 * low,
                "unit": "mm" if mm_per_px else "px",
                "boxes": int((bins == low).sum()),
                "recall": float(seen[bins == low].mean()),
            }
            for low in np.unique(bins).tolist()
        ]

    def confusion(self, threshold: float) -> Array:
        """Counts by true (rows) and predicted class (columns). The last of each is `nothing`."""
        nothing = len(self.classes)
        table = np.zeros((nothing + 1, nothing + 1), int)
        for frame in self.frames:
            preds = best_first(frame.preds[frame.preds.scores >= threshold])
            guesses, target, crowds = (
                Detections.of(d.xyxy, 0 * d.labels) for d in (preds, frame.target, frame.crowds)
            )
            owners = match(guesses, target, crowds, np.array([self.level]), self.rule)[:, 0]
            counted = owners != IGNORED
            rows = np.r_[frame.target.labels, nothing][owners[counted]]
            np.add.at(table, (rows, preds.labels[counted]), 1)
            np.add.at(table[:, nothing], np.delete(frame.target.labels, owners[owners >= 0]), 1)
        return table
