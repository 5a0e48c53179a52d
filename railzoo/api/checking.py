"""Look a labelled folder over before training on it."""

import logging
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from railzoo.annotations.layouts import read_labelled
from railzoo.annotations.splits import complete_splits
from railzoo.core.card import StripPlan
from railzoo.core.detections import Array, Detections
from railzoo.core.errors import NotInspectable
from railzoo.core.samples import SPLITS, Sample
from railzoo.inspection.frames import on_all_cores
from railzoo.io.documents import write_json
from railzoo.io.files import require_empty, unused
from railzoo.io.images import Picture
from railzoo.report.plots import plot_samples, strip_example
from railzoo.vision.boxes import areas, clip
from railzoo.vision.planning import fit_plan
from railzoo.vision.strips import cut_strip

log = logging.getLogger(__name__)

CHECK_FORMAT = 1
SHEET_PICTURES, PLAN_PICTURES, NAMED = 16, 1000, 5
MIN_KEPT = 0.5  # of a box must lie on the strip
PRINT_SIDE, SAME_PICTURE = 32, 0.97  # a thumbnail's side, and the correlation of copies


@dataclass(frozen=True)
class _Seen:
    sizes: Array  # each box's shorter side, in network pixels
    lost: int = 0
    fingerprint: Array | None = None
    problem: str = ""


def check_data(data: str | Path, out: str | Path | None = None) -> dict[str, Any]:
    """Write `check.json` and the contact sheet `labels.png`, and return the content of the first.

    Args:
        data: The folder of labelled pictures.
        out: A new folder. By default `railzoo-check`.
    """
    folder = Path(out).expanduser() if out else unused(Path("railzoo-check"))
    require_empty(folder)
    labelled = read_labelled(data)
    outlined = all(sample.outlines for sample in labelled.samples)
    samples = complete_splits(labelled, by_bogie=outlined).samples
    train = [sample for sample in samples if sample.split == "train"] or samples
    plan = fit_plan(train[:: 1 + len(train) // PLAN_PICTURES])
    seen = list(on_all_cores(partial(_look, plan), samples))

    problems = {oddity: list(map(str, files)) for oddity, files in labelled.notes.items()}
    for sample, each in zip(samples, seen, strict=True):
        lost = "pictures with boxes off the rail, which would be lost" * bool(each.lost)
        if oddity := each.problem or lost:
            problems.setdefault(oddity, []).append(str(sample.image))
    if pairs := _duplicates(samples, seen):
        problems["pictures that are in two splits"] = pairs
    counts = Counter((label, s.split) for s in samples for label in s.truth.labels.tolist())
    sizes = np.concatenate([each.sizes for each in seen])
    report = {
        "format": CHECK_FORMAT,
        "layout": labelled.layout,
        "pictures": {split: sum(s.split == split for s in samples) for split in SPLITS},
        "boxes": {
            name: {split: counts[n, split] for split in SPLITS}
            for n, name in enumerate(labelled.classes)
        },
        "rail_found": plan.find_rail,
        "scale": plan.scale,
        "shorter_side_px": {
            f"{q}%": round(float(np.percentile(sizes, q)), 1)
            for q in (0, 10, 50, 100)
            if len(sizes)
        },
        "boxes_lost": sum(each.lost for each in seen),
        "problems": problems,
    }
    shown = [s for s, each in zip(samples, seen, strict=True) if len(s.truth) and not each.problem]
    examples = [
        strip_example(s.image.name, cut_strip(Picture(s.image), plan), s.truth, Detections.of())
        for s in shown[:: max(1, len(shown) // SHEET_PICTURES)][:SHEET_PICTURES]
    ]
    plot_samples(
        examples, labelled.classes, folder / "labels.png", "Labels, as the network sees them"
    )
    write_json(folder / "check.json", report)
    log.info("%s\n%s", _summary(report), (folder / "labels.png").absolute())
    return report


def _look(plan: StripPlan, sample: Sample) -> _Seen:
    try:
        strip = cut_strip(Picture(sample.image), plan)
    except NotInspectable as error:
        return _Seen(
            np.zeros(0), len(sample.truth), None, f"pictures that cannot be used ({error.cause})"
        )
    boxes = strip.from_frame(sample.truth.xyxy)
    lost = areas(clip(boxes, strip.pixels.shape[::-1])) < MIN_KEPT * areas(boxes)
    # All rails look alike across their width, so only what changes along them is kept.
    small = cv2.resize(
        strip.pixels.astype(np.float32), (PRINT_SIDE,) * 2, interpolation=cv2.INTER_AREA
    )
    detail = np.diff(np.diff(np.sqrt(small), axis=0), axis=1).ravel()
    sizes = (boxes[:, 2:] - boxes[:, :2]).min(1)
    return _Seen(sizes, int(lost.sum()), detail / (np.linalg.norm(detail) + 1e-6))


def _duplicates(samples: list[Sample], seen: list[_Seen]) -> list[str]:
    """Copies, even if they were saved anew or resized."""
    usable = [n for n, each in enumerate(seen) if each.fingerprint is not None]
    prints, splits = (
        np.array([seen[n].fingerprint for n in usable]),
        np.array([SPLITS.index(samples[n].split) for n in usable]),
    )
    pairs = []
    for chunk in np.array_split(np.flatnonzero(splits > 0), 1 + len(usable) // 500):
        alike = prints[chunk] @ prints.T * (splits[chunk, None] > splits) if len(chunk) else []
        pairs += [
            (own, row.argmax())
            for own, row in zip(chunk, alike, strict=True)
            if row.max() > SAME_PICTURE
        ]
    return [f"{samples[usable[a]].image} = {samples[usable[b]].image}" for a, b in pairs]


def _summary(report: dict[str, Any]) -> str:
    rows = {"": dict(zip(SPLITS, SPLITS, strict=True)), "pictures": report["pictures"]}
    lines = [f"{report['layout']} layout"]
    for name, counts in [*rows.items(), *report["boxes"].items()]:
        lines.append(f"  {name:28}{''.join(f'{count:>8}' for count in counts.values())}")
    sides = ", ".join(f"{px:g} px at {share}" for share, px in report["shorter_side_px"].items())
    cut = "The rail is cut out" if report["rail_found"] else "No rail: whole pictures are used"
    lines.append(f"{cut}, at scale {report['scale']:g}. Boxes' shorter sides: {sides}.")
    lines.append(f"{report['boxes_lost']} boxes would be lost.")
    for oddity, names in report["problems"].items():
        lines += [f"{len(names)} {oddity}:", *(f"  {name}" for name in names[:NAMED])]
    return "\n".join(lines)
