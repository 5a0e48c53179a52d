"""Keep libraries' chatter out of a run's output."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quiet_libraries() -> Iterator[None]:
    """Hide advice that does not apply here, such as more loader workers or a cloud logger."""
    names = ("lightning.pytorch", "lightning.fabric", "timm", "huggingface_hub", "httpx")
    levels = {logging.getLogger(name): logging.getLogger(name).level for name in names}
    try:
        for logger in levels:
            logger.setLevel(logging.ERROR)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"lightning\.|huggingface_hub\.")
            warnings.filterwarnings("ignore", category=FutureWarning)
            yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)
