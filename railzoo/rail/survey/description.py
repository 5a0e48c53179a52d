"""What the operator knows of a run: where it was, its scale, and their own rules."""

from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from railzoo.core.errors import InputError
from railzoo.io.files import read_settings
from railzoo.rail.findings import Finding

Positive = Annotated[float, msgspec.Meta(gt=0, le=1e6)]


class SeverityRule(msgspec.Struct, forbid_unknown_fields=True):
    """Fits a finding that is at least this large. With no `label` it is for every defect class."""

    name: str
    label: str | None = None
    min_length_mm: float = 0
    min_width_mm: float = 0

    def fits(self, finding: Finding) -> bool:
        return (
            (finding.defect if self.label is None else self.label == finding.label)
            and (finding.length_mm or 0) >= self.min_length_mm
            and (finding.width_mm or 0) >= self.min_width_mm
        )


class Survey(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """Where a run was and its scale, with the codes and severities for its findings."""

    line: str | None = None
    rail: str | None = None  # which of the two, in the operator's words
    start_chainage_m: Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)] | None = None
    direction: Literal["increasing", "decreasing"] | None = None
    mm_per_px_along: Positive | None = None
    mm_per_px_across: Positive | None = None
    head_px: Positive | None = None
    positions: str | None = None  # a CSV or GPX file
    clock_offset_s: Annotated[float, msgspec.Meta(ge=-2e9, le=2e9)] = 0  # added to frame times
    frames_in_order: bool = False  # each file follows the one before, whatever its name
    codes: dict[str, str] = {}
    severity: list[SeverityRule] = []  # the first rule that fits wins

    @property
    def sign(self) -> int:
        """Of the change in chainage along the run."""
        return -1 if self.direction == "decreasing" else 1

    @property
    def one_run(self) -> bool:
        """Whether the frames are said to be one run. Otherwise they may be any selection."""
        return bool(self.mm_per_px_along or self.positions)

    def require_scale_for_start(self) -> None:
        if self.start_chainage_m is not None and not self.mm_per_px_along:
            raise InputError("A start chainage needs a scale. Add --mm-per-px-along.")

    def check(self, classes: Collection[str]) -> None:
        for label in [*self.codes, *(rule.label for rule in self.severity if rule.label)]:
            if label not in classes:
                raise InputError(f"The survey names class {label!r}; the model has {classes}.")
        for rule in self.severity:
            if (rule.min_length_mm and not self.mm_per_px_along) or (
                rule.min_width_mm and not self.mm_per_px_across
            ):
                raise InputError(
                    f"Severity {rule.name!r} is in mm, so it needs a scale. Add "
                    "--mm-per-px-along for lengths and --mm-per-px-across for widths."
                )

    def severity_of(self, finding: Finding) -> str | None:
        return next((rule.name for rule in self.severity if rule.fits(finding)), None)


def read_survey(source: Survey | str | Path | None = None, **overrides: Any) -> Survey:
    """A checked survey from a YAML file or another survey. Overrides that are None are ignored."""
    fields: dict[str, Any] = {}
    if isinstance(source, Survey):
        fields = msgspec.to_builtins(source)
    elif source:
        source = Path(source).expanduser()
        fields = {key: value for key, value in read_settings(source).items() if value != ""}
        if isinstance(fields.get("positions"), str):
            fields["positions"] = str(source.parent / fields["positions"].replace("\\", "/"))
    fields |= {key: value for key, value in overrides.items() if value is not None}
    where = source if isinstance(source, str | Path) else "The survey"
    for key in fields.keys() - Survey.__struct_fields__:
        meant = get_close_matches(key, Survey.__struct_fields__, 1) or Survey.__struct_fields__
        raise InputError(f"{where}: unknown setting {key!r}. Did you mean {', '.join(meant)}?")
    if isinstance(fields.get("direction"), str):
        fields["direction"] = fields["direction"].casefold()
    try:
        return msgspec.convert(fields, Survey, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{where}: {error}. Numbers need a decimal point and no unit.") from error
