"""The content of a comparison's files."""

from msgspec import Struct

COMPARISON_FORMAT = 1


class Job(Struct, kw_only=True):
    """One model with one seed."""

    format: int = COMPARISON_FORMAT
    name: str
    recipes: list[str]  # or one trained model
    flags: list[str]
    data: str | None
    seed: int
    split: str
    noise: list[float]
    trust: bool


class Scores(Struct):
    figures: dict[str, float]
    intervals: dict[str, tuple[float, float]]


class Outcome(Struct, kw_only=True):
    format: int = COMPARISON_FORMAT
    error: str | None = None
    model: str = ""  # its checkpoint
    trust: bool = False
    start: str = ""
    undertrained: bool = False
    scores: dict[str, Scores] = {}  # `clean`, then by noise, such as `frame 5%`


class Cost(Struct):
    fps: float  # from file to boxes, with the checkpoint in torch
    parameters: int
    gflops: float  # for a frame
    megabytes: float  # of the weights


class Entry(Struct):
    """A row of the tables."""

    name: str
    outcomes: list[Outcome]  # one for each seed
    cost: Cost | None = None

    @property
    def finished(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if not outcome.error]


class Comparison(Struct, kw_only=True):
    format: int = COMPARISON_FORMAT
    data: str
    split: str
    flags: list[str]
    entries: list[Entry]

    @property
    def failed(self) -> list[str]:
        return [entry.name for entry in self.entries if len(entry.finished) < len(entry.outcomes)]
