"""The DataModule for boxes on rails, or on any other images."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs
from torch.utils.data import DataLoader

from railzoo.annotations.layouts import with_classes
from railzoo.core.card import DataSpec, StripPlan
from railzoo.core.detections import Detections
from railzoo.core.errors import InputError, NotInspectable
from railzoo.core.samples import Sample
from railzoo.data.augment import RailAugment
from railzoo.data.base import LabelledData, warn_of
from railzoo.data.rail_crops import RandomCrops, collate_crops
from railzoo.data.rail_frames import Frame, load_frames
from railzoo.data.scored_sets import ScoredTiles
from railzoo.io.images import ImageReader
from railzoo.rail.card import CameraRange
from railzoo.rail.familiarity import fit_camera
from railzoo.rail.planning import fit_plan
from railzoo.rail.strips import OFF_THE_RAIL

log = logging.getLogger(__name__)

MAX_SPEC_BOXES = 1000
COLOUR_SAMPLES, GREY_SPREAD = 20, 8  # images that are looked at; levels between a grey's channels
MUCH_WIDER = 1.4  # than a trained model's tile, for fine-tuning to widen it


class DetectionData(LabelledData):
    """Labelled pictures in YOLO, Pascal VOC or COCO layout.

    Args:
        root: The data set's folder, or its `data.yaml` or COCO file.
        batch_size: Crops in a training step.
        crop_length: Length of a training crop along the rail, in network pixels.
        epoch_crops: Crops in an epoch; more if there are more than a quarter as many frames.
        augment: Random changes to the crops.
        find_rail: Cut out the rail. Switch it off for pictures of other things.
        scale: Network pixels per picture pixel. By default it follows from the box sizes.
        group: A regular expression that takes the run from a file name, for making splits.
        split_seed: Seed of the split, when the data brings none.
        validate_on: A regular expression. Train and val pictures whose names match it are
            validated on and the others trained on, for cross-validation over runs.
        frame_noise: Gaussian noise on scored frames, as a share of full scale.
        input_noise: The same, added to the strip at the network's scale.
        mm_per_px: The scale along the rail, for sizes in mm and false alarms per km.
        workers: Loader processes. By default up to four for a GPU, and none for a CPU.
        train_frames: Train on only so many pictures, evenly spread.
        colour: Give the network RGB. By default if the images are in colour and the network takes
            it; a recipe's network does so for whole images, and sees rails in grey.
        tile_width: Of the strip, in network pixels. By default it holds all but stray boxes.
    """

    scored_type = ScoredTiles

    def __init__(
        self,
        root: str | Path | None = None,
        batch_size: int = 12,
        crop_length: int = 256,
        epoch_crops: int = 4096,
        augment: RailAugment | None = None,
        find_rail: bool = True,
        scale: float | None = None,
        group: str | None = None,
        split_seed: int = 0,
        validate_on: str | None = None,
        frame_noise: float = 0.0,
        input_noise: float = 0.0,
        mm_per_px: float | None = None,
        workers: int | None = None,
        train_frames: int | None = None,
        colour: bool | None = None,
        tile_width: int | None = None,
    ) -> None:
        super().__init__(root, batch_size, group, split_seed, validate_on, train_frames, workers)
        if (
            epoch_crops < 2
            or crop_length < 32
            or not 32 <= (tile_width or 32) <= 4096
            or any(value is not None and value <= 0 for value in (scale, mm_per_px))
        ):
            raise InputError(
                "--data.epoch_crops must be at least 2, crop_length at least 32, tile_width from "
                "32 to 4096, and scale and mm_per_px above 0."
            )
        self.crop_length, self.epoch_crops = crop_length, epoch_crops
        self.tile_width = tile_width
        self.augment = augment or RailAugment()
        self.find_rail, self.scale, self.mm_per_px = find_rail, scale, mm_per_px
        self.frame_noise, self.input_noise, self.colour = frame_noise, input_noise, colour
        self.camera: CameraRange | None = None  # of the training frames, once they are loaded
        self._scored: dict[str, list[Frame]] = {}

    def fit_spec(
        self,
        classes: list[str] | None = None,
        start: DataSpec | None = None,
        in_channels: int | None = None,
    ) -> DataSpec:
        if classes:
            self.labelled = with_classes(self.labelled, classes)
        samples = self.samples("train") if self.labelled.split("train") else self.labelled.samples
        plan = self.plan(samples)
        kept = start and self.scale is None and _continued(start.plan, plan, samples)
        takes = in_channels or (start.plan.channels if start else 1 if plan.find_rail else 3)
        colour = takes == 3 and _has_colour(samples) if self.colour is None else self.colour
        plan = kept or plan
        tile_width = self.tile_width or plan.tile_width
        plan = structs.replace(plan, channels=3 if colour else 1, tile_width=tile_width)
        log.info("Scale %g, tiles of %d×%d", plan.scale, plan.tile_width, plan.tile_length)
        sizes = start.box_sizes if start and kept else _box_sizes(samples, plan)
        self.set_spec(spec := DataSpec(self.labelled.classes, plan, sizes))
        return spec

    def plan(self, samples: list[Sample]) -> StripPlan:
        plan = fit_plan(samples, self.find_rail, self.scale)
        if self.find_rail and not plan.find_rail:
            log.warning("Too few pictures show a rail against a track bed; using whole pictures.")
        return plan

    def set_spec(self, spec: DataSpec) -> None:
        if not ("spec" in vars(self) and self.spec.fits(spec)):
            self._scored, self.labelled = {}, with_classes(self.labelled, spec.classes)
        self.spec = spec

    def frames(self, split: str) -> list[Frame]:
        """One split's frames as they are scored. Boxes on a frame with no strip count as missed."""
        if split not in self._scored:
            noise = self.frame_noise, self.input_noise
            self._scored[split] = _announced(
                load_frames(self.samples(split), self.spec.plan, 0, *noise)
            )
        return self._scored[split]

    def not_inspected(self, split: str) -> list[str]:
        return [frame.sample.image.name for frame in self.frames(split) if not frame.strips]

    def length_km(self, split: str) -> float | None:
        """Of the rail that one split's frames show, if the scale is known."""
        if not self.mm_per_px:
            return None
        return sum(s.extent[1] for f in self.frames(split) for s in f.strips) * self.mm_per_px / 1e6

    def train_dataloader(self) -> DataLoader[Any]:
        """Random crops (n, channels, length, width), with a dict of boxes and labels for each."""
        self.match_task()
        plan, samples = self.spec.plan, self.samples("train")
        frames = _announced(load_frames(samples, plan, margin=plan.tile_width // 4))
        count = max(self.epoch_crops, 4 * len(samples))
        crops = RandomCrops(frames, plan, self.augment, self.crop_length, count, self.spec.classes)
        if not len(crops.boxes):
            raise InputError(f"{self.root}: no labelled training picture can be used.")
        if not plan.upright_only:
            self.camera = fit_camera([strip for frame in frames for strip in frame.strips])
        return self.training_loader(crops, self.batch_size, collate_crops)


def _has_colour(samples: list[Sample]) -> bool:
    for sample in samples[:: 1 + len(samples) // COLOUR_SAMPLES]:
        with suppress(NotInspectable):
            if np.ptp(ImageReader(sample.image).rgb()[::4, ::4], axis=2).max() > GREY_SPREAD:
                return True
    return False


def _box_sizes(samples: list[Sample], plan: StripPlan) -> list[tuple[float, float]]:
    """A sample of the boxes' widths and lengths, in network pixels."""
    few = samples[:: 1 + sum(len(sample.target) for sample in samples) // MAX_SPEC_BOXES]
    boxes = [boxes for frame in load_frames(few, plan) for _, boxes in frame.labelled_strips()]
    sizes = Detections.join(boxes).sizes.tolist()
    return [(round(width, 1), round(length, 1)) for width, length in sizes]


def _continued(start: StripPlan, fitted: StripPlan, samples: list[Sample]) -> StripPlan | None:
    """A trained model's plan for fine-tuning on these samples. None if they are of another kind."""
    kinds = [(plan.find_rail, plan.upright_only, plan.columns_alike) for plan in (start, fitted)]
    if kinds[0] != kinds[1]:
        log.warning("These images are unlike the starting model's, so its scale is not kept.")
        return None
    same_camera = start.frame_width_px == fitted.frame_width_px
    zoom = 1 if same_camera else start.rail_width_px / fitted.rail_width_px
    needed = fit_plan(samples, start.find_rail, start.scale * zoom)
    is_narrow = needed.tile_width > MUCH_WIDER * start.tile_width
    return structs.replace(
        start,
        tile_width=needed.tile_width if is_narrow else start.tile_width,
        tile_length=min(start.tile_length, needed.tile_length),
        head_only=fitted.head_only,
    )


def _announced(frames: list[Frame]) -> list[Frame]:
    for problem in sorted({frame.problem for frame in frames} - {""}):
        names = [frame.sample.image.name for frame in frames if frame.problem == problem]
        warn_of(f"pictures that cannot be inspected ({problem})", names)
    if lost := [f for f in frames if f.strips and f.loses_boxes()]:
        warn_of(OFF_THE_RAIL, [frame.sample.image.name for frame in lost])
    return frames
