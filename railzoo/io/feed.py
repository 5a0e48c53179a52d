"""A JSON-lines file that other programs can follow while it grows."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from railzoo.core.errors import InputError


def append_lines(path: Path, entries: Iterable[Any]) -> None:
    """Add a line for each entry, and return once they are on the disk. It makes the file."""
    text = "".join(
        json.dumps(msgspec.to_builtins(entry), allow_nan=False) + "\n" for entry in entries
    )
    with path.open("ab") as file:
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())


def recover_lines(path: Path) -> Iterator[Any]:
    """Yield the entries of an earlier run, if any, then cut off a line that a kill left short.

    Read it to its end before `append_lines`, and leave out what it holds: nothing is then doubled.
    """
    if not path.is_file():
        return
    with path.open("r+b") as file:
        whole_bytes = 0
        for number, line in enumerate(file, 1):
            if not line.endswith(b"\n"):
                break
            whole_bytes += len(line)
            if not line.strip():
                continue
            try:
                entry = json.loads(line)
            except ValueError as error:  # no kill does this, and sound lines may follow
                raise InputError(f"{path}, line {number}: not JSON. Mend or remove it.") from error
            yield entry
        file.truncate(whole_bytes)
