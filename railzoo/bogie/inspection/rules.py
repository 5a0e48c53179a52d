"""How urgent a fault is, from a table that the operator can edit."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from railzoo.bogie.findings import ACTIONS, IMMEDIATE, MISSING, ODD
from railzoo.core.errors import InputError
from railzoo.core.masks import CONDITIONS, FOREIGN
from railzoo.io.tables import find_table

DEFAULT_RULES = Path(__file__).with_name("rules.csv")
FAULTS = (*CONDITIONS[1:], MISSING, FOREIGN, ODD)
HEADINGS = ("part", "fault", "action")
MAX_RULES_BYTES = 1 << 20


@dataclass(frozen=True)
class Rules:
    rows: list[list[str]]
    source: str | None = None  # the file's name, unless they are the default ones

    def action(self, part: str, fault: str) -> str:
        """That of the first row that fits. A fault that none fits is for immediate action."""
        fitting = (
            a for p, f, a in self.rows if fnmatchcase(part.casefold(), p) and fnmatchcase(fault, f)
        )
        return next(fitting, IMMEDIATE)


def read_rules(path: str | Path | None, parts: Sequence[str]) -> Rules:
    file = Path(path).expanduser() if path else DEFAULT_RULES
    table = find_table(file, MAX_RULES_BYTES, lambda keys: set(HEADINGS) <= set(keys))
    if not table:
        raise InputError(f"{file}: expected the columns {', '.join(HEADINGS)}.")
    known = [name.casefold() for name in parts] + (
        [row[0] for row in read_rules(None, ()).rows] if path else []
    )
    rows = []
    for number, cells in table.rows:
        padded = [*cells, *[""] * len(table.keys)]
        row = [" ".join(padded[table.keys.index(name)].casefold().split()) for name in HEADINGS]
        for name, value, options in zip(HEADINGS, row, (known, FAULTS, ACTIONS), strict=True):
            fits = value in options or (
                name != "action" and any(fnmatchcase(o, value) for o in options)
            )
            if path and any(row) and not fits:
                listed = ", ".join(dict.fromkeys(options))
                raise InputError(
                    f"{file}, row {number}: no {name} is called {value!r}. There are: {listed}."
                )
        rows += [row] * any(row)
    return Rules(rows, file.name if path else None)
