"""The folder that an inspection writes to: one run at a time, and no result lost."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from filelock import FileLock, Timeout

from railzoo.core.errors import InputError
from railzoo.core.findings import FINDINGS
from railzoo.io.files import PARTIAL

LOCK, STAGING = f"{PARTIAL}lock", f"{PARTIAL}results"


@contextmanager
def locked(folder: Path) -> Iterator[Path]:
    """Make `folder`, and refuse every other run that asks for it until the block ends.

    The system frees the lock of a killed process. Folders that stayed empty are removed again.
    """
    made = list(takewhile(lambda path: not path.exists(), [folder, *folder.parents]))
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK, timeout=0, thread_local=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise InputError(
            f"Another run is writing to {folder}. Choose another --out, or wait until it ends."
        ) from error
    try:
        yield folder
    finally:
        with suppress(OSError):  # Windows refuses, and filelock removes the file on release
            (folder / LOCK).unlink()
        lock.release()
        with suppress(OSError):
            for path in made:
                path.rmdir()


@contextmanager
def replacing(folder: Path, names: Iterable[str]) -> Iterator[Path]:
    """Yield an empty folder to write results in. If the block succeeds, they move to `folder`.

    `names` are the files that an earlier run may have left: those that were not written anew are
    removed. `findings.json` moves last, since it marks a finished run. Hold `locked(folder)`.
    """
    staging = folder / STAGING
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir()
    try:
        yield staging
        written = sorted((path.name for path in staging.iterdir()), key=FINDINGS.__eq__)
        stale = [name for name in names if name not in written]
        for path in (folder / name for name in [*stale, *written]):
            if path.is_file():  # one that is open in Excel fails now, before any has moved
                path.open("r+b").close()
        for name in stale:
            (folder / name).unlink(missing_ok=True)
        for name in written:
            (staging / name).replace(folder / name)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
