"""Download a public data set from its authors, split as our figures use it."""

import csv
import logging
from pathlib import Path

import pooch
from tqdm import tqdm

from railzoo.core.errors import InputError
from railzoo.core.samples import SPLITS
from railzoo.io.files import read_text, write_text

log = logging.getLogger(__name__)

UPSTREAM = (
    "https://raw.githubusercontent.com/sirlis/RailDefect/fb1969be5a121c3222a268e99e4ba6ad7398aded"
)
MANIFEST = Path(__file__).with_name("rail400.csv")  # name, split and two SHA-256 sums
FOLDER = "rail400_2048x2000_nc3"
CREDIT = "rail400 is from github.com/sirlis/RailDefect, under LGPL-3.0."


def fetch(name: str, out: str | Path | None = None, mirror: str | None = None) -> Path:
    """Download `name` to `out`, and return the folder. A stopped download goes on where it was.

    Args:
        name: `rail400`.
        out: By default a folder of that name.
        mirror: The address of a copy of the upstream repository's files.
    """
    if name != "rail400":
        raise InputError(f"No data set is called {name!r}. There is rail400.")
    folder, base = Path(out or name).expanduser(), (mirror or UPSTREAM).rstrip("/")
    files = {
        folder / kind / row["split"] / f"{row['name']}{suffix}": (
            f"{base}/{FOLDER}/{kind}/{row['name']}{suffix}",
            row[kind],
        )
        for row in csv.DictReader(read_text(MANIFEST).splitlines())
        for kind, suffix in (("images", ".jpg"), ("labels", ".txt"))
    }
    index = folder / "data.yaml"
    text = (
        "".join(f"{split}: images/{split}\n" for split in SPLITS) + "names: [defect, dirt, gap]\n"
    )
    changed = [p for p, (_, digest) in files.items() if p.exists() and pooch.file_hash(p) != digest]
    if index.exists() and read_text(index) != text:
        changed.append(index)
    if changed:
        raise InputError(
            f"{changed[0]} differs from the published file. Move it, or choose another --out."
        )
    pooch.get_logger().setLevel(logging.WARNING)
    for path, (url, digest) in tqdm(files.items(), unit="file", delay=1, disable=None):
        try:
            pooch.retrieve(url, f"sha256:{digest}", path.name, path.parent)
        except ValueError as error:
            raise InputError(f"{url}: its checksum is wrong, so it was not kept.") from error
        except OSError as error:
            raise InputError(
                f"{url} could not be had ({type(error).__name__}). Check the connection or give "
                "--mirror; the same command goes on from here."
            ) from error
    write_text(index, text)
    log.info("%s\n%s", CREDIT, folder.absolute())
    return folder
