"""Turn boxes on placed frames into findings: one for each thing, however many frames it spans."""

from collections.abc import Collection
from dataclasses import dataclass

from railzoo.rail.findings import Box, Finding, RailRecord
from railzoo.rail.survey.placing import Place, Placer

SEAM_REACH = 0.08  # of the head's width: a box this near a frame's end may run on
MIN_SHARED_WIDTH = 0.3  # of the narrower of two pieces


@dataclass(frozen=True)
class _Piece:
    """A box, with its place across (`left`, `right`) and along (`top`, `bottom`) the rail."""

    label: str
    score: float
    box: Box
    place: Place
    head_middle: float
    dismissed: bool
    left: float
    top: float
    right: float
    bottom: float

    def continues(self, above: "_Piece") -> bool:
        shared = min(self.right, above.right) - max(self.left, above.left)
        narrower = min(self.right - self.left, above.right - above.left)
        return self.label == above.label and shared >= MIN_SHARED_WIDTH * narrower


class Joiner:
    """Call `add` for each frame in turn, then `finish`."""

    def __init__(self, placer: Placer, not_defects: Collection[str]) -> None:
        self.placer, self.not_defects = placer, not_defects
        self._open: list[list[_Piece]] = []  # things that reach the end of the latest frame
        self._done: list[Finding] = []

    def add(self, record: RailRecord, place: Place) -> None:
        reach = SEAM_REACH * (record.head[1] - record.head[0])
        waiting, self._open = self._open, []
        for label, score, xyxy in record.boxes:  # the surest first
            x0, y0, x1, y1 = xyxy
            upright = (y0, x0, y1, x1) if record.sideways else xyxy
            piece = _Piece(
                label,
                score,
                Box(record.frame, xyxy),
                place,
                sum(record.head) / 2,
                label in self.not_defects and label not in record.distrusted,
                *upright,
            )
            pieces = [piece]
            if place.follows and piece.top <= reach:
                above = next((thing for thing in waiting if piece.continues(thing[-1])), None)
                if above:
                    waiting.remove(above)
                    pieces = [*above, piece]
            if piece.bottom >= place.length_px - reach:
                self._open.append(pieces)
            else:
                self._done.append(self._measure(pieces))
        self._done += map(self._measure, waiting)

    def finish(self) -> list[Finding]:
        findings = sorted([*self._done, *map(self._measure, self._open)], key=lambda f: f.along_px)
        for number, finding in enumerate(findings, 1):
            finding.id = number
        return findings

    def _measure(self, pieces: list[_Piece]) -> Finding:
        survey, first, last = self.placer.survey, pieces[0], pieces[-1]
        length = sum(piece.place.length_px for piece in pieces[:-1]) + last.bottom - first.top
        row = first.top + length / 2  # counted from the first frame's start
        left, right = min(piece.left for piece in pieces), max(piece.right for piece in pieces)
        across = (left + right) / 2 - sum(piece.head_middle for piece in pieces) / len(pieces)
        latitude, longitude = self.placer.coordinates(first.place, row)
        finding = Finding(
            label=first.label,
            score=max(piece.score for piece in pieces),
            defect=not all(piece.dismissed for piece in pieces),
            code=survey.codes.get(first.label),
            chainage_m=first.place.chainage(row),
            length_mm=_mm(length, survey.mm_per_px_along),
            width_mm=_mm(right - left, survey.mm_per_px_across),
            across_mm=_mm(across, survey.mm_per_px_across),
            latitude=latitude,
            longitude=longitude,
            along_px=round(first.place.start_px + row, 1),
            length_px=round(length, 1),
            width_px=round(right - left, 1),
            across_px=round(across, 1),
            boxes=[piece.box for piece in pieces],
        )
        finding.severity = survey.severity_of(finding)
        return finding


def _mm(pixels: float, mm_per_px: float | None) -> float | None:
    return round(pixels * mm_per_px, 1) if mm_per_px else None
