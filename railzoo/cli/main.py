"""Parse a command, call its Python function, and turn the outcome into an exit status."""

import argparse
import logging
import re
from collections.abc import Sequence
from difflib import get_close_matches
from importlib.util import find_spec
from typing import Any, NoReturn

import railzoo
from railzoo.cli import research
from railzoo.core.commands import BAD_INPUT, INTERRUPTED, Commands, calling
from railzoo.core.errors import InputError
from railzoo.core.jobs import jobs
from railzoo.core.process import configure_process


class _Parser(argparse.ArgumentParser):
    """A mistake gets one line, with the nearest option or command."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.set_defaults(parser=self)  # the innermost command's stays

    def error(self, message: str) -> NoReturn:
        message = re.sub(r"(?<=://)\S+", "…", message)  # an address can hold a password
        known = re.findall(r"(?<= )--[\w.-]+", self.format_help())
        known += re.findall(r"[\w-]+", message.partition("(choose from ")[2])
        typed = re.search(r"(?:invalid choice: '|unknown arguments: )([^' =]+)", message)
        close = get_close_matches(typed[1], known, 1) if typed else []
        fix = f"Did you mean {close[0]}?" if close else f"See `{self.prog} --help`."
        self.exit(BAD_INPUT, f"{self.prog}: {message}. {fix}\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        "railzoo",
        description="Train, export and run railway inspection models.",
        epilog="Exit status: 0 all was inspected, 2 bad input or usage, 3 some was not inspected.",
    )
    parser.add_argument("--version", action="version", version=railzoo.__version__)
    commands = Commands(parser)
    demo = commands.add("demo", "simulate some track and a train, and inspect both")
    demo.add_argument("--out", metavar="DIR", help="default: railzoo-demo")
    demo.set_defaults(call=calling("demo"))
    for job in jobs().values():
        job.commands(commands)
    research.add_commands(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = build_parser()
    args, rest = parser.parse_known_args(argv)
    if hasattr(args, "options"):
        args.options = rest
    elif rest:
        args.parser.error(f"unknown arguments: {' '.join(rest)}")
    log, handler = logging.getLogger("railzoo"), logging.StreamHandler()
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    try:
        return int(args.call(args) or 0)
    except InputError as error:
        log.error("railzoo: %s", error)
    except OSError as error:  # a full disk, or a folder that may not be written
        log.error("railzoo: %s: %s", error.filename or "error", error.strerror or error)
    except ModuleNotFoundError as error:
        if find_spec("torch"):
            raise
        log.error("railzoo: the field install lacks %s. In a clone: pip install .", error.name)
    except KeyboardInterrupt:
        return INTERRUPTED
    return BAD_INPUT


def run() -> NoReturn:
    """As a program, which may set up its whole process."""
    configure_process()
    raise SystemExit(main())
