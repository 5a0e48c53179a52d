"""HTML pages: each is one file that works offline."""

from pathlib import Path
from typing import Any

import jinja2

from railzoo.io.files import whole_file


def write_page(template: str, path: Path, **values: Any) -> None:
    """It is written as it is made, so memory does not grow with pictures that an iterator gives."""
    environment = jinja2.Environment(loader=jinja2.PackageLoader("railzoo.report"), autoescape=True)
    with whole_file(path) as partial, partial.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(environment.get_template(template).generate(**values))
