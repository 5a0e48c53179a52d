"""A box on a placed frame, and the finding that several such pieces make."""

from collections.abc import Collection
from dataclasses import dataclass

from railzoo.rail.findings import Box, Finding, RailRecord, Span
from railzoo.rail.survey.description import Survey
from railzoo.rail.survey.odometer import Place
from railzoo.rail.survey.route import Route

EDGE_REACH = 0.08  # of the head's width: a box this near a frame's end may run on
WHOLE_SHARE = 0.6  # of all that the views of a thing span, for one view to stand for it


@dataclass(frozen=True)
class Piece:
    """A box, with its place along the run (`top`, `bottom`) and across the head's middle."""

    label: str
    score: float
    box: Box
    dismissed: bool  # it is no defect
    view: Span  # of its frame
    reach: float
    middle: float  # of the head, across the frame
    left: float
    right: float
    top: float
    bottom: float

    @property
    def cut_at_top(self) -> bool:
        return self.top <= self.view[0] + self.reach

    @property
    def cut_at_bottom(self) -> bool:
        return self.bottom >= self.view[1] - self.reach


Thing = list[Piece]  # one physical thing, in the order of its frames


def pieces_of(record: RailRecord, place: Place, not_defects: Collection[str]) -> list[Piece]:
    """A rail's boxes in one frame, in the record's order."""
    pieces, reach = [], EDGE_REACH * (record.head[1] - record.head[0])
    for label, score, xyxy in record.boxes:
        x0, y0, x1, y1 = xyxy
        left, top, right, bottom = (y0, x0, y1, x1) if record.sideways else xyxy
        middle = record.middle_at((top + bottom) / 2)
        dismissed = label in not_defects and label not in record.distrusted
        what = label, score, Box(record.frame, xyxy), dismissed
        nearness = 1 + place.taper * ((top + bottom) / 2 / place.length_px - 0.5)
        across = middle, (left - middle) / nearness, (right - middle) / nearness
        pieces.append(Piece(*what, place.span, reach, *across, *place.lines(top, bottom)))
    return pieces


def extent(thing: Thing) -> Span:
    return min(piece.top for piece in thing), max(piece.bottom for piece in thing)


def telling_pieces(thing: Thing) -> Thing:
    """The pieces that give a thing's size: its middling whole view, or else all of them."""
    top, bottom = extent(thing)
    whole = [piece for piece in thing if not (piece.cut_at_top or piece.cut_at_bottom)]
    whole.sort(key=lambda piece: piece.bottom - piece.top)
    if whole and whole[-1].bottom - whole[-1].top >= WHOLE_SHARE * (bottom - top):
        return [whole[len(whole) // 2]]
    return thing


def measure(thing: Thing, survey: Survey, route: Route) -> Finding:
    """The finding for one thing, without its numbers."""
    telling = telling_pieces(thing)
    top, bottom = extent(telling)
    left, right = min(piece.left for piece in telling), max(piece.right for piece in telling)
    along, across = (top + bottom) / 2, (left + right) / 2
    latitude, longitude = route.coordinates(along)
    others = [] if telling is thing else [piece for piece in thing if piece is not telling[0]]
    finding = Finding(
        label=thing[0].label,
        score=max(piece.score for piece in thing),
        defect=not all(piece.dismissed for piece in thing),
        code=survey.codes.get(thing[0].label),
        chainage_m=route.chainage(along),
        length_mm=_mm(bottom - top, survey.mm_per_px_along),
        width_mm=_mm(right - left, survey.mm_per_px_across),
        across_mm=_mm(across, survey.mm_per_px_across),
        latitude=latitude,
        longitude=longitude,
        along_px=round(along, 1),
        length_px=round(bottom - top, 1),
        width_px=round(right - left, 1),
        across_px=round(across, 1),
        boxes=[piece.box for piece in telling + others],
    )
    finding.severity = survey.severity_of(finding)
    return finding


def _mm(pixels: float, mm_per_px: float | None) -> float | None:
    return round(pixels * mm_per_px, 1) if mm_per_px else None
