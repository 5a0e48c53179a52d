import numpy as np
import pytest

from benchmarks.painting import BLINDNESS
from railzoo.core.errors import NotInspectable

HEAD = (860, 1188)


def unseen_lines(model, image):
    unseen = np.zeros(len(image), bool)
    try:
        pred = model.predict(image)
    except NotInspectable:
        return ~unseen
    assert "break" not in pred.names
    for _, start, stop in pred.blind:
        unseen[start:stop] = True
    return unseen


@pytest.mark.parametrize("kind", BLINDNESS)
def test_each_kind_of_blind_stretch_is_listed(shipped, frame, kind):
    rng = np.random.default_rng(1)
    for _ in range(2):
        painted, (top, bottom) = BLINDNESS[kind](frame, HEAD, rng)
        assert unseen_lines(shipped, painted)[top:bottom].mean() >= 0.9


@pytest.mark.parametrize(
    ("grey", "lines", "cause"),
    [(0, 16, "lost lines"), (9, 400, "too dark"), (128, 400, "lost lines"), (235, 200, "glare")],
)
def test_a_flat_stretch_is_listed_to_the_line_and_is_no_joint(shipped, frame, grey, lines, cause):
    frame[600 : 600 + lines] = grey
    pred = shipped.predict(frame)
    assert pred.blind == [(cause, 600, 600 + lines)]
    assert not {"gap", "break"} & set(pred.names)


@pytest.mark.parametrize(("gain", "black"), [(0.5, 0), (1, 0), (1, 16), (1.8, 0)])
def test_sound_rail_is_not_blind_at_any_exposure(shipped, frame, gain, black):
    assert not unseen_lines(shipped, (frame * gain + black).clip(0, 255).astype(np.uint8)).any()


@pytest.mark.parametrize("spread", [3, 20, 70])
def test_a_short_frame_of_noise_is_not_inspected(shipped, spread):
    noise = np.random.default_rng(0).normal(110, spread, (256, 2048)).clip(0, 255).astype(np.uint8)
    try:
        pred = shipped.predict(noise)
    except NotInspectable:
        return
    assert [stretch[1:] for stretch in pred.blind] == [(0, 2048 if pred.rail.sideways else 256)]


def test_glare_on_half_of_the_head_is_listed(shipped, frame):
    frame[600:1200, 1030:1300] = 255
    assert unseen_lines(shipped, frame)[600:1200].mean() >= 0.9


def test_a_head_that_is_half_out_of_the_picture_is_listed(shipped, frame):
    shifted = np.pad(frame, ((0, 0), (1024, 0)), "edge")[:, :2048]
    assert shipped.predict(shifted).blind == [("head cut off", 0, 2000)]


def test_sharp_defects_do_not_make_a_short_frame_of_smooth_steel_blind(shipped):
    rng = np.random.default_rng(0)
    picture = np.full((128, 160), 20.0)
    picture[:, 60:100] = 120
    picture[26:50, 64:78], picture[88:103, 73:92] = 215, 45
    picture = (picture + rng.normal(0, 3, picture.shape)).astype(np.uint8)
    assert shipped.predict(picture).blind == []
