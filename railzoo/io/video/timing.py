"""When footage was taken, from its metadata and its files' names."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from railzoo.core.detections import Array

FIRST_YEAR = 2001  # a camera whose clock was never set starts in 1904, 1970 or 2000
DAY_S = 86_400
_TIME = r"([01]\d|2[0-3])[-_:.h]?([0-5]\d)[-_:.m]?([0-5]\d)"
_DATED = re.compile(rf"(?<!\d)(20\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:[-_T ]| at )?{_TIME}(Z?)")
_FRACTION = r"(\d{3}|\d{6}|\d{9})(?!\d)"
_STAMPED = re.compile(rf"{_TIME}[-_.,]{_FRACTION}")
_DATE_STAMPED = re.compile(rf"(?<!\d)20\d{{6}}[-_T]?{_TIME}{_FRACTION}")
_UNIX_STAMPED = re.compile(rf"(?<!\d)(1\d{{9}})[_.]?{_FRACTION}")


def start_time(
    path: Path, metadata: Mapping[str, str], length_s: float = 0
) -> tuple[datetime, str]:
    """When a recording began, and what told it: `metadata`, `name` or else `file time`."""
    for key in ("com.apple.quicktime.creationdate", "creation_time"):
        try:
            stated = datetime.fromisoformat(metadata.get(key, ""))
        except ValueError:
            continue
        if stated.year >= FIRST_YEAR:
            stamped_at_end = "com.android.version" in metadata
            return stated - timedelta(seconds=length_s * stamped_at_end), "metadata"
    for name in (path.stem, path.parent.name):
        if named := named_time(name):
            return named, "name"
    return datetime.fromtimestamp(path.stat().st_mtime - length_s).astimezone(), "file time"


def named_time(name: str) -> datetime | None:
    if not (match := _DATED.search(name)):
        return None
    year, month, day, hour, minute, second = map(int, match.groups()[:6])
    try:
        return datetime(year, month, day, hour, minute, second, tzinfo=UTC if match[7] else None)
    except ValueError:
        return None


def frame_counter(names: Sequence[str]) -> Array | None:
    """The number that counts the frames, wherever it stands in their names; None if none does.

    Of the numbers that rise from each name to the next, it is the one with the smallest steps.
    """
    fields = [re.findall(r"\d+", Path(name).stem) for name in names]
    shared = min(map(len, fields))
    places = [-1, *range(shared), *range(-shared, -1)] if shared else []  # ties go to the first
    columns = (np.array([int(own[place][-15:]) for own in fields]) for place in places)
    rising = [column for column in columns if len(column) > 1 and (np.diff(column) > 0).all()]
    return min(rising, key=lambda column: float(np.median(np.diff(column))), default=None)


def frame_times(names: Sequence[str]) -> Array | None:
    """Seconds from the first frame, if each name holds a time of day or a Unix time."""
    stamps = [time_stamp(Path(name).stem) for name in names]
    if None in stamps:
        return None
    whole, fractions = np.array(stamps).T
    seconds = np.unwrap(whole - whole[0], period=DAY_S) + fractions - fractions[0]
    # A run's start time and a counter look the same, but there the seconds never move.
    is_clock = np.ptp(whole) > 0 and (np.diff(seconds) > 0).all()
    return np.asarray(seconds) if is_clock and np.median(np.diff(seconds)) < 1 else None


def time_stamp(stem: str) -> tuple[int, float] | None:
    """Whole seconds and their fraction, as in `10_23_11_917` or `1706711101917`."""
    if match := _UNIX_STAMPED.search(stem):
        return int(match[1]), float(f".{match[2]}")
    if match := _DATE_STAMPED.search(stem) or _STAMPED.search(stem):
        return 3600 * int(match[1]) + 60 * int(match[2]) + int(match[3]), float(f".{match[4]}")
    return None
