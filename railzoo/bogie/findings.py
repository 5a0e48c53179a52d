"""What a bogie inspection gives: the content of its `findings.json`. Unknown values are None."""

from typing import Any

from msgspec import Struct

from railzoo.core.findings import FINDINGS_FORMAT, Gap

SOUND, SUSPECT, NOT_VISIBLE = "sound", "suspect", "not visible"
DOUBTFUL = "doubtful"  # a part's state; and in place of an action, if the model is unsure
MISSING, ODD = "missing", "unlike the others"
IMMEDIATE, PIT_STOP = ACTIONS = "immediate", "next pit stop"

FrameName = str | int  # a file's name, or an index in a video


class FrameBox(Struct, omit_defaults=True):
    frame: FrameName
    xyxy: tuple[float, float, float, float]
    view_xyxy: tuple[float, float, float, float] | None = None  # in a site model's view of it


class PartState(Struct, kw_only=True):
    name: str
    number: int  # among the bogie's parts of that name, from the end that was seen first
    slot: int | None = None  # its index in the bogie's pattern
    state: str
    bpas: float | None  # the chance that it is present and sound
    views: int  # that it was judged in
    box: FrameBox | None  # in the best of them


class BogieRecord(Struct, kw_only=True):
    number: int = 0
    vehicle: int = 0
    vehicle_id: str | None = None  # its number in the consist, if the count agrees
    axles: list[int] = []
    type: str  # named by its widest part
    frame: FrameName  # in which it is nearest the middle
    seconds: float  # into the video
    time: str | None = None  # ISO 8601
    along: float  # picture widths that the train had moved when it was in the middle
    compared_with: int = 0  # like bogies on this train
    confidence: float | None = None  # the segmenter's, of its parts
    parts: list[PartState]


class Fault(Struct, kw_only=True):
    id: int = 0
    label: str
    score: float
    bogie: int = 0
    vehicle: int = 0
    vehicle_id: str | None = None
    part: str
    part_number: int | None = None
    action: str = IMMEDIATE
    seconds: float | None = None  # into the video, of its best view
    time: str | None = None  # ISO 8601
    boxes: list[FrameBox]  # the best view first


class Unseen(Gap[FrameName], kw_only=True):
    bogie: int | None = None
    seconds: tuple[float, float] | None = None  # from and until, if it is a stretch of the video


class TrainRecord(Struct, kw_only=True):
    direction: str | None  # in the picture
    side_seen: str | None  # of the train, facing the way it goes
    speed_mps: float | None
    length_m: float | None  # of what passed the camera
    speed_px_per_s: float | None
    starts_mid_train: bool
    ends_mid_train: bool
    camera_drift_px: tuple[float, float]


class Unfamiliar(Struct, kw_only=True):
    """The model is unsure of this site. It is the first thing to tell the user."""

    reason: str
    command: str  # that adapts a model to it
    confidence: float  # the median over the bogies
    limit: float  # from the model's card


class Consist(Struct, kw_only=True):
    """The vehicles that the train should have had."""

    source: str
    vehicles: list[str]
    matches: bool = False  # whether as many were counted. If not, nothing has a `vehicle_id`


class RulesRecord(Struct, kw_only=True):
    source: str | None  # the file's name; None for the default rules
    rows: list[list[str]]  # part, fault and action


class Examination(Struct, kw_only=True):
    format: int = FINDINGS_FORMAT
    status: str  # `complete`, or `incomplete` if `not_inspected` has entries
    source: str
    started_at: str | None = None  # ISO 8601, of second 0. With no offset, on the camera's clock
    clock: str | None = None  # what told it: `metadata`, `name`, `file time` or `arrival`
    frames: int
    views: int  # frames that the networks ran on
    seconds: float
    model: dict[str, Any]
    rules: RulesRecord | None = None
    unfamiliar: Unfamiliar | None = None
    consist: Consist | None = None
    train: TrainRecord
    bogies: list[BogieRecord]
    findings: list[Fault]
    not_inspected: list[Unseen]
    not_checked: list[str]  # what this method cannot see on any train
