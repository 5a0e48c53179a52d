"""Turn what goes wrong in reading a recipe into one short message."""

import re
import traceback
from collections.abc import Callable, Collection, Iterable, Sequence
from difflib import get_close_matches
from importlib import import_module

from railzoo.core.errors import InputError
from railzoo.engine.options import flag_names

# A dotted name that ends in a class's, as a whole value of a flag or of a key.
CLASS_PATH = re.compile(
    r"""(?:^|[=:\[,-]\s*)["']?((?:\w+\.)+[A-Z][a-z\d]*\w*)["']?\s*(?:$|[,\]}])"""
)


def import_failure(texts: Iterable[str]) -> InputError | None:
    """The first error in importing a module that recipes or flags name a class of.

    The parser hides it behind a list of the types that it expected. A module that is not there at
    all is left to the parser's message, since the name may be that of a file.
    """
    lines = (line.partition("#")[0] for text in texts for line in text.splitlines())
    for class_path in dict.fromkeys(path for line in lines for path in CLASS_PATH.findall(line)):
        module = class_path.rpartition(".")[0]
        try:
            import_module(module)
        except Exception as error:
            if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
                continue
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = "" if place.filename[0] == "<" else f" ({place.filename}, line {place.lineno})"
            return InputError(
                f"{class_path} cannot be imported: {type(error).__name__}: {error}{where}."
            )
    return None


def shortened(error: BaseException, suggest: Callable[[], str]) -> InputError:
    """Our own error if that was the cause, and otherwise the ends of the parser's message."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, InputError):
        cause = cause.__cause__
    if cause:
        return InputError(str(cause))
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    missing = [line for line in lines[2:-2] if "No module named" in line or "no attribute" in line]
    message = " ".join(lines if len(lines) < 5 else [*lines[:2], "…", *missing[:1], *lines[-2:]])
    return InputError(f"{message}{suggest()} `railzoo fit --print_config` lists the options.")


def nearest_option(flags: Sequence[str], known: Collection[str]) -> str:
    """A sentence that offers the setting nearest to the first unknown flag, or nothing."""
    for name in flag_names(flags):
        if name not in known and (close := get_close_matches(name, known, 1)):
            return f" Did you mean --{close[0]}?"
    return ""
