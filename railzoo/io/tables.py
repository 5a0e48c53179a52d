"""CSV files: read as spreadsheets save them, and written so that one opens them safely."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from railzoo.core.errors import InputError
from railzoo.io.files import atomic_write, read_text

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Table:
    keys: list[str]  # the headings, without case or punctuation
    rows: list[tuple[int, list[str]]]  # below them, each with its number in the file
    delimiter: str


def find_table(path: Path, limit: int, is_heading: Callable[[list[str]], bool]) -> Table | None:
    """With any usual delimiter, and below any title."""
    text = read_text(path, limit)
    for delimiter in ",;\t":
        try:
            rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
        except csv.Error as error:
            raise InputError(f"{path}: not a CSV file: {error}.") from error
        for number, row in enumerate(rows[:20], 1):
            if is_heading(keys := [re.sub("[^a-z]", "", cell.casefold()) for cell in row]):
                return Table(keys, list(enumerate(rows[number:], number + 1)), delimiter)
    return None


def write_csv(
    path: Path, headings: Sequence[str], rows: Iterable[Sequence[Any]], encoding: str = "utf-8-sig"
) -> None:
    """Excel needs the default encoding's mark to show names that are not ASCII."""
    with (
        atomic_write(path) as partial,
        partial.open("w", encoding=encoding, errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_as_text, headings))
        writer.writerows(map(_as_text, row) for row in rows)


def _as_text(cell: Any) -> Any:
    risky = isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS)
    return f"'{cell}" if risky else cell
