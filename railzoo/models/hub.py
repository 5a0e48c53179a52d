"""Names and weights from timm."""

from collections.abc import Callable
from contextlib import suppress
from difflib import get_close_matches
from typing import TypeVar

import timm
from huggingface_hub import constants

from railzoo.core.errors import InputError

Made = TypeVar("Made")


def require_timm(name: str) -> None:
    """A name with a source, as in `hf-hub:…`, would be fetched even when a checkpoint is loaded."""
    if ":" in name or not timm.is_model(name):
        close = get_close_matches(name, timm.list_models(), 3)
        raise InputError(f"timm has no network {name!r}. Close names: {close}.")


def fetched(create: Callable[[], Made], name: str, flag: str) -> Made:
    """`create` loads weights from the hub, which is asked only if its cache lacks them."""
    offline, constants.HF_HUB_OFFLINE = constants.HF_HUB_OFFLINE, True
    try:
        with suppress(Exception):
            return create()
    finally:
        constants.HF_HUB_OFFLINE = offline
    try:
        return create()
    except Exception as error:  # each hub client fails in its own way
        raise InputError(
            f"The ImageNet weights of {name} could not be had ({type(error).__name__}). "
            "Connect to huggingface.co once, copy its cache from another machine, or start "
            f"from random weights with {flag} false."
        ) from error
