"""What an inspection gives: the content of `findings.json`. Unknown values are None."""

from typing import Any

from msgspec import Struct

from railzoo.core.findings import FINDINGS_FORMAT, FrameBox, Gap
from railzoo.rail.quality import Appearance

MISSING_FRAME = "missing frame"

Span = tuple[float, float]


class Box(FrameBox[str]):
    """Its `frame` is a path below the input folder, or a video's with an index: `run.mp4#12`."""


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
    rail_number: int = 1
    boxes: list[Box]


class NotInspected(Gap[str], kw_only=True):
    """A frame, a part of one, or the track that is missing before one."""

    along_px: Span
    chainage_m: Span | None = None
    rail_number: int | None = None  # None: of every rail


class Coverage(Struct):
    inspected_px: list[Span] = []
    inspected_chainage_m: list[Span] | None = None
    inspected_m: float | None = None
    not_inspected_m: float | None = None
    numbering_breaks: int = 0  # places where a frame does not follow the one before
    head_width_px: float | None = None


class RailCoverage(Struct, kw_only=True):
    """One of several rails in the frames."""

    number: int
    side: str  # of the picture: `left` or `right`, `top` or `bottom`, or `middle`
    coverage: Coverage


class PlacedFrame(Struct, array_like=True):
    """Where a frame lies on the track."""

    name: str
    digest: str  # of its content: see `frame_digest`
    start_px: float
    length_px: int
    start_m: float | None
    m_per_px: float | None
    sideways: bool
    heads: list[Span | None]  # each rail's edges across the frame, by its number
    flipped: bool = False  # the rail moved down the picture, so its last line comes first
    highlight: int = 0  # the brightest grey of its rails, by which a report brightens it

    def along_px(self, line: float) -> float:
        """Where that line of the frame lies along the run."""
        return self.start_px + (self.length_px - line if self.flipped else line)


class Inspection(Struct, kw_only=True):
    format: int = FINDINGS_FORMAT
    status: str  # `complete`, or `incomplete` if `not_inspected` has entries
    frames: int
    seconds: float
    model: dict[str, Any]
    survey: dict[str, Any]
    coverage: Coverage  # with several rails, the track on which all were inspected
    rails: list[RailCoverage] = []  # empty if there is only one
    warnings: list[str] = []
    unfamiliar_camera: bool = False
    findings: list[Finding]
    not_inspected: list[NotInspected]
    placed_frames: list[PlacedFrame] = []


class RailRecord(Struct, kw_only=True, omit_defaults=True):
    """One rail's result in one frame, before it is placed on the track."""

    frame: str
    problem: tuple[str, str] | None = None  # cause and reason, if none of it was inspected
    length_px: int = 0  # of the frame, along the rail
    sideways: bool = False
    head: Span = (0, 0)  # its edges, in pixels across
    curve: Span = (0, 0)  # its slant and bend across the frame, in pixels, as in `Rail`
    boxes: list[tuple[str, float, tuple[float, float, float, float]]] = []  # label, score, xyxy
    blind: list[tuple[str, int, int]] = []  # cause, first line and last; in order, and apart
    appearance: Appearance | None = None
    highlight: int = 0  # the brightest grey of the rail, but for stray pixels
    follows: bool = False  # it starts where the frame before ends. Set before the stages see it
    unfamiliar: bool = False  # it is unlike the rails of the model's training camera
    distrusted: list[str] = []  # classes that count as defects here, whatever the card says
    warnings: list[str] = []  # for the whole run's `warnings`

    def middle_at(self, line: float) -> float:
        """The head's middle on that line of the frame, in pixels across."""
        along = line / self.length_px - 0.5
        return sum(self.head) / 2 + self.curve[0] * along + self.curve[1] * along**2


class Match(Struct, kw_only=True, omit_defaults=True):
    """How a frame lies on the last one before it that showed a rail."""

    head_px: float  # the width that was compared
    shift_px: float | None = None  # of the rail, towards the first line. None if none is shared
    correlation: float = 0
    lead: float = 0  # of the best fit over the next, as a ratio
    taper: float = 0  # of the camera's perspective, as in `Rail`
    moves: int = 0  # pairs so far in which the rail moved far, counted while the tilt is sought
    misses: int = 0  # pairs in a row that shared no rail
    anchor: bool = True  # the next frame is compared with this one


class FrameRecord(Struct, kw_only=True, omit_defaults=True):
    """One frame's result, as the journal keeps it."""

    name: str
    stamp: tuple[int, int] = (0, 0)  # the file's size and time, to notice a change
    digest: str = ""
    problem: tuple[str, str] | None = None  # cause and reason, if it has no rails
    rails: list[RailRecord] = []  # in their order across the frame
    seconds: float | None = None  # into its video
    match: Match | None = None
    grains: list[Any] = []  # each rail's pixels, until `match` has been measured from them
