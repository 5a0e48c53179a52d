"""The files of a bogie inspection."""

from base64 import b64encode
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from railzoo.bogie.findings import (
    DOUBTFUL,
    IMMEDIATE,
    SOUND,
    BogieRecord,
    Examination,
    Fault,
    FrameBox,
)
from railzoo.bogie.report.thumbnails import PANORAMA_ROWS, ThumbnailCache
from railzoo.core.detections import Array
from railzoo.core.findings import FINDINGS, GAPS, REPORT, TABLE
from railzoo.core.masks import window_of
from railzoo.io.documents import write_json
from railzoo.io.images import encode
from railzoo.io.tables import write_csv
from railzoo.report.page import write_page

PARTS, ANNOTATED = "parts.csv", "annotated.mp4"
TRAIN_OUTPUTS = (FINDINGS, TABLE, GAPS, PARTS, REPORT, ANNOTATED)
FIELDS = ["id", "label", "score", "bogie", "vehicle", "part", "part_number", "action"]
LAST_FIELDS = ["vehicle_id", "seconds", "time"]
PANORAMA_WIDTH, CROP_SIZE = 1130, (420, 250)
RED, GREEN = (255, 40, 30), (40, 220, 90)


def write_train_outputs(
    run: Examination,
    folder: Path,
    album: ThumbnailCache | None,
    write_video: Callable[[Path], None] | None,
) -> None:
    """With an `album`, the report too. `findings.json` is last: it marks the end."""
    write_csv(
        folder / PARTS,
        ["bogie", "vehicle", "part", "part_number", "state", "bpas", "views"],
        (
            [b.number, b.vehicle, p.name, p.number, p.state, p.bpas, p.views]
            for b in run.bogies
            for p in b.parts
        ),
    )
    write_csv(
        folder / TABLE,
        [*FIELDS, "frame", "x0", "y0", "x1", "y1", *LAST_FIELDS],
        (
            [*(getattr(f, n) for n in FIELDS), f.boxes[0].frame, *f.boxes[0].xyxy]
            + [getattr(f, n) for n in LAST_FIELDS]
            for f in run.findings
        ),
    )
    write_csv(
        folder / GAPS,
        ["frame", "cause", "reason", "bogie", "from_s", "until_s"],
        (
            [gap.frame, gap.cause, gap.reason, gap.bogie, *(gap.seconds or (None, None))]
            for gap in run.not_inspected
        ),
    )
    if album:
        urgent_first = sorted(run.findings, key=lambda finding: finding.action != IMMEDIATE)
        write_page(
            "train.html",
            folder / REPORT,
            run=run,
            panorama=map(_inline, _panorama(run, album)),
            cards=(_card(run, finding, album) for finding in urgent_first),
            grids=_grids(run),
            found={(f.bogie, f.part, f.part_number): f.id for f in run.findings},
        )
    if write_video:
        write_video(folder / ANNOTATED)
    write_json(folder / FINDINGS, run)


def train_summary(run: Examination) -> str:
    """A few lines for the terminal. An unfamiliar site is said first."""
    lines = []
    if run.unfamiliar:
        lines += [f"{run.unfamiliar.reason.capitalize()}. Run:", f"  {run.unfamiliar.command}"]
    way = f", moving {run.train.direction}" if run.train.direction else ""
    speed = f" at {run.train.speed_mps:.1f} m/s" if run.train.speed_mps else ""
    text = f"{run.frames} frames in {run.seconds:.1f} s: {len(run.bogies)} bogies{way}{speed}."
    faults = Counter(finding.label for finding in run.findings if finding.action != DOUBTFUL)
    if faults or (run.bogies and not run.unfamiliar):
        text += (
            f" Faults: {', '.join(f'{n} {name}' for name, n in faults.items()) or 'none found'}."
        )
    if doubtful_findings := len(run.findings) - faults.total():
        text += f" Doubtful findings: {doubtful_findings}."
    if doubtful_parts := sum(p.state == DOUBTFUL for bogie in run.bogies for p in bogie.parts):
        text += f" Doubtful parts: {doubtful_parts}."
    lines.append(text)
    reasons = [
        g.reason for g in run.not_inspected if not (run.unfamiliar and g.cause == "unfamiliar")
    ]
    if reasons:
        more = f"; and {len(reasons) - 3} more" * (len(reasons) > 3)
        lines.append(f"NOT INSPECTED: {'; '.join(reasons[:3])}{more}.")
    return "\n".join(lines)


def _inline(pixels: Array) -> str:
    return f"data:image/jpeg;base64,{b64encode(encode(pixels)).decode()}"


