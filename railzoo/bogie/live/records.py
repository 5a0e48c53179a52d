"""The lines of the journals that an index of passes is made from."""

from datetime import datetime
from typing import Self

from msgspec import Struct

from railzoo.bogie.findings import Examination
from railzoo.core.findings import FINDINGS_FORMAT

BEGUN = "unfinished"  # the status of a pass that has no result yet


class BlindTime(Struct, kw_only=True):
    """A time in which a train could have passed unseen."""

    format: int = FINDINGS_FORMAT
    start: str  # ISO 8601
    end: str | None  # None while it lasts
    cause: str
    reason: str


class VideoFile(Struct, frozen=True):
    """Tells a video that was examined from a later one of its name, and from itself grown."""

    path: str
    size: int
    digest: str  # of some bytes behind its header, which a recorder rewrites when it ends


class FindingNote(Struct, kw_only=True):
    """As much of a finding as the index shows."""

    bogie: int
    vehicle: int
    vehicle_id: str | None
    part: str
    part_number: int | None
    label: str
    action: str


class PassRecord(Struct, kw_only=True):
    """One pass, whose result lies in the folder `name`. A later line replaces an earlier one."""

    format: int = FINDINGS_FORMAT
    name: str
    source: str
    file: VideoFile | None = None  # None for a stream's
    settings: str = ""  # a digest of all that decides the result
    status: str = BEGUN
    started_at: str | None = None
    side_seen: str | None = None
    vehicles: int = 0
    bogies: int = 0
    vehicle_ids: list[str] = []
    unfamiliar: str | None = None  # the command to run
    findings: list[FindingNote] = []
    not_inspected: list[str] = []
    has_report: bool = False

    def fill(self, run: Examination, has_report: bool) -> Self:
        """Take in the pass's result."""
        self.status, self.started_at, self.has_report = run.status, run.started_at, has_report
        self.side_seen, self.bogies = run.train.side_seen, len(run.bogies)
        self.vehicles = run.bogies[-1].vehicle if run.bogies else 0
        self.vehicle_ids = run.consist.vehicles if run.consist and run.consist.matches else []
        self.unfamiliar = run.unfamiliar.command if run.unfamiliar else None
        self.findings = [
            FindingNote(**{key: getattr(finding, key) for key in FindingNote.__struct_fields__})
            for finding in run.findings
        ]
        self.not_inspected = [gap.reason for gap in run.not_inspected]
        return self

    def count(self, action: str) -> int:
        return sum(finding.action == action for finding in self.findings)


def local_time(timestamp: float) -> datetime:
    """With this machine's offset from UTC."""
    return datetime.fromtimestamp(timestamp).astimezone()


def iso_time(timestamp: float) -> str:
    return local_time(timestamp).isoformat(timespec="milliseconds")


def timestamp_of(iso: str | None) -> float:
    """A time with no offset is taken to be on this machine's clock."""
    return datetime.fromisoformat(iso).timestamp() if iso else 0.0
