"""What travels with a detector's weights."""

from msgspec import Struct

from railzoo.core.card import Card, StripPlan


class Look(Struct, frozen=True):
    """How a camera shows a rail."""

    head_px: float  # the head's width in the frame
    level: float  # the grey level of its brightest band
    bed: float  # the brightness beside it, as a share of `level`; 0 if the frame is all head
    grain: float  # its change from row to row, as a share of its brightness


class CameraRange(Struct, frozen=True):
    """The looks between which a rail counts as seen by the training camera."""

    low: Look
    high: Look


class ModelCard(Card, kw_only=True):
    """The card of a detector."""

    task: str = "detection"
    classes: list[str]
    plan: StripPlan
    not_defects: list[str] = []  # classes that reports keep apart, such as dirt and joints
    camera: CameraRange | None = None

    @property
    def recipe(self) -> str:
        return "rail/fast" if self.plan.columns_alike else "bogie/yolov2"
