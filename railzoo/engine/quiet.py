"""Keep what Lightning and its kin do to the process within the call that needs it."""

import logging
import os
import signal
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from lightning.pytorch.utilities.exceptions import SIGTERMException
from lightning.pytorch.utilities.seed import isolate_rng

from railzoo.core.commands import TERMINATED

CHATTY = ("lightning.pytorch", "lightning.fabric", "timm", "huggingface_hub", "httpx", "optuna")
SEED_VARIABLES = ("PL_GLOBAL_SEED", "PL_SEED_WORKERS")

log = logging.getLogger(__name__)


@contextmanager
def quiet_libraries() -> Iterator[None]:
    """Hide advice that does not apply here, such as more loader workers. Deprecations show."""
    levels = {name: logging.getLogger(name).level for name in (*CHATTY, "railzoo")}
    try:
        for name in CHATTY:
            logging.getLogger(name).setLevel(logging.ERROR)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "", UserWarning, r"lightning\.|huggingface_hub\.")
            # Lightning's own use of torch, which no caller can change.
            warnings.filterwarnings("ignore", ".*LeafSpec", FutureWarning, r"lightning\.")
            yield
    finally:
        for name, level in levels.items():
            logging.getLogger(name).setLevel(level)


@contextmanager
def contained() -> Iterator[None]:
    """Run a recipe quietly, put the random state back afterwards, and let no stop pass as success.

    Lightning would end with status 0 on SIGTERM, and with status 1 on Ctrl-C.
    """
    seeds = {name: os.environ.get(name) for name in SEED_VARIABLES}
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        with quiet_libraries(), isolate_rng(include_cuda=False):
            yield
    except SIGTERMException as stop:
        log.error("Stopped by SIGTERM before the end. A `fit` goes on with --resume.")
        raise SystemExit(TERMINATED) from stop
    except SystemExit as stop:
        if not isinstance(stop.__context__, KeyboardInterrupt):
            raise
        signal.signal(signal.SIGINT, on_interrupt)  # Lightning leaves it ignored
        raise KeyboardInterrupt from None
    finally:
        for name, seed in seeds.items():
            os.environ.pop(name, None)
            os.environ.update({} if seed is None else {name: seed})
