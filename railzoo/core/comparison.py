"""The content of a comparison's files."""

from typing import Literal

from msgspec import Struct

COMPARISON_FORMAT = 1


class Trial(Struct, kw_only=True):
    """One model with one seed, and with `--folds` one fold."""

    format: int = COMPARISON_FORMAT
    name: str
    recipes: list[str]  # or one trained model, or one file or folder of predictions
    flags: list[str]
    data: str | None
    seed: int
    split: str
    noise: list[float]
    trust: bool
    fold: int | None = None  # from 0
    folds: int | None = None


class Scores(Struct):
    figures: dict[str, float]  # precision and mFI are absent if nothing was found
    intervals: dict[str, tuple[float, float]]


class Outcome(Struct, kw_only=True):
    """What a trial gave. In a comparison by folds, the mean of one seed's folds."""

    format: int = COMPARISON_FORMAT
    error: str | None = None
    model: str = ""  # its checkpoint
    trust: bool = False
    data: str = ""  # the title of what it was scored on
    rule: Literal["iou", "ciou"] = "iou"  # how boxes were matched
    level: float = 0.5
    stamp: int = 0  # of what was scored, to notice a change
    origin: Literal["trained", "loaded", "predictions"] = "trained"
    start: str = ""  # the weights that this comparison began with
    images_seen: int | None = None  # in the training that made the model, here or elsewhere
    undertrained: bool = False  # it still gained in the second half of its budget
    found_nothing: bool = False  # or next to nothing; it is then not called undertrained
    scores: dict[str, Scores] = {}  # `clean`, then by noise, such as `frame 5%`
    by_fold: list[dict[str, float]] = []  # each fold's clean figures


class Cost(Struct):
    fps: float  # from file to boxes, with the checkpoint in torch
    parameters: int
    gflops: float  # for a frame
    megabytes: float  # of the weights


class Difference(Struct):
    """A model's figure less the reference's, with a 95% paired bootstrap interval."""

    value: float
    low: float
    high: float

    @property
    def is_clear(self) -> bool:
        """Whether the interval leaves out zero."""
        return self.low > 0 or self.high < 0


class Entry(Struct):
    """A row of the tables."""

    name: str
    outcomes: list[Outcome]  # one for each seed
    cost: Cost | None = None
    flags: list[str] = []  # that it was trained with here, its budget among them
    differences: dict[str, Difference] = {}  # by figure; none for the reference itself

    @property
    def finished(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if not outcome.error]


class Comparison(Struct, kw_only=True):
    format: int = COMPARISON_FORMAT
    data: str
    split: str
    flags: list[str]  # those that every model trained here shares
    entries: list[Entry]
    reference: str | None = None  # the entry that the others' differences are from
    folds: int | None = None

    @property
    def failed(self) -> list[str]:
        return [entry.name for entry in self.entries if len(entry.finished) < len(entry.outcomes)]
