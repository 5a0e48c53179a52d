"""A copy of a labelled set with faults painted in."""

import logging
from collections import defaultdict
from pathlib import Path

import numpy as np

from railzoo.annotations.coco import CocoWriter
from railzoo.bogie.simulate.edits import Edit, edited
from railzoo.core.errors import InputError
from railzoo.core.masks import CONDITIONS, FOREIGN, IGNORED, OBSTRUCTION, joined_label, window_of
from railzoo.data.mask_dataset import MaskDataset
from railzoo.data.parts import SegmentationData
from railzoo.io.files import new_folder
from railzoo.io.images import write_image

log = logging.getLogger(__name__)


def induce_faults(data: str | Path, out: str | Path, share: float = 0.3, seed: int = 0) -> Path:
    """Write `data` to `out` as COCO, split as it was, and return `out`.

    Args:
        share: Of the pictures get a cut part, or now and then lose one. As many get a harmless
            edit, and all are saved alike, so that no model can tell faults by the editing.
    """
    if not 0 <= share <= 0.5:
        raise InputError(f"--share runs from 0 to 0.5, not {share}.")
    folder, rng = new_folder(out), np.random.default_rng(seed)
    module = SegmentationData(str(data))
    classes, writers = module.spec.classes, defaultdict[str, CocoWriter](CocoWriter)
    edits: list[Edit | None] = ["cut", "removal", "harmless", None]
    for sample in module.labelled.samples:
        split = str(sample.split)
        scene = MaskDataset([sample], module.labelled.classes, classes, sample.size[0])[0]
        names = np.array(classes)[scene.parts.boxes.labels]
        sound = np.flatnonzero((scene.conditions == 0) & (names != FOREIGN))
        edit = edits[rng.choice(4, p=[0.8 * share, 0.2 * share, share, 1 - 2 * share])]
        if edit and len(sound):
            scene = edited(scene, rng.choice(sound), edit, classes, rng)
        coco = writers[split]
        name = f"{split}/{sample.image.parent.name}-{len(coco.document.images):06d}.png"
        write_image(folder / name, scene.image)
        coco.add_picture(name, sample.size)
        rest, parts = scene.class_map % IGNORED, scene.parts
        for box, label, mask, condition in zip(
            parts.boxes.xyxy, parts.boxes.labels, parts.masks, scene.conditions, strict=True
        ):
            whole = np.zeros_like(rest)
            whole[window_of(box)] = mask
            coco.add_mask(joined_label(classes[label], CONDITIONS[condition]), whole)
            rest[whole > 0] = 0
        for label in np.unique(rest[rest > 0]) - 1:
            coco.add_mask(classes[label], rest == label + 1, crowd=classes[label] != OBSTRUCTION)
    for split, coco in writers.items():
        coco.write(folder / f"{split}.json")
    log.info("%s", folder.absolute())
    return folder
