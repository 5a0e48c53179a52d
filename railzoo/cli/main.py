"""Parse a command, call its Python function, and turn the outcome into an exit status."""

import argparse
import logging
from collections.abc import Sequence

import railzoo
from railzoo.cli import bogies, field, research
from railzoo.core.errors import InputError

BAD_INPUT, INTERRUPTED = 2, 130


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "railzoo",
        description="Train, export and run railway inspection models.",
        epilog="Exit status: 0 all was inspected, 2 bad input or usage, 3 some was not inspected.",
    )
    parser.add_argument("--version", action="version", version=railzoo.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    inspections, simulations, data = (
        commands.add_parser(name, help=purpose).add_subparsers(required=True)
        for name, purpose in (
            ("inspect", "frames or video in, findings and a report out"),
            ("simulate", "frames and video with exact labels"),
            ("data", "fetch, check or prepare data"),
        )
    )
    field.add_commands(commands, inspections, simulations)
    bogies.add_commands(inspections, simulations, data)
    research.add_commands(commands, data)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = build_parser()
    args, rest = parser.parse_known_args(argv)
    if hasattr(args, "options"):
        args.options = rest
    elif rest:
        parser.error(f"unknown arguments: {' '.join(rest)}")
    log, handler = logging.getLogger("railzoo"), logging.StreamHandler()
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    try:
        return int(args.call(args) or 0)
    except InputError as error:
        log.error("railzoo: %s", error)
    except OSError as error:  # a full disk, or a folder that may not be written
        log.error("railzoo: %s: %s", error.filename or "error", error.strerror or error)
    except KeyboardInterrupt:
        return INTERRUPTED
    return BAD_INPUT
