"""The table of frame positions, as spreadsheets save it."""

import math
import re
from pathlib import Path, PurePosixPath

from railzoo.core.errors import InputError
from railzoo.io.tables import find_table

MAX_TABLE_BYTES = 512 << 20
COLUMNS = {  # heading, without case or punctuation: our name, and the factor to our unit
    **dict.fromkeys(("frame", "file", "filename", "image"), ("frame", 1)),
    **dict.fromkeys(("chainage", "chainagem"), ("chainage", 1)),
    "chainagekm": ("chainage", 1000),
    **dict.fromkeys(("latitude", "lat"), ("latitude", 1)),
    **dict.fromkeys(("longitude", "lon", "lng", "long"), ("longitude", 1)),
}
LIMITS = {"chainage": 1e9, "latitude": 90, "longitude": 180}


def read_positions(path: Path, names: list[str]) -> dict[str, dict[int, float]]:
    """For each of chainage, latitude and longitude that is given: its value by index in `names`."""
    if not (table := find_table(path, MAX_TABLE_BYTES, lambda keys: bool(_columns(keys)))):
        raise InputError(
            f"{path}: expected a `frame` column, and `chainage_m`, `chainage_km`, or `latitude` "
            "and `longitude`."
        )
    columns = _columns(table.keys)
    index_of: dict[str, int | None] = {}
    for index, name in enumerate(names):
        short = PurePosixPath(name.casefold())
        for key in {str(short), short.name, short.stem, short.stem.lstrip("0") or "0"}:
            index_of[key] = None if key in index_of else index
    values: dict[str, dict[int, float]] = {}
    for number, row in table.rows:
        where = f"{path}, row {number}"
        if any(row[len(table.keys) :]):
            raise InputError(f"{where}: more cells than headings. Quote numbers that hold commas.")
        cells = {
            name: (row[at].strip(), unit) for name, (at, unit) in columns.items() if at < len(row)
        }
        frame = cells.pop("frame", ("", 1))[0].casefold().replace("\\", "/")
        found = index_of.get(frame, index_of.get(frame.rpartition("/")[2], -1))
        if found is None or re.fullmatch(r"\d[.,]\d+e\+\d+", frame):
            raise InputError(f"{where}: {frame!r} fits several frames. Give the whole file name.")
        for name, (text, unit) in cells.items():
            if text and found >= 0:  # the table may cover more than this folder
                value = unit * _number(text, table.delimiter, name, where)
                if values.setdefault(name, {}).setdefault(found, value) != value:
                    raise InputError(f"{where}: a second {name} for {frame}. Keep one.")
    if not values:
        raise InputError(f"{path}: gives no position for any frame, such as {names[0]}.")
    if values.get("latitude", {}).keys() != values.get("longitude", {}).keys():
        raise InputError(f"{path}: each latitude needs a longitude, and the other way round.")
    return values


def _columns(keys: list[str]) -> dict[str, tuple[int, int]]:
    """Each known column's place and unit, if they are a frame's and some other."""
    columns = {COLUMNS[k][0]: (at, COLUMNS[k][1]) for at, k in enumerate(keys) if k in COLUMNS}
    return columns if "frame" in columns and len(columns) > 1 else {}


def _number(text: str, delimiter: str, name: str, where: str) -> float:
    # Only a table separated by semicolons writes decimal commas; elsewhere 1,234 is ambiguous.
    try:
        value = float(text.replace(",", ".") if delimiter == ";" else text)
    except ValueError:
        value = math.nan
    if not abs(value) <= LIMITS[name]:
        raise InputError(
            f"{where}: {text!r} is no {name}. Write a plain number, with no thousands separator."
        )
    return value
