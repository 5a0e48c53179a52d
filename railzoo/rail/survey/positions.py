"""The table of frame positions, as spreadsheets and GPS loggers save it."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from railzoo.core.errors import InputError
from railzoo.io.tables import find_table
from railzoo.rail.survey.numbering import MAX_TABLED, pattern_of, series_and_number, split_name

MAX_TABLE_BYTES = 512 << 20
METRES_IN = {
    **dict.fromkeys(("m", "metre", "meter"), 1.0),
    **dict.fromkeys(("km", "kilometre", "kilometer", "kilometrage"), 1000.0),
    **dict.fromkeys(("mi", "mile", "mileage", "milepost"), 1609.344),
    **dict.fromkeys(("ft", "feet", "foot"), 0.3048),
    **dict.fromkeys(("yd", "yard"), 0.9144),
    **{"chain": 20.1168, "cm": 0.01, "mm": 0.001},
}
_GPS, _DEGREES = "(gps|gnss|wgs)?", "(decimal|degrees?|deg|dd|wgs|n|e)*"
HEADINGS = {  # without case, digits or punctuation
    "frame": "(frame|file|image|photo|picture)(name|path|id|no|number|index)?",
    "chainage": "(chainage|kilometrage|mileage|milepost).*|km|(kilomet(re|er)|mile)s?",
    "latitude": f"{_GPS}lat(itude)?{_DEGREES}",
    "longitude": f"{_GPS}(lon|lng|long|longitude){_DEGREES}",
    "latitude side": f"{_GPS}(ns|lat(itude)?(ref|dir|direction|hem|hemisphere|ns))",
    "longitude side": f"{_GPS}(ew|(lon|lng|long|longitude)(ref|dir|direction|hem|hemisphere|ew))",
    "fix": f"{_GPS}fix(type|quality|status|mode)?|(gps|gnss)(status|quality|valid)|valid",
    "satellites": f"{_GPS}(num)?sat(ellite)?s(used)?",
}
# A chainage may be in two columns: a whole unit's heading, and those of the rest with their metres.
PARTS = {
    "km|kilomet(re|er)s?": {"(chainage)?(m|met(re|er)s?)": 1.0},
    "miles?|mileage": {"yards?|yds?": 0.9144, "chains?|ch": 20.1168, "feet|ft": 0.3048},
}
SIDES = {"latitude": ("north", "south"), "longitude": ("east", "west")}
LIMITS = {"chainage": 1e9, "latitude": 90, "longitude": 180}
EMPTY = {"", "-", "na", "n/a", "#n/a", "nan", "none", "null", "nofix", "no fix"}
NO_FIX = {
    "fix": EMPTY - {""} | {"0", "v", "void", "no", "false", "invalid", "no_fix"},
    "satellites": {"0", "1", "2"},
}


@dataclass
class Positions:
    """The places of frames' first lines, by name."""

    source: Path
    chainage_m: dict[str, float] = field(default_factory=dict)
    coordinates: dict[str, tuple[float, float]] = field(default_factory=dict)
    absent: set[str] = field(default_factory=set)  # frames that it names and the run lacks
    by_gps: bool = False  # `chainage_m` is the distance along a GPS track, from anywhere
    unit_stated: bool = True
    warnings: list[str] = field(default_factory=list)


def read_positions(path: Path, names: list[str]) -> Positions:
    """What the table at `path` says of the frames in `names`, and of others of their series."""
    if not (table := find_table(path, MAX_TABLE_BYTES, lambda keys: bool(_columns(keys)))):
        raise InputError(
            f"{path}: expected a `frame` column, and `chainage_m`, `chainage_km`, or `latitude` "
            "and `longitude`."
        )
    columns, frames = _columns(table.keys), _FrameFinder(names)
    positions, unfixed = Positions(path), 0
    strangers: list[str] = []
    heading = table.keys[columns["chainage"]] if "chainage" in columns else "m"
    positions.unit_stated, metres = heading != "chainage", _metres_in(heading, path)
    if rest := _rest_of_chainage(table.keys, heading):
        columns["rest of chainage"] = rest[0]
    for number, row in table.rows:
        where = f"{path}, row {number}"
        if any(row[len(table.keys) :]):
            raise InputError(f"{where}: more cells than headings. Quote numbers that hold commas.")
        cells = {name: row[at].strip() for name, at in columns.items() if at < len(row)}
        if not (frame := frames.find(cells.get("frame", ""), where)):
            strangers += filter(None, [cells.get("frame")])
            continue
        chainage = _number(cells.get("chainage", ""), table.delimiter, "chainage", where)
        if rest and chainage is not None:
            more = _number(cells.get("rest of chainage", ""), table.delimiter, "chainage", where)
            share = (more or 0) * rest[1] / metres
            # It may also be the same chainage again, in the smaller unit.
            chainage = chainage + share if chainage.is_integer() and abs(share) < 1 else chainage
        latitude, longitude = (_degrees(cells, table.delimiter, name, where) for name in SIDES)
        if (latitude is None) != (longitude is None):
            raise InputError(f"{where}: each latitude needs a longitude, and the other way round.")
        if chainage is not None:
            _set_once(positions.chainage_m, frame, metres * chainage, where)
        if latitude is not None:
            void = any(cells.get(name, "").casefold() in words for name, words in NO_FIX.items())
            if void or latitude == longitude == 0:
                unfixed += 1
            else:
                _set_once(positions.coordinates, frame, (latitude, longitude), where)
    positions.absent = frames.absent
    placed = positions.chainage_m.keys() | positions.coordinates.keys()
    if not placed:
        raise InputError(f"{path}: gives no position for any frame, such as {names[0]}.")
    if unfixed:
        positions.warnings.append(f"{unfixed} rows have no GPS fix, so they were left out.")
    if strangers:
        positions.warnings.append(
            f"{len(strangers)} rows are of frames that are not of this run, as {strangers[0]}."
        )
    unused = [key for at, key in enumerate(table.keys) if key and at not in columns.values()]
    if unused and not {"chainage", "latitude"} <= columns.keys():
        positions.warnings.append(f"these columns were not used: {', '.join(unused)}.")
    return positions


