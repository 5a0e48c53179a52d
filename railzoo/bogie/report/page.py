"""The page of a train's examination."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from railzoo.bogie.findings import Examination, Fault, FrameName
from railzoo.bogie.inspection.rules import FAULTS
from railzoo.bogie.report.panorama import Panorama
from railzoo.bogie.report.thumbnails import BogiePictures, BogieView, ThumbnailCache
from railzoo.core.card import WEAK_MODEL
from railzoo.core.detections import Array
from railzoo.io.images import encode
from railzoo.report.page import data_url, write_page

ENOUGH_SHOWN = 0.9  # of what the best view shows of a part


def write_train_report(run: Examination, thumbnails: ThumbnailCache, path: Path) -> None:
    """Write the page: the result, and for each bogie the few views that show all of it."""
    page, faults = msgspec.to_builtins(run), defaultdict[int, list[Fault]](list)
    for fault in run.findings:
        faults[fault.bogie].append(fault)
    views = {}
    for bogie, pictures in zip(page["bogies"], _pictures(run, thumbnails), strict=True):
        views[bogie["number"]] = own = _needed(pictures.views, faults[bogie["number"]])
        bogie |= {"facing": pictures.facing, "views": list(map(_geometry, own))}
    for finding, fault in zip(page["findings"], run.findings, strict=True):
        number, box = next(
            (number, box)
            for box in fault.boxes
            for number, view in enumerate(views[fault.bogie])
            if view.frame == box.frame
        )
        finding |= {"view": number, "xyxy": _rounded(views[fault.bogie][number].locate(box))}
    way = run.train.direction
    panorama = Panorama(thumbnails, way) if way and thumbnails.slits else None
    write_page(
        "train.html",
        path,
        run=page | {"faults": FAULTS},
        weak_model=WEAK_MODEL,
        panorama=panorama,
        tiles=(data_url("image/jpeg", encode(t)) for t in panorama.tiles()) if panorama else (),
        views=_contents(views, run.model["classes"]),
    )


def _pictures(run: Examination, thumbnails: ThumbnailCache) -> list[BogiePictures]:
    """Those of each of `run.bogies`. Two that share their central frame are told by their order."""
    by_frame = defaultdict[FrameName, list[BogiePictures]](list)
    for pictures in thumbnails.bogies:
        by_frame[pictures.views[0].frame].append(pictures)
    for sharing in by_frame.values():
        sharing.sort(
            key=lambda each: each.views[0].extent[0], reverse=run.train.direction == "right"
        )
    return [by_frame[bogie.frame].pop(0) for bogie in run.bogies]


def _needed(views: list[BogieView], faults: list[Fault]) -> list[BogieView]:
    """The central view, each fault's best, and as many more as it takes to show every part."""
    best_frames = {fault.boxes[0].frame for fault in faults}
    chosen = [n for n, view in enumerate(views) if n == 0 or view.frame in best_frames]
    shown = np.array([view.shown for view in views])
    shows = shown >= ENOUGH_SHOWN * shown.max(0)  # (views, slots)
    while (lacking := ~shows[chosen].any(0)).any():
        chosen.append(int(shows[:, lacking].sum(1).argmax()))
    return [views[n] for n in chosen]


def _geometry(view: BogieView) -> dict[str, Any]:
    return {
        "frame": view.frame,
        "fingerprint": view.fingerprint,
        "zoom": view.zoom,
        "gain": view.gain,
        "at": view.at,
        "extent": _rounded(view.extent),
        "slots": _rounded(view.slots),
    }


def _contents(
    views: dict[int, list[BogieView]], classes: list[str]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """What the page reads only when it shows a view, with its name."""
    for bogie, own in views.items():
        for number, view in enumerate(own):
            outlines = [
                each
                | {
                    "label": classes[each["label"]],
                    "polygons": list(map(_rounded, each["polygons"])),
                }
                for each in view.outlines
            ]
            yield (
                f"{bogie}-{number}",
                {"href": data_url("image/jpeg", view.jpeg), "outlines": outlines},
            )


def _rounded(values: Array) -> Any:
    return values.astype(float).round(1).tolist()
