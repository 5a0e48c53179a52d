"""Finding files, reading small text files, and writing so that a kill leaves no half file."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any

import yaml

from railzoo.core.errors import InputError

MAX_YAML_BYTES, MAX_YAML_VALUES = 1 << 20, 100_000
MAX_TEXT_BYTES = 32 << 20
PARTIAL = ".partial-"  # starts the name of a file that is still being written
SYSTEM_FOLDERS = {"__macosx", "@eadir", "$recycle.bin", "system volume information"}
VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".ts", ".mts", ".m2ts", ".mpg"}


def is_video(name: str | Path) -> bool:
    return os.path.splitext(name)[1].lower() in VIDEO_SUFFIXES


def natural_key(name: str | Path) -> list[Any]:
    """Sort `frame_2` before `frame_10`."""
    parts = re.split(r"(\d+)", str(name).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def frame_number(name: str) -> int:
    """The last number in a file's name, or 0."""
    return int(["0", *re.findall(r"\d+", Path(name).stem)][-1][-15:])


def is_system_folder(folder: Path) -> bool:
    """Whether it is hidden, the system's own, or a link that loops. No search enters those."""
    return (
        folder.name.startswith(".")
        or folder.name.casefold() in SYSTEM_FOLDERS
        or folder.parent.resolve().is_relative_to(folder.resolve())
    )


def find_names(root: Path, suffixes: Collection[str]) -> list[str]:
    """Relative POSIX names of the files below `root`, in natural order, without system files."""
    found = []
    for folder, children, names in os.walk(root, onerror=_refuse_folder, followlinks=True):
        children[:] = [child for child in children if not is_system_folder(Path(folder, child))]
        prefix = "".join(f"{part}/" for part in Path(folder).relative_to(root).parts)
        found += [
            prefix + name
            for name in names
            if not name.startswith(".") and os.path.splitext(name)[1].lower() in suffixes
        ]
    return sorted(sorted(found), key=natural_key)


def find_files(root: Path, suffixes: Collection[str]) -> list[Path]:
    return [root / name for name in find_names(root, suffixes)]


def _refuse_folder(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}. Check the path and its permissions.")


def stamp_of(path: Path) -> tuple[int, int]:
    """Its size and time, which tell whether it has changed."""
    try:
        status = path.stat()
    except OSError:
        return 0, 0
    return status.st_size, status.st_mtime_ns


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path}: larger than the limit of {limit >> 20} MB for its kind.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from error


def read_yaml(path: Path, loader: Any = yaml.SafeLoader) -> dict[Any, Any]:
    try:
        text = read_text(path, MAX_YAML_BYTES)
        if "*" in text and _values(yaml.compose(text, loader), {}) > MAX_YAML_VALUES:
            raise InputError(f"{path}: its aliases expand past {MAX_YAML_VALUES:,} values.")
        content = yaml.load(text, loader)
    except (yaml.YAMLError, RecursionError) as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        where = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{path}{where}: not valid YAML: {problem}.") from error
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected lines of `name: value`.")
    return content


def read_settings(path: Path) -> dict[str, Any]:
    """YAML with keys in any case. Values stay text, so a class may be called `no` or `010`."""
    return {key.casefold(): value for key, value in read_yaml(path, yaml.BaseLoader).items()}


def _values(node: Any, counted: dict[int, int]) -> int:
    """How many there would be with every alias written out."""
    if isinstance(node, tuple):
        return sum(_values(half, counted) for half in node)
    if isinstance(node, yaml.CollectionNode) and id(node) not in counted:
        counted[id(node)] = 1 + sum(_values(child, counted) for child in node.value)
    return counted.get(id(node), 1)


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to, which becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(PARTIAL + path.name)
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_write(path) as partial:
        partial.write_bytes(content)


def is_taken(folder: Path) -> bool:
    """Whether it is a file, or a folder with something in it."""
    return folder.exists() and (
        folder.is_file() or any(not p.name.startswith(PARTIAL) for p in folder.iterdir())
    )


def new_folder(out: str | Path) -> Path:
    """`out`, which must hold nothing yet."""
    if is_taken(folder := Path(out).expanduser()):
        raise InputError(f"{folder} is not an empty folder. Choose another --out.")
    return folder


def unused(folder: Path) -> Path:
    """`folder`, or else the first of `folder-2`, `folder-3` and so on that does not exist."""
    numbered = (folder.with_name(f"{folder.name}-{number}") for number in count(2))
    return next(path for path in chain([folder], numbered) if not path.exists())
