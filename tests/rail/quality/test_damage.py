import cv2
import numpy as np
import pytest

from benchmarks.painting import DAMAGE

HEAD = (860, 1188)


def cut_across(frame, top, lines, slant=0.0, jag=0, grey=4):
    x = np.linspace(800, 1250, 16)
    y = top + slant * (x - 1024) + jag * (-1) ** np.arange(16)
    cv2.fillPoly(frame, [np.int32(np.r_[np.c_[x, y], np.c_[x, y + lines][::-1]])], grey)
    return frame


def damage(pred):
    boxes = zip(pred.names, pred.detections.xyxy.tolist(), strict=True)
    return [(name, box) for name, box in boxes if name in ("break", "head damage")]


@pytest.mark.parametrize(
    "shape",
    [
        {"lines": 12, "jag": 8},
        {"lines": 20, "slant": 0.15},
        {"lines": 30, "slant": -0.9, "jag": 5},
        {"lines": 20, "slant": 0.3, "grey": 240},
        {"lines": 90},
        {"lines": 100, "slant": 0.3, "grey": 38},
        {"lines": 300, "jag": 12},
    ],
)
def test_a_gap_that_is_not_narrow_straight_and_square_is_a_break(shipped, frame, shape):
    pred = shipped.predict(cut_across(frame, 900, **shape))
    assert pred.names[0] == "break"
    assert "gap" not in pred.names
    assert pred.blind == []
    [(_, (left, top, right, bottom))] = damage(pred)
    assert left < 1024 < right or shape.get("grey")
    assert abs((top + bottom) / 2 - (900 + shape["lines"] / 2)) < 40


def test_a_narrow_straight_square_gap_is_no_damage(shipped, frame):
    pred = shipped.predict(cut_across(frame, 900, 24))
    assert (damage(pred), pred.blind) == ([], [])


def test_a_square_gap_whose_ends_are_out_of_line_is_a_break(shipped, frame):
    cut_across(frame, 900, 24)[924:] = np.roll(frame[924:], 100, 1)
    assert shipped.predict(frame).names[0] == "break"


@pytest.mark.parametrize("light", [0.5, 2.0])
def test_a_long_spall_need_not_be_black(shipped, frame, light):
    y = np.arange(700, 1300, 20)
    rag = 12 * (-1) ** np.arange(len(y))
    outline = np.r_[np.c_[960 + rag, y], np.c_[1080 + rag, y][::-1]]
    cv2.fillPoly(frame, [np.int32(outline)], light * float(np.median(frame[:, 960:1080])))
    pred = shipped.predict(frame)
    defects = pred.detections.xyxy[np.isin(pred.names, ["head damage", "defect"])]
    assert any(top < 750 and bottom > 1230 for _, top, _, bottom in defects)


@pytest.mark.parametrize("light", [0.4, 0.6])
def test_a_slanting_shadow_is_no_damage(shipped, frame, light):
    shadow = cut_across(np.zeros_like(frame), 700, 500, slant=0.4, grey=1) > 0
    assert damage(shipped.predict(np.where(shadow, frame * light, frame).astype(np.uint8))) == []


@pytest.mark.parametrize("column", [930, 1024, 1130])
def test_a_split_as_long_as_the_frame_is_found_anywhere_on_the_head(shipped, frame, column):
    frame[:, column : column + 14] = 4
    [(name, (left, top, right, bottom))] = damage(shipped.predict(frame))
    assert (name, top, bottom) == ("head damage", 0, 2000)
    assert column - 30 < left <= column < right < column + 44


@pytest.mark.parametrize("kind", DAMAGE)
def test_painted_damage_is_a_defect(shipped, frame, kind):
    rng = np.random.default_rng(0)
    for _ in range(3):
        painted, (top, bottom) = DAMAGE[kind](frame, HEAD, rng)
        pred = shipped.predict(painted)
        spans = pred.detections.xyxy[np.isin(pred.names, ["break", "head damage", "defect"])][
            :, 1::2
        ]
        assert ((spans[:, 0] < bottom) & (spans[:, 1] > top)).any()


@pytest.mark.parametrize(
    ("camera", "to_frame"),
    [
        (np.transpose, lambda x, y: (y, x)),
        (lambda frame: frame[::2, 860:1188:2], lambda x, y: ((x - 860) / 2, y / 2)),
        (lambda frame: (frame * 0.85 + 16).astype(np.uint8), lambda x, y: (x, y)),
        (lambda frame: np.tile(frame[::2, 860:1188:2], (7, 1))[:6400], lambda x, y: (82, 5450)),
    ],
    ids=["sideways", "head alone", "video range", "long strip"],
)
def test_a_break_is_placed_on_any_camera(shipped, frame, camera, to_frame):
    image = np.ascontiguousarray(camera(cut_across(frame, 890, 20, slant=0.2, jag=6)))
    boxes = [box for name, box in damage(shipped.predict(image)) if name == "break"]
    x, y = to_frame(1024, 900)
    assert len(boxes) == (6 if len(image) == 6400 else 1)
    assert any(left < x < right and top < y < bottom for left, top, right, bottom in boxes)


@pytest.mark.parametrize("name", ["rsdds-type1/images/train", "sound-rail", "rail400/images/train"])
def test_real_rail_has_no_break_and_is_hardly_ever_blind(shipped, real_data, name):
    preds = [shipped.predict(path) for path in sorted((real_data / name).glob("*.jpg"))[::3]]
    assert not any("break" in pred.names for pred in preds)
    assert sum(bool(pred.blind) for pred in preds) <= (3 if name.startswith("rail400") else 0)
