"""Settings of the whole process. Only a program makes them, never a function of the library."""

import atexit
import gc
import os
import warnings


def configure_process() -> None:
    """Set up a process that runs one of railzoo's commands, before anything heavy is imported."""
    # Otherwise the collector walks torch's million objects many times over, and again at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # A bad image gets our own message, and a library's plans are no matter for a command's user.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "FATAL")
    warnings.filterwarnings("ignore", module=r"PIL\.")
    for category in (DeprecationWarning, FutureWarning):
        warnings.filterwarnings("ignore", category=category)
