"""What an inspection gives: the content of `findings.json`. Unknown values are None."""

from typing import Any

from msgspec import Struct

from railzoo.core.findings import FINDINGS_FORMAT
from railzoo.rail.quality import Appearance

Span = tuple[float, float]


class Box(Struct):
    frame: str
    xyxy: tuple[float, float, float, float]


class Finding(Struct, kw_only=True):
    """One physical thing. It has several boxes when it spans frames."""

    id: int = 0
    label: str
    score: float
    defect: bool = True  # false for dirt, joints and the like
    code: str | None = None
    severity: str | None = None
    chainage_m: float | None = None  # of its middle
    length_mm: float | None = None
    width_mm: float | None = None
    across_mm: float | None = None  # from the middle of the head, to the picture's right
    latitude: float | None = None
    longitude: float | None = None
    along_px: float  # of its middle, from the start of the run
    length_px: float
    width_px: float
    across_px: float
    boxes: list[Box]


class NotInspected(Struct, kw_only=True):
    """A frame, a part of one, or the track that is missing before one."""

    frame: str
    reason: str
    cause: str
    along_px: Span
    chainage_m: Span | None = None


class Coverage(Struct):
    inspected_px: list[Span] = []
    inspected_chainage_m: list[Span] | None = None
    inspected_m: float | None = None
    not_inspected_m: float | None = None
    numbering_breaks: int = 0  # places where a frame does not follow the one before
    head_width_px: float | None = None


class Inspection(Struct, kw_only=True):
    format: int = FINDINGS_FORMAT
    status: str  # `complete`, or `incomplete` if `not_inspected` has entries
    frames: int
    seconds: float
    model: dict[str, Any]
    survey: dict[str, Any]
    coverage: Coverage
    findings: list[Finding]
    not_inspected: list[NotInspected]


class FrameRecord(Struct, array_like=True):
    """One frame's result, before it is placed on the track."""

    name: str
    stamp: tuple[int, int]  # the file's size and time, to notice a change
    problem: tuple[str, str] | None = None  # cause and reason
    length_px: int = 0  # along the rail
    sideways: bool = False
    head: Span = (0, 0)  # its edges, in pixels across
    boxes: list[tuple[str, float, tuple[float, float, float, float]]] = []  # label, score, xyxy
    blind: list[tuple[str, int, int]] = []
    appearance: Appearance | None = None
