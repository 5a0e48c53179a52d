"""What the commands share: passing flags on to a public function, and the exit status."""

import inspect
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

BAD_INPUT, NOT_ALL_INSPECTED, INTERRUPTED, TERMINATED = 2, 3, 130, 143


GROUPS = {
    "inspect": "frames or video in, findings and a report out",
    "simulate": "frames and video with exact labels",
    "data": "fetch, check or prepare data",
    "label": "choose the frames that are most worth labelling, and pre-label them",
    "adapt": "fit a model to your own camera",
}


class Commands:
    """The parser's commands. A group, such as `inspect`, appears with its first member."""

    def __init__(self, parser: ArgumentParser) -> None:
        self._groups = {"": parser.add_subparsers(required=True, metavar="COMMAND")}

    def add(self, words: str, help: str, **options: Any) -> ArgumentParser:
        """Add a command, such as `diff` or `inspect rail`, and return its parser."""
        group, _, name = words.rpartition(" ")
        if group not in self._groups:
            self._groups[group] = self.add(group, GROUPS.get(group, "")).add_subparsers(
                required=True
            )
        return self._groups[group].add_parser(name, help=help, description=help, **options)


def call(name: str, args: Namespace, **more: Any) -> Any:
    """Call `railzoo.<name>`, or `module:function`, with those of the given flags that it takes.

    Its own defaults hold for the rest.
    """
    function = resolve_name(name if ":" in name else f"railzoo:{name}")
    names = inspect.signature(function).parameters
    given = {key: value for key, value in vars(args).items() if key in names and value is not None}
    return function(**given | more)


def calling(name: str, unfinished: Callable[[Any], Any] | None = None) -> Callable[..., int]:
    """A command. `unfinished` tells from the result whether something was left undone."""

    def command(args: Namespace) -> int:
        result = call(name, args)
        return exit_status(unfinished and unfinished(result))

    return command


def exit_status(left_undone: Any) -> int:
    return NOT_ALL_INSPECTED if left_undone else 0


TRUST = "let a checkpoint name network classes from outside railzoo, which runs their code"


def add_inspection_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="DIR")
    parser.add_argument(
        "--model", help="an ONNX file, run or checkpoint (default: the shipped one)"
    )
    parser.add_argument(
        "--no-report", dest="report", action="store_false", help="leave out the HTML report"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an inspection in --out")
    parser.add_argument("--engine", help="openvino-bf16, openvino-f32 or onnxruntime")
    parser.add_argument(
        "--device", help="where the network runs: cpu, cuda, cuda:1, or gpu (Intel)"
    )
    parser.add_argument("--trust", action="store_true", help=TRUST)
