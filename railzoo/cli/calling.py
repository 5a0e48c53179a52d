"""What the commands share: passing flags on to a public function, and the exit status."""

import inspect
from argparse import Namespace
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
