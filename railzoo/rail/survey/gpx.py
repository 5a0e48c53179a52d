"""Frame positions from a GPX track, matched by the frames' times."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from defusedxml import DefusedXmlException, ElementTree
from PIL import ExifTags, Image

from railzoo.core.detections import Array
from railzoo.core.errors import InputError
from railzoo.io.files import read_bytes
from railzoo.io.video import VideoReader
from railzoo.io.video.timing import named_time, time_stamp
from railzoo.rail.findings import FrameRecord
from railzoo.rail.survey.numbering import split_name
from railzoo.rail.survey.positions import Positions
from railzoo.rail.survey.route import path_m

MAX_GPX_BYTES = 128 << 20
MAX_SILENCE_S = 30  # between two points; no frame is placed in a longer hole in the track
UNIX_SECONDS_FROM = 1e9
FILE_TIMES = "file times"


def is_gpx(path: str | Path) -> bool:
    return Path(path).suffix.lower() == ".gpx"


def read_gpx(path: Path) -> Array:
    """(n, 3): Unix time, rising, with latitude and longitude. Points with no fix are left out."""
    try:
        points = [
            (_seconds(time), float(point.get("lat", "")), float(point.get("lon", "")))
            for point in ElementTree.fromstring(read_bytes(path, MAX_GPX_BYTES)).iterfind(
                ".//{*}trkpt"
            )
            if (time := point.findtext("{*}time")) and point.findtext("{*}fix") != "none"
        ]
    except InputError:
        raise
    except (ElementTree.ParseError, DefusedXmlException, ValueError) as error:
        raise InputError(f"{path}: not a GPX track: {error}. Export it again.") from error
    track = np.reshape(points, (-1, 3))
    track = track[(np.abs(track[:, 1:]) <= (90, 180)).all(1) & track[:, 1:].any(1)]
    track = track[np.unique(track[:, 0], return_index=True)[1]]
    if len(track) < 2:
        raise InputError(f"{path}: it has no track points with times. Export a recorded track.")
    return track


def match_track(
    path: Path, root: Path, records: Sequence[FrameRecord], offset_s: float
) -> Positions:
    """Where the track was at each frame's time, plus `offset_s`."""
    track, (times, clock) = read_gpx(path), _frame_times(root, records)
    times = times + offset_s
    after = np.searchsorted(track[:, 0], times).clip(1, len(track) - 1)
    before_s, after_s = track[after - 1, 0], track[after, 0]
    known = (before_s <= times) & (times <= after_s) & (after_s - before_s <= MAX_SILENCE_S)
    if len(records) > 2 and clock == FILE_TIMES and np.ptp(times) == 0:
        raise InputError(
            f"{path}: the frames' files all have one time, as after copying, so they cannot be "
            "matched with it. Use the camera's own files, or a table of positions."
        )
    if not known.any() and ((track[0, 0] <= times) & (times <= track[-1, 0])).any():
        raise InputError(
            f"{path}: by {clock} the frames are from {_period(times)}, and the track has a hole "
            f"of over {MAX_SILENCE_S} s there. Use a table of positions, or --start-chainage-m."
        )
    if not known.any():
        raise InputError(
            f"{path}: the track runs from {_period(track[:, 0])}, but by {clock} the frames are "
            f"from {_period(times)}. If the camera's clock is off, add --clock-offset-s."
        )
    longitudes = np.unwrap(track[:, 2], period=360)
    latitude, longitude, metres = (
        np.interp(times, track[:, 0], values).tolist()
        for values in (track[:, 1], longitudes, path_m(track[:, 1:]))
    )
    positions = Positions(path, by_gps=True)
    for at in np.flatnonzero(known).tolist():
        positions.chainage_m[records[at].name] = metres[at]
        positions.coordinates[records[at].name] = latitude[at], longitude[at]
    positions.warnings.append(f"matched by {clock}, which put the run at {_period(times)}.")
    if missed := int((~known & np.isfinite(times)).sum()):
        positions.warnings.append(f"it has no position at the time of {missed} frames.")
    return positions


def _frame_times(root: Path, records: Sequence[FrameRecord]) -> tuple[Array, str]:
    """Unix times, NaN where unknown, and the clock that gave them. One clock times all images."""
    files, indices = zip(*(split_name(record.name) for record in records), strict=True)
    if None not in indices:
        starts = {file: _video_start(root / file) for file in set(files)}
        seconds = [record.seconds for record in records]
        return np.array([starts[f] for f in files]) + np.array(seconds, float), "the video's clock"
    for clock, time_of in (("EXIF", _exif_time), ("their names", _name_time)):
        if any(time_of(root / file) for file in files[:10]):
            return np.array([time_of(root / file) for file in files], float), clock
    return np.array([record.stamp[1] / 1e9 or None for record in records], float), FILE_TIMES


def _video_start(path: Path) -> float:
    reader = VideoReader(path)
    next(iter(reader), None)
    return reader.started[0].timestamp() if reader.started else np.nan


def _exif_time(path: Path) -> float | None:
    """With no offset from UTC, it is taken as this computer's local time."""
    with suppress(OSError, ValueError, KeyError), Image.open(path) as header:
        tags = header.getexif().get_ifd(ExifTags.IFD.Exif) if "exif" in header.info else {}
        stated = str(tags[ExifTags.Base.DateTimeOriginal]).replace(":", "-", 2)
        fraction = str(tags.get(ExifTags.Base.SubsecTimeOriginal, "")).strip("\0 ")
        zone = str(tags.get(ExifTags.Base.OffsetTimeOriginal, "")).strip("\0 :")
        return datetime.fromisoformat(stated + zone).timestamp() + float(f"0.{fraction}")
    return None


def _name_time(path: Path) -> float | None:
    whole, fraction = time_stamp(path.stem) or (0, 0.0)
    if whole >= UNIX_SECONDS_FROM:
        return whole + fraction
    named = named_time(path.stem)
    return named.timestamp() + fraction if named else None


def _seconds(text: str) -> float:
    stated = datetime.fromisoformat(text.strip())
    return stated.replace(tzinfo=stated.tzinfo or UTC).timestamp()  # GPX times are in UTC


def _period(times: Array) -> str:
    known = times[np.isfinite(times)]
    ends = [datetime.fromtimestamp(t, UTC) for t in (known.min(initial=4e9), known.max(initial=0))]
    return f"{ends[0]:%Y-%m-%d %H:%M:%S} to {ends[1]:%Y-%m-%d %H:%M:%S} UTC"
