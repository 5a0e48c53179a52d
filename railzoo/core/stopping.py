"""Let Ctrl-C and SIGTERM ask a live run to finish, instead of killing it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def stop_on_signals(stop: threading.Event | None = None) -> Iterator[threading.Event]:
    """Yield an event that the first Ctrl-C or SIGTERM sets. A second one acts as it always does.

    A caller that gives its own `stop`, or runs outside the main thread, keeps its signals.
    Poll it with `is_set`: `wait` holds a lock that the handler needs.
    """
    if stop is not None or threading.current_thread() is not threading.main_thread():
        yield stop or threading.Event()
        return
    asked = threading.Event()
    before = {number: signal.getsignal(number) for number in STOP_SIGNALS}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def ask(*_: object) -> None:
        restore()
        asked.set()

    for number in STOP_SIGNALS:
        signal.signal(number, ask)
    try:
        yield asked
    finally:
        restore()
