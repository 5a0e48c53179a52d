"""What the commands share: passing flags on to a public function, and the exit status."""

import inspect
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

import railzoo

BAD_INPUT, NOT_ALL_INSPECTED, INTERRUPTED = 2, 3, 130


def call(name: str, args: Namespace, **more: Any) -> Any:
    """With the flags that were given and that it takes. Its own defaults hold for the rest."""
    function = getattr(railzoo, name)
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
    parser.add_argument("--trust", action="store_true", help=TRUST)
