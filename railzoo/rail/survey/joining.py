"""Gather one rail's boxes into things: one for each, however many frames show it."""

from railzoo.rail.findings import Span
from railzoo.rail.quality import BREAK
from railzoo.rail.survey.odometer import Link, Place
from railzoo.rail.survey.pieces import Piece, Thing, extent, telling_pieces
from railzoo.rail.survey.spans import History, include, merged, total, within, without

MIN_SHARED = 0.3  # of the narrower of two pieces at a seam, or of the smaller of two views
MISSED_SCORE = 0.78  # of the threshold: what a view that reports nothing is taken to have scored
NEW_VIEW = 0.03  # of a frame: a train that moved less shows nothing new, and gets no vote


class Joiner:
    """Call `add` for each frame in turn, then `finish`. Both give the things that are complete.

    Touching frames join at their seams. Overlapping frames vote, so that ten looks at a piece of
    rail raise no more false alarms than one. Rail that has left the picture is settled, and gives
    nothing new when the train backs over it.
    """

    def __init__(self, min_score: float) -> None:
        self.min_score = min_score
        self._open: list[Thing] = []
        self._views: list[list[Span]] = []  # what each frame near the latest showed
        self._in_view: list[Span] = []  # seen, but not yet settled
        self._settled: list[Span] = History()
        self._furthest = 0.0  # that any frame of the film has reached

    def add(self, pieces: list[Piece], place: Place, seen: list[Span]) -> list[Thing]:
        """`pieces` come surest first. `seen` is the part of the frame that was inspected."""
        if place.link is Link.OVERLAPS:
            return self._add_view(pieces, place, seen)
        waiting, things = self._open, []
        for piece in pieces:
            joins = place.link is Link.TOUCHES and piece.cut_at_top
            above = next((t for t in waiting if joins and _continues(piece, t[-1])), [])
            waiting = [thing for thing in waiting if thing is not above]
            things.append([*above, piece])
        done = self._elected(waiting)
        self._open = [thing for thing in things if place.filmed or thing[-1].cut_at_bottom]
        self._views, self._furthest = [seen], place.span[1]
        self._in_view, self._settled = (seen, History()) if place.filmed else ([], History(seen))
        return done + [thing for thing in things if not (place.filmed or thing[-1].cut_at_bottom)]

    def finish(self) -> list[Thing]:
        things, self._open = self._open, []
        return self._elected(things)

    def _add_view(self, pieces: list[Piece], place: Place, seen: list[Span]) -> list[Thing]:
        moved = total(without(seen, self._views[-1] if self._views else []))
        on_new_rail = any(without([(piece.top, piece.bottom)], self._in_view) for piece in pieces)
        if moved < NEW_VIEW * place.length_px and not on_new_rail:
            return []
        self._views.append(seen)
        for span in without(self._in_view, [place.span]):
            include(self._settled, span)
        self._in_view = merged(within(self._in_view, [place.span]) + seen)
        self._attach(pieces)
        start, stop = place.span
        self._furthest = max(self._furthest, stop)
        gone = [thing for thing in self._open if self._has_passed(thing, place)]
        self._open = [thing for thing in self._open if not any(thing is old for old in gone)]
        done = self._elected(gone)
        near = [(start - 2 * place.length_px, stop + 2 * place.length_px)]
        self._views = [view for view in self._views if within(view, near)]
        return done

    def _has_passed(self, thing: Thing, place: Place) -> bool:
        """Whether it is out of view. One that runs on into rail not yet reached has not passed."""
        top, bottom = extent(thing)
        return (
            not within([(top, bottom)], [place.span]) and bottom < self._furthest - thing[0].reach
        )

    def _attach(self, pieces: list[Piece]) -> None:
        """Give each piece to the open thing that it fits best, one to one, or start a thing."""
        fits = [
            (max(_overlap(piece, known) for known in thing), i, j)
            for i, piece in enumerate(pieces)
            for j, thing in enumerate(self._open)
            if piece.label == thing[0].label
        ]
        owners: dict[int, int] = {}
        for fit, i, j in sorted(fits, reverse=True):
            if fit and i not in owners and j not in owners.values():
                owners[i] = j
        for i, piece in enumerate(pieces):
            unsettled = total(without([(piece.top, piece.bottom)], self._settled))
            if i in owners:
                self._open[owners[i]].append(piece)
            elif unsettled >= (piece.bottom - piece.top) / 2:
                self._open.append([piece])

    def _elected(self, things: list[Thing]) -> list[Thing]:
        """The things that most views of their place report, or that a few are very sure of."""

        def wins(thing: Thing) -> bool:
            span = [extent(telling_pieces(thing))]
            misses = sum(not without(span, view) for view in self._views) - len(thing)
            margin = sum(piece.score - self.min_score for piece in thing)
            sure = margin >= misses * (1 - MISSED_SCORE) * self.min_score
            return misses < len(thing) or sure or thing[0].label == BREAK

        return list(filter(wins, things))


def _continues(piece: Piece, above: Piece) -> bool:
    sway = piece.middle - above.middle  # a line-scan camera keeps its columns; a found head may not
    shared = max(
        min(piece.right + shift, above.right) - max(piece.left + shift, above.left)
        for shift in (0, sway)
    )
    narrower = min(piece.right - piece.left, above.right - above.left)
    return piece.label == above.label and above.cut_at_bottom and shared >= MIN_SHARED * narrower


def _overlap(a: Piece, b: Piece) -> float:
    """Intersection over union on the rail that both frames show; 0 if they share too little."""
    start, stop = max(a.view[0], b.view[0]), min(a.view[1], b.view[1])

    def area(top: float, bottom: float, left: float, right: float) -> float:
        length = min(bottom, stop) - max(top, start) + a.reach
        return max(length, 0) * max(right - left + a.reach, 0)

    sizes = [area(piece.top, piece.bottom, piece.left, piece.right) for piece in (a, b)]
    shared = area(
        max(a.top, b.top), min(a.bottom, b.bottom), max(a.left, b.left), min(a.right, b.right)
    )
    return shared / (sum(sizes) - shared) if shared > MIN_SHARED * min(sizes) else 0.0
