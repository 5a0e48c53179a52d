"""What the frames' names say of their order and distance."""

import re
from itertools import groupby, pairwise

from railzoo.io.files import is_video, natural_key

MAX_MISSING = 5000  # frames; a longer jump in the numbers is another run
MAX_TABLED = 50_000  # the same, to a frame that a table of positions names
MAX_MISSING_AT_WRAP = 50
COUNTER_SIZES = sorted({2**bits for bits in range(8, 33, 2)} | {10**n for n in range(3, 10)})
_NUMBERED = re.compile(r"(.*?)(\d+)([^\d/]*)")
_DIGITS = re.compile(r"\d+")


def split_name(name: str) -> tuple[str, int | None]:
    """The file of a frame, and its index if the name is a video's, as in `run.mp4#12`."""
    file, _, index = name.rpartition("#")
    return (file, int(index)) if index.isdecimal() and is_video(file) else (name, None)


def in_video(name: str) -> bool:
    return split_name(name)[1] is not None


def pattern_of(name: str) -> str:
    """The name with a 0 for each of its numbers."""
    return _DIGITS.sub("0", name)


def named_alike(a: str, b: str) -> bool:
    """Whether only numbers tell the names apart, as with the files of one camera."""
    return pattern_of(a) == pattern_of(b)


def series_and_number(name: str) -> tuple[tuple[str, str], int] | None:
    """What stands before and after the last number in a name, and that number."""
    match = _NUMBERED.fullmatch(name if in_video(name) else name.rpartition(".")[0])
    return ((match[1], match[3]), int(match[2])) if match else None


def frames_apart(before: str, after: str, limit: int = MAX_MISSING) -> int | None:
    """By the last number in the names, which may wrap. None if they are not of one series."""
    a, b = series_and_number(before), series_and_number(after)
    if not (a and b and a[0] == b[0]):
        return None
    if b[1] < a[1]:
        step = _counter_size(a[1]) - a[1] + b[1]
        return step if 0 < step <= MAX_MISSING_AT_WRAP and b[1] < a[1] / 2 else None
    return b[1] - a[1] if 0 < b[1] - a[1] <= limit else None


def in_run_order(names: list[str]) -> list[str]:
    """Natural order, except that a counter's highest numbers come first if it wrapped."""
    ordered = []
    natural = sorted(sorted(set(names)), key=natural_key)
    for _, group in groupby(natural, key=pattern_of):
        series = list(group)
        start = _first_before_wrap(series)
        ordered += series[start:] + series[:start]
    return ordered


def find_odd_wrap(names: list[str]) -> tuple[str, str] | None:
    """Two neighbours that look like the ends of a run whose counter wrapped at an unusual size."""
    first = series_and_number(names[0])
    if not first or first[1] > 1:
        return None
    steps = [frames_apart(*pair) for pair in pairwise(names)]
    if steps.count(None) != 1:
        return None
    at = steps.index(None)
    return (names[at], names[at + 1]) if frames_apart(names[at], names[at + 1], 1 << 62) else None


def not_one_run(before: str, after: str) -> str:
    return (
        f"{before} and {after} are not numbered as one run, so their distance is unknown. Inspect "
        "one run at a time, give every frame's chainage in --positions, or add --frames-in-order "
        "if each file follows the one before."
    )


def _first_before_wrap(series: list[str]) -> int:
    """The index at which a sorted series really starts."""
    last = series_and_number(series[-1])
    if not (last and len(series) > 1 and frames_apart(series[-1], series[0])):
        return 0
    holes = [frames_apart(*pair, limit=last[1]) or 0 for pair in pairwise(series)]
    return holes.index(max(holes)) + 1 if max(holes) >= _counter_size(last[1]) / 4 else 0


def _counter_size(number: int) -> int:
    return next((size for size in COUNTER_SIZES if size > number), 0)
