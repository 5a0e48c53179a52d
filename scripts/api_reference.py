"""A MkDocs hook that lists every public name in docs/api.md, so that none can be left out."""

import logging
import re
from typing import Any

import griffe

log = logging.getLogger("mkdocs.hooks")  # its warnings fail the strict build

PUBLIC_NAMES = re.compile(r"<!-- public names of ([\w.]+) -->")


def on_page_markdown(markdown: str, **_: Any) -> str:
    if not PUBLIC_NAMES.search(markdown):
        return markdown
    package = griffe.load("railzoo", search_paths=["."], allow_inspection=False)

    def entries(match: re.Match[str]) -> str:
        module = package.modules_collection[match[1]]
        public = [
            member
            for member in module.members.values()
            if member.is_alias and member.target_path.startswith("railzoo.")
        ]
        if not public:
            log.warning("%s has no public names.", module.path)
        for member in public:
            if not (member.docstring or member.is_attribute):
                log.warning("%s has no docstring.", member.path)
        return "\n\n".join(f"::: {member.path}" for member in public)

    return PUBLIC_NAMES.sub(entries, markdown)
