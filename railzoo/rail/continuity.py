"""Judge each frame of one rail against the frames around it."""

from msgspec.structs import replace

from railzoo.rail.findings import RailRecord


class RunJudge:
    """Call `add` for each record of one rail in turn, then `finish`. Both give judged records."""

    def __init__(self) -> None:
        self._checksum: int | None = None

    def add(self, record: RailRecord) -> list[RailRecord]:
        """The records that are now settled."""
        if not record.appearance:
            return [record]
        repeated, self._checksum = (
            record.appearance.checksum == self._checksum,
            record.appearance.checksum,
        )
        if repeated:
            record = replace(record, boxes=[], blind=[("repeated", 0, record.length_px)])
        return [record]

    def finish(self) -> list[RailRecord]:
        """The records that were still held."""
        return []
