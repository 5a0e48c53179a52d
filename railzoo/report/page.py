"""HTML pages: each is one file that works offline."""

from pathlib import Path
from typing import Any

from railzoo.io.files import atomic_write


def write_page(template: str, path: Path, **values: Any) -> None:
    """It is written as it is made, so memory does not grow with pictures that an iterator gives."""
    import jinja2  # it takes a tenth of a short run to load

    environment = jinja2.Environment(loader=jinja2.PackageLoader("railzoo.report"), autoescape=True)
    with (
        atomic_write(path) as partial,
        partial.open("w", encoding="utf-8", errors="replace") as file,
    ):
        file.writelines(environment.get_template(template).generate(**values))
