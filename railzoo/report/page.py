"""HTML pages: each is one file that works offline."""

from base64 import b64encode
from functools import cache
from pathlib import Path
from typing import Any

from railzoo.io.files import atomic_write

HERE = Path(__file__).parent


def write_page(template: str, path: Path, **values: Any) -> None:
    """Render a file of `templates/` to `path`.

    It is written as it is made, so memory does not grow with pictures that an iterator gives.
    """
    with (
        atomic_write(path) as partial,
        partial.open("w", encoding="utf-8", errors="replace") as file,
    ):
        file.writelines(_environment().get_template(template).generate(**values))


@cache
def _environment() -> Any:
    """Kept, since it holds the compiled templates and a live run rewrites its page often."""
    import jinja2  # it takes a tenth of a short run to load

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([HERE / "templates", HERE / "styles"]),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["import_map"] = import_map
    environment.filters["sentence"] = sentence
    return environment


def import_map(*folders: str) -> dict[str, dict[str, str]]:
    """The modules in those folders of `scripts/`, each inlined under a name like `ui/dom.js`.

    The browser then resolves their imports itself, so they need no bundler.
    """
    modules = (path for name in folders for path in sorted((HERE / "scripts" / name).glob("*.js")))
    return {
        "imports": {
            f"{path.parent.name}/{path.name}": data_url("text/javascript", path.read_bytes())
            for path in modules
        }
    }


def sentence(text: str) -> str:
    """With a capital and a full stop. Unlike `str.capitalize`, it leaves the rest as it is."""
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"
