"""Names and weights from timm."""

from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches

import timm

from railzoo.core.errors import InputError


def require_timm(name: str) -> None:
    """A name with a source, as in `hf-hub:…`, would be fetched even when a checkpoint is loaded."""
    if ":" in name or not timm.is_model(name):
        close = get_close_matches(name, timm.list_models(), 3)
        raise InputError(f"timm has no network {name!r}. Close names: {close}.")


@contextmanager
def downloading(name: str, flag: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each hub client fails in its own way
        raise InputError(
            f"The ImageNet weights of {name} could not be had ({type(error).__name__}). "
            "Connect to huggingface.co once, copy its cache from another machine, or start "
            f"from random weights with {flag} false."
        ) from error
