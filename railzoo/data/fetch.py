"""Download a public data set from its authors, split as our figures use it."""

import csv
import logging
from dataclasses import dataclass
from pathlib import Path

import pooch
from tqdm import tqdm

from railzoo.core.errors import InputError
from railzoo.core.samples import SPLITS
from railzoo.io.files import read_text, write_text

log = logging.getLogger(__name__)

GITHUB = "https://raw.githubusercontent.com"
MANIFEST = Path(__file__).with_name("rail400.csv")  # name, split and two SHA-256 sums
FOLDER = "rail400_2048x2000_nc3"
WAGON_LABELS = Path(__file__).with_name("india-wagons")


@dataclass(frozen=True)
class PublicSet:
    upstream: str
    files: dict[str, tuple[str, str]]  # where each goes: its path upstream, and its SHA-256
    ours: dict[str, str]  # files that railzoo adds, with their text
    credit: str


def _rows(manifest: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(read_text(manifest).splitlines()))


def _rail400() -> PublicSet:
    index = "".join(f"{split}: images/{split}\n" for split in SPLITS)
    return PublicSet(
        f"{GITHUB}/sirlis/RailDefect/fb1969be5a121c3222a268e99e4ba6ad7398aded",
        {
            f"{kind}/{row['split']}/{row['name']}{suffix}": (
                f"{FOLDER}/{kind}/{row['name']}{suffix}",
                row[kind],
            )
            for row in _rows(MANIFEST)
            for kind, suffix in (("images", ".jpg"), ("labels", ".txt"))
        },
        {"data.yaml": f"{index}names: [defect, dirt, gap]\n"},
        "rail400 is from github.com/sirlis/RailDefect, under LGPL-3.0.",
    )


def _india_wagons() -> PublicSet:
    return PublicSet(
        f"{GITHUB}/77soumyajit/Railway-Wagon-Detection/9d42db113145a47b9114517c00fc5f53fefb6802",
        {
            f"frames/{row['name']}": (row["upstream"], row["sha256"])
            for row in _rows(WAGON_LABELS / "frames.csv")
        },
        {path.name: read_text(path) for path in WAGON_LABELS.glob("*.json")},
        "The frames are from Roboflow Universe aispry-ob85t/wagon-wagon, under CC BY 4.0. Their "
        "parts are model-labelled by railzoo.",
    )


PUBLIC = {"rail400": _rail400, "india-wagons": _india_wagons}


def fetch(name: str, out: str | Path | None = None, mirror: str | None = None) -> Path:
    """Download `name` to `out`, and return the folder. A stopped download goes on where it was.

    Args:
        name: `rail400` or `india-wagons`.
        out: By default a folder of that name.
        mirror: The address of a copy of the upstream repository's files.
    """
    if name not in PUBLIC:
        raise InputError(f"No data set is called {name!r}. There are {' and '.join(PUBLIC)}.")
    public, folder = PUBLIC[name](), Path(out or name).expanduser()
    files = {folder / place: source for place, source in public.files.items()}
    ours = {folder / place: text for place, text in public.ours.items()}
    changed = [p for p, (_, digest) in files.items() if p.exists() and pooch.file_hash(p) != digest]
    changed += [
        path
        for path, text in ours.items()
        if path.exists() and read_text(path).splitlines() != text.splitlines()  # CRLF on Windows
    ]
    if changed:
        raise InputError(
            f"{changed[0]} differs from the published file. Move it, or choose another --out."
        )
    pooch.get_logger().setLevel(logging.WARNING)
    for path, (source, digest) in tqdm(files.items(), unit="file", delay=1, disable=None):
        url = f"{(mirror or public.upstream).rstrip('/')}/{source}"
        try:
            pooch.retrieve(url, f"sha256:{digest}", path.name, path.parent)
        except ValueError as error:
            raise InputError(f"{url}: its checksum is wrong, so it was not kept.") from error
        except OSError as error:
            raise InputError(
                f"{url} could not be had ({type(error).__name__}). Check the connection or give "
                "--mirror; the same command goes on from here."
            ) from error
    for path, text in ours.items():
        write_text(path, text)
    log.info("%s\n%s", public.credit, folder.absolute())
    return folder