def _grids(run: Examination) -> list[dict[str, Any]]:
    """One table for each type of bogie."""
    grids = []
    for name in dict.fromkeys(bogie.type for bogie in run.bogies):
        bogies = [bogie for bogie in run.bogies if bogie.type == name]
        columns = sorted({(part.name, part.number) for bogie in bogies for part in bogie.parts})
        rows = [(b, {(p.name, p.number): p for p in b.parts}) for b in bogies]
        grids.append({"type": name, "columns": columns, "rows": rows})
    return grids


def _card(run: Examination, finding: Fault, album: ThumbnailCache) -> dict[str, Any]:
    """The finding, its picture, and the same part on the nearest bogie where it is sound."""
    own, box = run.bogies[finding.bogie - 1], finding.boxes[0]
    card = {"finding": finding, "bogie": own, "picture": _crop(album, box, RED)}
    wanted = finding.part, finding.part_number
    # A foreign object is no part, so the part nearest to it stands in.
    beside = [
        (np.abs(np.subtract(p.box.xyxy, box.xyxy)).sum(), p)
        for p in own.parts
        if p.box and p.box.frame == box.frame
    ]
    if beside and not finding.part_number:
        nearest = min(beside, key=lambda pair: pair[0])[1]
        wanted = nearest.name, nearest.number
    faulty = {other.bogie for other in run.findings}

    def likeness(bogie: BogieRecord) -> tuple[bool, int, int]:
        apart = abs(bogie.number - own.number)
        return bogie.number in faulty, apart % 2, apart  # every second one faces the same way

    for bogie in sorted(
        (b for b in run.bogies if b.type == own.type and b is not own), key=likeness
    ):
        for part in bogie.parts:
            if (part.name, part.number) == wanted and part.state == SOUND and part.box:
                return card | {
                    "example": _crop(album, part.box, GREEN),
                    "example_bogie": bogie.number,
                }
    return card


def _crop(album: ThumbnailCache, box: FrameBox, colour: tuple[int, int, int]) -> str:
    kept = album.bands[box.frame]
    pixels, xyxy = kept.pixels, np.array(box.xyxy) / kept.zoom - (0, kept.top, 0, kept.top)
    whole, shape = np.array(pixels.shape[1::-1]), np.array(CROP_SIZE)
    size = np.minimum(shape * max(0.45, *(1.3 * (xyxy[2:] - xyxy[:2]) / shape)), whole)
    corner = np.floor(((xyxy[:2] + xyxy[2:] - size) / 2).clip(0, whole - size))
    zoom = float((shape / size).min())
    shown = cv2.resize(
        pixels[window_of(np.r_[corner, corner + size])],
        None,
        fx=zoom,
        fy=zoom,
        interpolation=cv2.INTER_CUBIC,
    )
    shown = cv2.convertScaleAbs(shown, alpha=min(3, 235 / max(np.percentile(shown, 99), 1)))
    x0, y0, x1, y1 = ((xyxy - np.tile(corner, 2)) * zoom + (-4, -4, 4, 4)).astype(int).tolist()
    return _inline(cv2.rectangle(shown, (x0, y0), (x1, y1), colour, 2))


def _panorama(run: Examination, album: ThumbnailCache) -> Iterator[Array]:
    """Rows of the train as the camera saw it, the front first."""
    if not (album.slits and run.train.direction):
        return
    way = 1 if run.train.direction == "right" else -1
    slits = sorted(((way * travel, kept) for travel, kept in album.slits), key=lambda slit: slit[0])
    scale, start = album.slit_scale, slits[0][0] - 0.25  # in picture widths
    middles = np.array([(travel - start) * scale for travel, _ in slits])
    length, faulty = int(middles[-1] + scale / 4), {finding.bogie for finding in run.findings}
    for left in range(0, length, PANORAMA_WIDTH):
        columns = np.arange(left, min(left + PANORAMA_WIDTH, length))
        owners = np.searchsorted((middles[1:] + middles[:-1]) / 2, columns)
        row = np.full((PANORAMA_ROWS + 18, PANORAMA_WIDTH, 3), 255, np.uint8)
        for owner in np.unique(owners):
            pixels, own = slits[owner][1].pixels[:, ::-way], columns[owners == owner]
            source = (own - middles[owner] + pixels.shape[1] / 2).astype(int)
            row[:PANORAMA_ROWS, own - left] = pixels[:, source.clip(0, pixels.shape[1] - 1)]
        row = np.ascontiguousarray(row[:, ::-way])
        for bogie in run.bogies:
            if 0 <= (x := int((bogie.along - start) * scale) - left) < PANORAMA_WIDTH:
                x = min(max((PANORAMA_WIDTH - x if way > 0 else x) - 6, 0), PANORAMA_WIDTH - 24)
                colour = (209, 50, 31) if bogie.number in faulty else (28, 36, 48)
                cv2.putText(
                    row, str(bogie.number), (x, len(row) - 3), 0, 0.5, colour, 1, cv2.LINE_AA
                )
        yield row
