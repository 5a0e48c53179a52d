"""railzoo's own JSON files, each with a format number."""

import json
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from railzoo.core.errors import InputError
from railzoo.io.files import atomic_write, read_text

MAX_DOCUMENT_BYTES = 1 << 30

T = TypeVar("T")


def write_json(path: Path, content: Any) -> None:
    # The standard encoder, since it can escape a file name that is not valid Unicode.
    with atomic_write(path) as partial:
        partial.write_text(json.dumps(msgspec.to_builtins(content), allow_nan=False) + "\n")


def read_document(path: Path, kind: type[T], version: int, **marked: type) -> T:
    """Read a file of format `version` or earlier.

    `marked` gives other kinds, each under a key that only its files have.
    """
    try:
        stored = json.loads(read_text(path, MAX_DOCUMENT_BYTES))
        if isinstance(stored, dict) and stored.get("format", 1) not in range(1, version + 1):
            raise InputError(
                f"{path}: format {stored['format']}, but this railzoo reads up to {version}. "
                "Upgrade railzoo."
            )
        keys = stored if isinstance(stored, dict) else {}
        return msgspec.convert(stored, next((marked[key] for key in marked if key in keys), kind))
    except (json.JSONDecodeError, msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{path}: not a railzoo {kind.__name__.lower()} file: {error}.") from error
