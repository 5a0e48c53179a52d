"""Stretches of track as lists of rising spans."""

from bisect import bisect_right
from collections.abc import Iterable
from typing import Any, TypeVar

from railzoo.rail.findings import Span

Item = TypeVar("Item")


class History(list[Item]):
    """A list whose items never change, so that a deep copy of its owner may share them."""

    def __deepcopy__(self, memo: dict[int, Any]) -> "History[Item]":
        return History(self)


def merged(spans: Iterable[Span]) -> list[Span]:
    """The same ground as rising spans that do not touch."""
    result: list[Span] = []
    for start, stop in sorted((min(span), max(span)) for span in spans):
        if result and start <= result[-1][1]:
            result[-1] = result[-1][0], max(stop, result[-1][1])
        else:
            result.append((start, stop))
    return result


def include(ground: list[Span], span: Span) -> None:
    """Add `span` to merged `ground`, in place. It is quick near the end."""
    at = bisect_right(ground, span[0], key=lambda known: known[1])
    ground[max(0, at - 1) :] = merged([*ground[max(0, at - 1) :], span])


def without(spans: Iterable[Span], holes: list[Span]) -> list[Span]:
    """The parts of `spans` that lie outside merged `holes`."""
    parts = []
    for start, stop in spans:
        at, row = bisect_right(holes, start, key=lambda hole: hole[1]), start
        while at < len(holes) and holes[at][0] < stop:
            if holes[at][0] > row:
                parts.append((row, holes[at][0]))
            row, at = holes[at][1], at + 1
        if row < stop:
            parts.append((row, stop))
    return parts


def within(spans: list[Span], ground: list[Span]) -> list[Span]:
    """The parts of merged `spans` that lie on merged `ground`."""
    return without(spans, without(spans, ground))


def total(spans: Iterable[Span]) -> float:
    return sum(stop - start for start, stop in spans)
