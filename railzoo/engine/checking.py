"""Look a labelled folder over before training on it."""

import logging
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np

from railzoo.annotations.layouts import read_labelled
from railzoo.annotations.splits import complete_splits
from railzoo.core.boxes import areas
from railzoo.core.card import StripPlan
from railzoo.core.detections import Array, Detections
from railzoo.core.errors import NotInspectable
from railzoo.core.masks import PICTURE_WIDTH
from railzoo.core.parallel import on_all_cores
from railzoo.core.samples import SPLITS, Sample
from railzoo.io.documents import write_json
from railzoo.io.files import new_folder, unused
from railzoo.io.images import ImageReader, scaled
from railzoo.rail.planning import fit_plan, whole_picture_plan
from railzoo.rail.report.examples import strip_example
from railzoo.rail.strips import OFF_THE_RAIL, cut_strip
from railzoo.report.plots import Example, plot_samples

log = logging.getLogger(__name__)

CHECK_FORMAT = 1
SHEET_STRIPS, SHEET_IMAGES, NAMED = 16, 8, 5
MAX_RAIL_HEADS = 4  # labels that need a strip of more head widths are of something else
PRINT_SIDE, SAME_IMAGE = 32, 0.97  # a thumbnail's side, and the correlation of copies


@dataclass(frozen=True)
class _Seen:
    sizes: Array  # each box's shorter side, in network pixels
    lost: int = 0
    fingerprint: Array | None = None
    problem: str = ""


