"""The numbers of a train's vehicles, from the operator's list."""

import csv
import re
from pathlib import Path

from railzoo.bogie.findings import Consist
from railzoo.core.errors import InputError
from railzoo.io.files import read_text

MAX_CONSIST_BYTES = 1 << 17
CONSIST_SUFFIXES = (".csv", ".txt")
_KIND, _NUMBER = "(vehicle|wagon|coach|car|railcar|uic|evn)s?", "(number|no|nr|id)s?"
# The surest first: `No` beside `Wagon` is only its place. `Wagon 1` is a vehicle, and no heading.
HEADINGS = (_KIND + _NUMBER, _KIND, _NUMBER, "consist")


def read_consist(path: Path) -> list[str]:
    """The vehicles' numbers as text, in the order in which they pass.

    The file has one on each line, or all on one, or is a table with a column such as `Vehicle`.
    """
    text = read_text(path, MAX_CONSIST_BYTES)
    cells = csv.reader(text.splitlines(), delimiter=max(",;\t", key=text.count))
    rows = [[cell.strip() for cell in row] for row in cells if "".join(row).strip()]
    numbers = _column_below_heading(rows)
    if numbers is None and (len(rows) == 1 or not any(cell for row in rows for cell in row[1:])):
        numbers = [cell for row in rows for cell in row if cell]
    if not numbers:
        raise InputError(
            f"{path}: expected a vehicle's number on each line, or a table with a `Vehicle` column."
        )
    return numbers


def consist_of(given: str | Path | None, name: str) -> Consist | None:
    """The list in `given`; or if that is a folder, in its file called `name`, if there is one."""
    if not given:
        return None
    if (path := Path(given).expanduser()).is_dir():
        named = [path / f"{name}{suffix}" for suffix in CONSIST_SUFFIXES]
        return consist_of(next(filter(Path.is_file, named), None), name)
    return Consist(source=path.name, vehicles=read_consist(path))


def _column_below_heading(rows: list[list[str]]) -> list[str] | None:
    for heading in HEADINGS:
        for number, row in enumerate(rows[:20]):
            for column, cell in enumerate(row):
                if re.fullmatch(heading, re.sub(r"[\W_]", "", cell.casefold())):
                    below = ("".join(row[column : column + 1]) for row in rows[number + 1 :])
                    return [cell for cell in below if cell]
    return None
