"""The model card: all that travels with a model's weights."""

from typing import Annotated, Any, Literal

import msgspec

from railzoo.core.boxes import SAME_THING_IOU
from railzoo.core.devices import split_engine
from railzoo.core.errors import InputError
from railzoo.core.jobs import job_for

CARD_FORMAT = 1
SITE_FORMAT = 2  # of a card with a viewpoint, which a reader of format 1 would pass over
CARD_KEY = "railzoo"  # in ONNX metadata and in checkpoints
WEAK_MODEL = "weak model"  # the cause under which a whole run is listed as not inspected
MIN_VALIDATION = 0.1  # AP50 or recall, under which a model finds next to nothing
STATED_FIGURES = ("mAP50", "mIoU", "precision", "recall")

Side = Annotated[int, msgspec.Meta(ge=32, le=4096)]


class StripPlan(msgspec.Struct, frozen=True):
    """How a frame becomes network input. Training fits it to the data; inspection repeats it."""

    find_rail: bool  # false: the picture's whole width is used
    frame_width_px: Annotated[int, msgspec.Meta(gt=0)]  # across the rail, in the training frames
    rail_width_px: Annotated[float, msgspec.Meta(gt=0)]  # of the head, in those frames
    scale: Annotated[float, msgspec.Meta(gt=0)]  # network pixels per pixel of those frames
    tile_width: Side
    tile_length: Side
    upright_only: bool = False  # true for pictures that are not of rails: never turn them
    columns_alike: bool = True  # false for bogies, which unlike a rail change down a column
    deep_pixels: Literal["least-of-8-10-12-14-16-bits"] = "least-of-8-10-12-14-16-bits"
    head_only: bool = False  # the labels all lay on the head, so boxes beside it are dropped
    channels: Literal[1, 3] = 1  # of a tile: grey or RGB
    nms_iou: Annotated[float, msgspec.Meta(ge=0, le=1)] = SAME_THING_IOU

    @property
    def head_width(self) -> float:
        """The usual head's width in network pixels."""
        return self.rail_width_px * self.scale

    @property
    def tile_shape(self) -> tuple[int, ...]:
        """Of a tile's array: rows, columns, and channels if it is in colour."""
        return (self.tile_length, self.tile_width, *[3] * (self.channels == 3))

    @classmethod
    def for_images(cls, width: int, height: int, channels: int) -> "StripPlan":
        """For whole, upright images of that size, which are not scaled."""
        tile = (min(max(side, 32), 4096) for side in (width, height))
        colour: Any = 3 if channels == 3 else 1
        return cls(False, width, width, 1.0, *tile, upright_only=True, channels=colour)  # type: ignore[misc,arg-type]


class DataSpec(msgspec.Struct, frozen=True):
    """What a network may know of its data when it is built."""

    classes: list[str]
    plan: StripPlan
    box_sizes: list[tuple[float, float]]  # a sample of widths and lengths, in network pixels

    def fits(self, other: "DataSpec") -> bool:
        """Whether data that was prepared for the one suits a model of the other."""
        plan = msgspec.structs.replace(other.plan, nms_iou=self.plan.nms_iou)
        return (self.classes, self.plan) == (other.classes, plan)


class Layout(msgspec.Struct, frozen=True):
    """Where one type of bogie has its parts, with its widest from x = 0 to 1."""

    name: str
    labels: list[int]
    boxes: list[tuple[float, float, float, float]]
    optional: list[bool]  # some bogies of the type were built without it


class Shape(msgspec.Struct, frozen=True):
    """One class of part in network pixels, in a picture of the usual scale."""

    height: float = 0
    area: float = 0
    most: tuple[float, float] = (0, 0)  # width and height


class PartSpec(msgspec.Struct, frozen=True):
    """What a segmenter or classifier may know of its data, and what inspection needs of it."""

    classes: list[str]
    width: Side  # every picture is scaled to it
    shapes: list[Shape]
    layouts: list[Layout]

    def fits(self, other: "PartSpec") -> bool:
        """Whether data that was prepared for the one suits a model of the other."""
        return (self.classes, self.width) == (other.classes, other.width)


class Card(msgspec.Struct, kw_only=True):
    format: int = CARD_FORMAT
    task: str
    threshold: float  # chosen on validation data
    training: dict[str, Any] = {}
    scores: dict[str, Any] = {}
    int8: bool = False
    engines: list[str] = []  # those that passed the export check, fastest first
    notes: dict[str, str] = {}  # terms, limits and credit

    @property
    def recipe(self) -> str:
        """A recipe whose task and data suit this model, for a checkpoint that lies in no run."""
        raise NotImplementedError

    def described(self: Any, digest: str, engine: str, min_score: float) -> dict[str, Any]:
        """The `model` entry of `findings.json`."""
        engine, device = split_engine(engine)
        return {
            "sha256": digest,
            "engine": engine,
            "device": device,
            "classes": self.classes,
            "min_score": min_score,
            "trained_on": self.training.get("data"),
            "validation": self.validation(),
        }

    def validation(self) -> dict[str, float] | None:
        """The main figures on validation data, or None if the model was never validated."""
        figures = {name: self._val_mean([name]) for name in STATED_FIGURES}
        figures["defect_AP50"] = self._val_mean([f"AP50/{name}" for name in self.defect_classes])
        known = {name: round(value, 4) for name, value in figures.items() if value is not None}
        return known or None

    def weakness(self) -> str | None:
        """Why finding nothing with this model says nothing, or None if it is good enough."""
        figures = self.validation() or {}
        for name in ("mAP50", "defect_AP50", "recall"):
            if figures.get(name, 1) < MIN_VALIDATION:
                return (
                    f"{WEAK_MODEL}: it found next to nothing on its own validation data "
                    f"({name.replace('_', ' ')} {figures[name]:.3f}). Train it for longer or on "
                    "more labels, and inspect again"
                )
        return None

    @property
    def defect_classes(self) -> list[str]:
        """The names under which validation scores defects."""
        return ["defect"]

    def _val_mean(self, names: list[str]) -> float | None:
        """The mean of those of these validation figures that were measured."""
        values = [self.scores.get("val", {}).get(name) for name in names]
        measured = [value for value in values if value is not None and value >= 0]  # nor NaN
        return sum(measured) / len(measured) if measured else None


def parse_card(stored: Any, source: object) -> Any:
    """Check a card that was read from `source`, and return it as its job's kind of `Card`."""
    if not isinstance(stored, dict):
        raise InputError(f"{source}: no railzoo model card. Use `railzoo fit` and `export`.")
    if stored.get("format") not in (CARD_FORMAT, SITE_FORMAT):
        raise InputError(
            f"{source}: model format {stored.get('format')}, but this railzoo reads formats "
            f"up to {SITE_FORMAT}. Upgrade railzoo."
        )
    kind = job_for(stored.get("task"), source).card.resolve()
    try:
        return msgspec.convert(stored, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{source}: damaged model card: {error}. Export it again.") from error
