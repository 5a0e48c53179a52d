"""Checks that judge one rail's frames against the rest of its run."""

from collections.abc import Iterable
from typing import Protocol

from railzoo.rail.card import ModelCard
from railzoo.rail.continuity import RunJudge, SeamJudge
from railzoo.rail.familiarity import CameraJudge
from railzoo.rail.findings import RailRecord


class Stage(Protocol):
    """Takes one rail's records in turn, and gives each back once, amended and in order.

    It sees those with a `problem` too. It must bear `copy.deepcopy`, since a live run previews its
    result by finishing a copy. A record that it holds back delays that frame's final findings.
    """

    def add(self, record: RailRecord) -> list[RailRecord]: ...

    def finish(self) -> list[RailRecord]: ...


def make_stages(card: ModelCard, min_score: float) -> list[Stage]:
    """Fresh stages for one rail, in the order in which they run."""
    return [RunJudge(), SeamJudge(), CameraJudge(card)]


class StageChain:
    """Several stages as one."""

    def __init__(self, stages: Iterable[Stage]) -> None:
        self.stages = list(stages)

    def add(self, record: RailRecord) -> list[RailRecord]:
        records = [record]
        for stage in self.stages:
            records = [judged for held in records for judged in stage.add(held)]
        return records

    def finish(self) -> list[RailRecord]:
        records: list[RailRecord] = []
        for stage in self.stages:
            records = [judged for held in records for judged in stage.add(held)] + stage.finish()
        return records