class _FrameFinder:
    """Reads a table's frames: in any case, and with or without folder, ending and leading zeros."""

    def __init__(self, names: list[str]) -> None:
        self.absent: set[str] = set()
        self._named: dict[str, str | None] = {}
        self._series: dict[str, list[str]] = {}  # the first and last name of each pattern
        for name in dict.fromkeys(names):
            short, index = PurePosixPath(name.casefold()), split_name(name)[1]
            stem = short.stem if index is None else str(index)
            for key in {str(short), short.name, stem, stem.lstrip("0") or "0"}:
                self._named[key] = None if key in self._named else name
                self._series.setdefault(pattern_of(key), [name, name])[1] = name

    def find(self, cell: str, where: str) -> str | None:
        """The frame's name in this run, whether or not it is there. None if it is of another."""
        text = cell.casefold().replace("\\", "/")
        keys = text, text.rpartition("/")[2]
        name = next((self._named[key] for key in keys if key in self._named), "")
        if name is None or re.fullmatch(r"\d[.,]\d+e\+\d+", text):
            raise InputError(f"{where}: {text!r} fits several frames. Give the whole file name.")
        if not name and (name := next(filter(None, map(self._like_the_others, keys)), "")):
            self.absent.add(name)
        return name or None

    def _like_the_others(self, key: str) -> str | None:
        """The name that the run would give this frame, if its number is near the run's."""
        ends, numbers = self._series.get(pattern_of(key)), re.findall(r"\d+", key)
        if not (ends and numbers):
            return None
        parts = re.split(r"(\d+)", ends[0])
        for at, number in zip(range(len(parts) - 2, 0, -2), reversed(numbers), strict=False):
            parts[at] = number.zfill(len(parts[at])) if parts[at].startswith("0") else number
        own, first, last = map(series_and_number, ("".join(parts), *ends))
        if not (own and first and last):
            return None
        low, high = sorted((first[1], last[1]))
        return "".join(parts) if low - MAX_TABLED <= own[1] <= high + MAX_TABLED else None


def _columns(keys: list[str]) -> dict[str, int]:
    """The first place of each known column, if they are a frame's and some position."""
    columns: dict[str, int] = {}
    for name, pattern in HEADINGS.items():
        if places := [at for at, key in enumerate(keys) if re.fullmatch(pattern, key)]:
            columns[name] = places[0]
    return columns if "frame" in columns and columns.keys() & LIMITS.keys() else {}


def _rest_of_chainage(keys: list[str], heading: str) -> tuple[int, float] | None:
    """The column that adds metres to kilometres, or yards to miles, and its unit in metres."""
    rests = next((rests for whole, rests in PARTS.items() if re.fullmatch(whole, heading)), {})
    known = (
        (at, m) for at, key in enumerate(keys) for p, m in rests.items() if re.fullmatch(p, key)
    )
    return next(known, None)


def _degrees(cells: dict[str, str], delimiter: str, name: str, where: str) -> float | None:
    """A latitude or longitude, whose hemisphere may be a letter after it or a column of its own."""
    text, side = cells.get(name, ""), cells.get(f"{name} side", "")
    if lettered := re.fullmatch(r"([\d.,]+)°? ?([NSEW])", text):
        text, side = lettered.groups()
    value = _number(text, delimiter, name, where)
    if value is None or side.casefold() in EMPTY:
        return value
    for sign, word in zip((1, -1), SIDES[name], strict=True):
        if word.startswith(side.casefold()) and (sign < 0 or value >= 0):
            return sign * abs(value)
    raise InputError(f"{where}: a {name} of {text} cannot lie {side!r}. Give signed degrees.")


def _metres_in(heading: str, path: Path) -> float:
    unit = re.sub("^(chainage|kilometrage|mileage|milepost)(in)?(?=.)", "", heading)
    if metres := METRES_IN.get(unit.removesuffix("s"), float(unit == "chainage")):
        return metres
    raise InputError(
        f"{path}: the unit of column {heading!r} is unknown. Call it chainage_m, chainage_km, "
        "chainage_ft, chainage_yd or chainage_mi."
    )


def _set_once(values: dict[str, Any], frame: str, value: object, where: str) -> None:
    if values.setdefault(frame, value) != value:
        raise InputError(f"{where}: a second position for {frame}. Keep one.")


def _number(text: str, delimiter: str, name: str, where: str) -> float | None:
    if text.casefold() in EMPTY:
        return None
    # Only a table separated by semicolons writes decimal commas; elsewhere 1,234 is ambiguous.
    try:
        value = float(text.replace(",", ".") if delimiter == ";" else text)
    except ValueError:
        value = math.nan
    if not abs(value) <= LIMITS[name]:
        form = "decimal degrees" if name in SIDES else "a plain number, with no thousands separator"
        raise InputError(f"{where}: {text!r} is no {name}. Write {form}.")
    return value
