"""Pictures of findings, cut from their frames at real pixels."""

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
QUALITY = 75


@dataclass(frozen=True)
class Piece:
    """The picture of one box of a finding."""

    finding: int  # its id
    box: int  # its index in the finding
    at: tuple[int, ...] = ()  # the xyxy that it covers in the frame
    href: str = ""  # a JPEG, as a data URL


class Evidence:
    """Cuts pieces from the frames below `root`.

    With `keep`, each is cut only once, for a report that is rewritten as frames arrive.
    """

    def __init__(self, root: Path, keep: bool = False) -> None:
        self.root, self.keep = root, keep
        self._kept: dict[tuple[str, str, tuple[float, ...]], Piece] = {}

    def pieces(self, inspection: Inspection) -> Iterator[Piece]:
        """Enough to show all of each finding, from the frames that can still be read."""
        frames = {frame.name: frame for frame in inspection.placed_frames}
        boxes = [(f, n, f.boxes[n]) for f in inspection.findings for n in _needed(f, frames)]
        wanted = defaultdict[str, list[tuple[Finding, int]]](list)
        for finding, index, box in boxes:
            if kept := self._kept.get((box.frame, frames[box.frame].digest, box.xyxy)):
                yield replace(kept, finding=finding.id, box=index)
            else:
                wanted[box.frame].append((finding, index))

        def cut(named: tuple[str, ImageReader]) -> list[Piece]:
            name, image = named
            try:
                grey = image.grey()
            except NotInspectable:
                return []
            pieces = []
            for finding, index in wanted[name]:
                xyxy = finding.boxes[index].xyxy
                shown = _surroundings(xyxy, frames[name], finding, len(boxes) <= MANY_BOXES)
                at = np.clip(shown, 0, image.size * 2).astype(int).tolist()
                if (pixels := grey[window_of(at)]).size:
                    pieces.append(Piece(finding.id, index, tuple(at), _brightened_jpeg(pixels)))
                    if self.keep:
                        self._kept[name, frames[name].digest, xyxy] = pieces[-1]
            return pieces

        for pieces in on_all_cores(cut, read_frames(self.root, wanted)):
            yield from pieces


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