def check_data(
    data: str | Path,
    out: str | Path | None = None,
    kind: Literal["rail", "bogie"] | None = None,
    group: str | None = None,
    split_seed: int = 0,
) -> dict[str, Any]:
    """Write `check.json` and the contact sheet `labels.png`, and return the content of the first.

    Args:
        data: The folder of labelled pictures.
        out: A new folder. By default `railzoo-check`.
        kind: Which recipes' split and scale to show. By default `bogie` for outlines that do not
            lie along a rail.
        group: As for `fit`.
        split_seed: Likewise.
    """
    folder = new_folder(out or unused(Path("railzoo-check")))
    labelled = read_labelled(data, kind == "bogie")
    bogies = kind == "bogie" if kind else _shows_bogies(labelled.samples)
    if bogies and not kind:
        labelled = read_labelled(data, outlined=True)
    samples = complete_splits(labelled, split_seed, group, bogies).samples
    train = [sample for sample in samples if sample.split == "train"] or samples
    plan = whole_picture_plan(train, PICTURE_WIDTH) if bogies else fit_plan(train)
    seen = list(on_all_cores(partial(_look, plan), samples))

    problems = {oddity: list(map(str, files)) for oddity, files in labelled.notes.items()}
    for sample, each in zip(samples, seen, strict=True):
        if oddity := each.problem or OFF_THE_RAIL * bool(each.lost):
            problems.setdefault(oddity, []).append(str(sample.image))
    if pairs := _duplicates(samples, seen):
        problems["pictures that are in two splits"] = pairs
    counts = Counter((label, s.split) for s in samples for label in s.target.labels.tolist())
    sizes = np.concatenate([each.sizes for each in seen])
    report = {
        "format": CHECK_FORMAT,
        "layout": labelled.layout,
        "kind": "bogie" if bogies else "rail",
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
    shown = [s for s, each in zip(samples, seen, strict=True) if len(s.target) and not each.problem]
    draw, count = (_outlined, SHEET_IMAGES) if bogies else (partial(_on_rail, plan), SHEET_STRIPS)
    examples = list(map(draw, shown[:: max(1, len(shown) // count)][:count]))
    plot_samples(
        examples, labelled.classes, folder / "labels.png", "Labels, as the network sees them"
    )
    write_json(folder / "check.json", report)
    log.info("%s\n%s", _summary(report), (folder / "labels.png").absolute())
    return report


def _shows_bogies(samples: list[Sample]) -> bool:
    if not all(sample.outlines for sample in samples):
        return False
    plan = fit_plan(samples[:: 1 + len(samples) // 50])
    return not plan.find_rail or plan.tile_width > MAX_RAIL_HEADS * plan.rail_width_px * plan.scale


def _on_rail(plan: StripPlan, sample: Sample) -> Example:
    strip = cut_strip(ImageReader(sample.image), plan)
    return strip_example(sample.image.name, strip, sample.target, Detections.of())


def _outlined(sample: Sample) -> Example:
    assert sample.outlines is not None
    target, class_map = sample.target, np.zeros(sample.size[::-1], np.uint8)
    for n in np.argsort(-areas(target.xyxy)):
        class_map[sample.outlines.target[n]() > 0] = 1 + target.labels[n] % 254
    image = scaled(ImageReader(sample.image).rgb(), PICTURE_WIDTH)
    class_map = cv2.resize(class_map, image.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    target = target.with_boxes(target.xyxy * PICTURE_WIDTH / sample.size[0])
    return Example(sample.image.name, image, target, Detections.of(), (class_map, class_map))


def _look(plan: StripPlan, sample: Sample) -> _Seen:
    try:
        strip = cut_strip(ImageReader(sample.image), plan)
    except NotInspectable as error:
        return _Seen(
            np.zeros(0), len(sample.target), None, f"pictures that cannot be used ({error.cause})"
        )
    boxes = strip.from_frame(sample.target.xyxy)
    # All rails look alike across their width, so only what changes along them is kept.
    small = cv2.resize(
        strip.pixels.astype(np.float32), (PRINT_SIDE,) * 2, interpolation=cv2.INTER_AREA
    )
    detail = np.diff(np.diff(np.sqrt(small), axis=0), axis=1).ravel()
    sizes = (boxes[:, 2:] - boxes[:, :2]).min(1)
    return _Seen(sizes, strip.loses(sample.target.xyxy), detail / (np.linalg.norm(detail) + 1e-6))


def _duplicates(samples: list[Sample], seen: list[_Seen]) -> list[str]:
    """Copies, even if they were saved anew or resized."""
    usable = [n for n, each in enumerate(seen) if each.fingerprint is not None]
    prints = np.array([seen[n].fingerprint for n in usable])
    splits = np.array([SPLITS.index(samples[n].split) for n in usable])
    pairs = []
    for chunk in np.array_split(np.flatnonzero(splits > 0), 1 + len(usable) // 500):
        alike = prints[chunk] @ prints.T * (splits[chunk, None] > splits) if len(chunk) else []
        pairs += [
            (own, row.argmax())
            for own, row in zip(chunk, alike, strict=True)
            if row.max() > SAME_IMAGE
        ]
    return [f"{samples[usable[a]].image} = {samples[usable[b]].image}" for a, b in pairs]


def _summary(report: dict[str, Any]) -> str:
    rows = {"": dict(zip(SPLITS, SPLITS, strict=True)), "pictures": report["pictures"]}
    lines = [f"{report['layout']} layout"]
    for name, counts in [*rows.items(), *report["boxes"].items()]:
        lines.append(f"  {name:28}{''.join(f'{count:>8}' for count in counts.values())}")
    sides = ", ".join(f"{px:g} px at {share}" for share, px in report["shorter_side_px"].items())
    cut = "The rail is cut out" if report["rail_found"] else "No rail: whole pictures are used"
    cut = "Bogies: whole pictures are used" if report["kind"] == "bogie" else cut
    lines.append(f"{cut}, at scale {report['scale']:g}. Boxes' shorter sides: {sides}.")
    lines.append(f"{report['boxes_lost']} boxes would be lost.")
    for oddity, names in report["problems"].items():
        lines += [f"{len(names)} {oddity}:", *(f"  {name}" for name in names[:NAMED])]
    return "\n".join(lines)
