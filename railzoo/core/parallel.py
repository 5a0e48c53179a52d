"""Work on many items at once, with the results in order and memory flat."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Handle = TypeVar("Handle")
Result = TypeVar("Result")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(
    items: Iterable[Item],
    submit: Callable[[Item], Handle],
    collect: Callable[[Handle], Result],
    ahead: int,
) -> Iterator[Result]:
    """Results in the order of `items`, with at most `ahead` under way, so memory stays flat."""
    pending: deque[Handle] = deque()
    for item in items:
        pending.append(submit(item))
        if len(pending) >= ahead:
            yield collect(pending.popleft())
    yield from map(collect, pending)


def on_all_cores(
    work: Callable[[Item], Result], items: Iterable[Item], ahead: int = 0
) -> Iterator[Result]:
    """Decoders and engines release the interpreter's lock, so threads are enough."""
    with ThreadPoolExecutor(cores()) as pool:
        yield from in_order(
            items,
            lambda item: pool.submit(work, item),
            lambda done: done.result(),
            ahead or 4 * cores(),
        )
