"""Pictures of findings, at their frames' real pixels.

To decode a frame again costs half as much as to inspect it. So a small JPEG goes into the page as
it is, for the browser to crop, while there is room; other frames are cut here.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from railzoo.core.detections import Array
from railzoo.core.errors import NotInspectable
from railzoo.core.masks import window_of
from railzoo.core.parallel import on_all_cores
from railzoo.io.images import ImageReader, encode
from railzoo.rail.findings import Finding, Inspection, PlacedFrame, Span
from railzoo.rail.inspection.sources import read_frames
from railzoo.report.page import data_url

MARGIN_PX = 24  # at least, around a box
BESIDE_HEAD, ALONG_HEAD = 0.08, 1.5  # in head widths: shown on each side, and the least length
MANY_BOXES = 1000  # with more, pictures have only the margin, so that the page opens quickly
MIN_NEW = 0.2  # of a box's length that no earlier one shows, for it to get a picture
MAX_WHOLE_BYTES, MAX_WHOLE_FRAMES = 200_000, 400  # so about 60 MB of the page
QUALITY = 75


@dataclass(frozen=True)
class Piece:
    """The picture of one box of a finding."""

    finding: int  # its id
    box: int  # its index in the finding
    at: tuple[int, ...]  # the xyxy to show, in the frame
    href: str = ""  # a JPEG as a data URL: that box, brightened, or else the whole frame
    raw: tuple[int, ...] = ()  # the frame's xyxy, if the JPEG is the whole frame
    sharing: str = ""  # in place of `href`: the `finding-box` of a piece that has the same


class Evidence:
    """Cuts pieces from the frames below `root`.

    With `keep`, each is cut only once, for a report that is rewritten as frames arrive.
    """

    def __init__(self, root: Path, keep: bool = False) -> None:
        self.root, self.keep = root, keep
        self._kept: dict[tuple[str, str, tuple[float, ...]], Piece] = {}

    def pieces(self, inspection: Inspection) -> Iterator[Piece]:
        """Enough to show all of each finding, from the frames that can still be read."""
        holders: dict[str, str] = {}
        for name, piece in self._pieces(inspection):
            own = f"{piece.finding}-{piece.box}"
            holder = holders.setdefault(name, own) if piece.raw else own
            yield piece if holder == own else replace(piece, href="", sharing=holder)

    def _pieces(self, inspection: Inspection) -> Iterator[tuple[str, Piece]]:
        """Each with its frame's name, and with a JPEG of its own."""
        frames = {frame.name: frame for frame in inspection.placed_frames}
        boxes = [(f, n, f.boxes[n]) for f in inspection.findings for n in _needed(f, frames)]
        few_boxes = len(boxes) <= MANY_BOXES
        few_frames = len({box.frame for _, _, box in boxes}) <= MAX_WHOLE_FRAMES
        wanted = defaultdict[str, list[tuple[Finding, int]]](list)
        for finding, index, box in boxes:
            if kept := self._kept.get((box.frame, frames[box.frame].digest, box.xyxy)):
                yield box.frame, replace(kept, finding=finding.id, box=index)
            else:
                wanted[box.frame].append((finding, index))

        def cut(named: tuple[str, ImageReader]) -> list[tuple[str, Piece]]:
            name, image = named
            pieces = _cut(image, frames[name], wanted[name], few_boxes, few_frames)
            if self.keep:
                self._kept |= {(name, frames[name].digest, box): p for box, p in pieces}
            return [(name, piece) for _, piece in pieces]

        for pieces in on_all_cores(cut, read_frames(self.root, wanted)):
            yield from pieces


def _cut(
    image: ImageReader,
    frame: PlacedFrame,
    wanted: list[tuple[Finding, int]],
    whole_head: bool,
    whole_frame: bool,
) -> list[tuple[tuple[float, ...], Piece]]:
    """The xyxy and the piece of each finding's box of that index. None if it cannot be decoded."""
    jpeg = image.jpeg if whole_frame and frame.highlight else None
    href = data_url("image/jpeg", jpeg) if jpeg and len(jpeg) <= MAX_WHOLE_BYTES else None
    try:
        grey = np.empty(0) if href else image.grey()
    except NotInspectable:
        return []
    pieces: list[tuple[tuple[float, ...], Piece]] = []
    for finding, index in wanted:
        xyxy = finding.boxes[index].xyxy
        shown = _surroundings(xyxy, frame, finding, whole_head)
        at = tuple(np.clip(shown, 0, image.size * 2).astype(int).tolist())
        if href:
            pieces.append((xyxy, Piece(finding.id, index, at, href, (0, 0, *image.size))))
        elif (pixels := grey[window_of(at)]).size:
            pieces.append((xyxy, Piece(finding.id, index, at, _brightened_jpeg(pixels))))
    return pieces


def _needed(finding: Finding, frames: dict[str, PlacedFrame]) -> Iterator[int]:
    """The indices of its boxes, without further views of the same rail in overlapping frames."""
    shown: list[Span] = []
    for index, box in enumerate(finding.boxes):
        frame = frames[box.frame]
        rows = box.xyxy[0 if frame.sideways else 1 :: 2]
        start, stop = sorted(frame.along_px(row) for row in rows)
        shared = sum(max(min(stop, b) - max(start, a), 0) for a, b in shown)
        if shared <= (1 - MIN_NEW) * (stop - start):
            shown.append((start, stop))
            yield index


def _surroundings(
    xyxy: tuple[float, ...], frame: PlacedFrame, finding: Finding, whole_head: bool
) -> Array:
    """The box with its margin, and if asked the head around it. It may pass the frame's edges."""
    turn = [1, 0, 3, 2] if frame.sideways else [0, 1, 2, 3]
    left, top, right, bottom = np.take(xyxy, turn) + MARGIN_PX * np.array([-1, -1, 1, 1])
    heads = frame.heads[finding.rail_number - 1 : finding.rail_number]
    if whole_head and heads and (head := heads[0]):
        width = head[1] - head[0]
        left = min(left, head[0] - BESIDE_HEAD * width)
        right = max(right, head[1] + BESIDE_HEAD * width)
        more = max(ALONG_HEAD * width - (bottom - top), 0) / 2
        top, bottom = top - more, bottom + more
    return np.take([left, top, right, bottom], turn)


def _brightened_jpeg(pixels: Array) -> str:
    """Line-scan frames are often dark; this curve lets the eye see what the network does."""
    curve = 255 * (np.arange(256) / max(int(pixels.max()), 1)) ** 0.7
    brightened = cv2.LUT(pixels, curve.clip(0, 255).astype(np.uint8))
    return data_url("image/jpeg", encode(brightened, quality=QUALITY))
