"""Judge each frame of one rail against the frames around it."""

from railzoo.rail.findings import RailRecord


class RunJudge:
    """Call `add` for each record of one rail in turn, then `finish`. Both give judged records."""

    def add(self, record: RailRecord) -> list[RailRecord]:
        """The records that are now settled."""
        return [record]

    def finish(self) -> list[RailRecord]:
        """The records that were still held."""
        return []
