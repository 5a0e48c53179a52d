"""The report of a made-up train, with no network run."""

import numpy as np

from railzoo.bogie.findings import (
    BogieRecord,
    Consist,
    Examination,
    Fault,
    FrameBox,
    PartState,
    RulesRecord,
    TrainRecord,
    Unseen,
)
from railzoo.bogie.report.page import write_train_report
from railzoo.bogie.report.thumbnails import PANORAMA_ROWS, BogiePictures, BogieView, ThumbnailCache
from railzoo.io.images import encode

CLASSES = ["spring", "wheel", "foreign object"]
PARTS = [("spring", 1), ("spring", 2), ("wheel", 1), ("wheel", 2)]
SLOTS = np.array(
    [[130, 50, 150, 90], [170, 50, 190, 90], [40, 50, 100, 110], [220, 50, 280, 110.0]]
)
OBJECT = np.array([105, 60, 125, 80.0])
# By bogie. A rod is lodged in the same place on the first two.
STATES = {(3, 0): "not visible", (4, 1): "doubtful", (77, 0): "suspect", (78, 2): "suspect"}
FAULTS = [
    (1, None, "foreign object", "immediate"),
    (2, None, "foreign object", "immediate"),
    (77, 0, "broken", "next pit stop"),
    (78, 2, "hanging", "doubtful"),
]
RULES = [["spr*", "broken", "next pit stop"], ["*", "*", "immediate"]]


def shift_of(bogie):
    """Each bogie stands a little further right in its picture than the one before."""
    return np.array([1, 0, 1, 0]) * (bogie % 20)


def _view(bogie):
    boxes = [(CLASSES.index(name), slot, SLOTS[slot]) for slot, (name, _) in enumerate(PARTS)]
    boxes += [(2, None, OBJECT)] * (bogie <= 2)
    outlines = [
        {"label": label, "slot": slot, "xyxy": xyxy.tolist(), "polygons": [corners]}
        for label, slot, box in boxes
        for xyxy in [box + shift_of(bogie)]
        for corners in [xyxy[[0, 1, 2, 1, 2, 3, 0, 3]].reshape(4, 2)]
    ]
    jpeg, shift = encode(np.full((100, 320, 3), 40 + bogie, np.uint8)), shift_of(bogie)
    geometry = np.array([40, 50, 280, 110]) + shift, SLOTS + shift, np.ones(len(SLOTS))
    return BogieView(bogie, f"{bogie:016}", 2, jpeg, (0, 30, 320, 130), *geometry, outlines)


def _where(bogie):
    vehicle = (bogie + 1) // 2
    time = f"2026-03-01T04:{bogie // 60:02}:{bogie % 60:02}+00:00"
    return {
        "vehicle": vehicle,
        "vehicle_id": f"31 80 {5500 + vehicle}",
        "seconds": bogie,
        "time": time,
    }


def _bogie(number):
    parts = [
        PartState(name=name, number=n, slot=slot, state=state, bpas=bpas, views=3, box=None)
        for slot, (name, n) in enumerate(PARTS)
        for state in [STATES.get((number, slot), "sound")]
        for bpas in [{"sound": 0.99, "doubtful": 0.8, "suspect": 0.1}.get(state)]
    ]
    place = {"axles": [2 * number - 1, 2 * number], "frame": number, "along": number}
    return BogieRecord(number=number, type="frame", parts=parts, **place, **_where(number))


def _fault(number, bogie, slot, label, action):
    part, part_number = (label, None) if slot is None else PARTS[slot]
    xyxy = 2 * ((OBJECT if slot is None else SLOTS[slot]) + shift_of(bogie))
    what = {"label": label, "action": action, "part": part, "part_number": part_number}
    boxes = [FrameBox(bogie, tuple(xyxy.tolist()))]
    return Fault(id=number, score=0.9, bogie=bogie, boxes=boxes, **what, **_where(bogie))


def examined(folder, **changes):
    """Write the report of 50 vehicles that moved left, and return its path."""
    numbers = range(1, 101)
    moving = {"direction": "left", "side_seen": "left", "speed_mps": 10, "speed_px_per_s": 500}
    whole = {"length_m": 700, "starts_mid_train": False, "ends_mid_train": False}
    fields = {
        "status": "incomplete",
        "source": "pass.mp4",
        "started_at": "2026-03-01T04:00:00+00:00",
        "model": {"sha256": "0" * 64, "classes": CLASSES, "min_score": 0.5, "trained_on": "x"},
        "rules": RulesRecord(source="depot.csv", rows=RULES),
        "consist": Consist(source="consist.csv", vehicles=["?"] * 50, matches=True),
        "train": TrainRecord(**moving, **whole, camera_drift_px=(0, 0)),
        "bogies": list(map(_bogie, numbers)),
        "findings": [_fault(number, *fault) for number, fault in enumerate(FAULTS, 1)],
        "not_inspected": [Unseen(frame=3, cause="not visible", reason="a spring", bogie=3)],
        "not_checked": ["flat wheels"],
    }
    slit = encode(np.zeros((PANORAMA_ROWS, 100, 3), np.uint8))
    pictures = [BogiePictures([_view(number)], "one way") for number in numbers]
    thumbnails = ThumbnailCache(pictures, [(-number, slit) for number in numbers], 100)
    run = Examination(frames=100, views=100, seconds=1, **fields | changes)
    write_train_report(run, thumbnails, folder / "report.html")
    return folder / "report.html"
