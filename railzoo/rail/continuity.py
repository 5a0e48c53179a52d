"""Judge each frame of one rail against the frames around it."""

from msgspec.structs import replace

from railzoo.rail.findings import FrameRecord


class RunJudge:
    """Call `add` for each record of one rail in turn, then `finish`. Both give judged records."""

    def __init__(self) -> None:
        self._checksum: int | None = None

    def add(self, record: FrameRecord, follows: bool) -> list[FrameRecord]:
        """The records that are now settled. `follows`: it starts where the last one ended."""
        if not record.appearance:
            return [record]
        repeated, self._checksum = (
            record.appearance.checksum == self._checksum,
            record.appearance.checksum,
        )
        if repeated:
            record = replace(record, boxes=[], blind=[("repeated", 0, record.length_px)])
        return [record]

    def finish(self) -> list[FrameRecord]:
        """The records that were still held."""
        return []
