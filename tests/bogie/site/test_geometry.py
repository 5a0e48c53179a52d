import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from railzoo.bogie.site.perspective import mapped, straightenings, vanishing_point
from railzoo.bogie.site.stitching import MAX_HELD, Band, panorama, widened, with_neighbours
from railzoo.bogie.site.viewpoint import AXLE_ROW, HEIGHT, WHEEL_PX, WIDTH, Viewpoint
from tests import toy_site

SIZE = 640, 360


def moves_seen_from(degrees, on_its_side=False):
    """Of points on a train that all move by 40 of its pixels, and of a few that go astray."""
    rng = np.random.default_rng(0)
    starts = rng.uniform((-150, 50), (150, 290), (200, 2))
    moves = mapped(
        np.stack([starts, starts + np.array([40, 0])], 1), toy_site.camera(degrees, SIZE)
    )
    moves[:30, 1] += rng.normal(0, 15, (30, 2))
    if on_its_side:
        return np.dstack([moves[..., 1], SIZE[0] - moves[..., 0]]) / SIZE[1]
    return moves / SIZE[0]


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.floats(-45, 45), st.booleans())
def test_a_straightened_train_moves_level_and_as_one(degrees, on_its_side):
    moves = moves_seen_from(degrees, on_its_side)
    aspect = SIZE[0] / SIZE[1] if on_its_side else SIZE[1] / SIZE[0]
    readings = straightenings(vanishing_point(moves), aspect)
    assert len(readings) == 1 + on_its_side
    for reading in readings:
        shifts = np.diff(mapped(moves[30:], reading.matrix), axis=1)[:, 0]
        assert np.abs(shifts[:, 1]).max() < 0.02 * abs(shifts[0, 0])
        assert np.ptp(shifts[:, 0]) < 0.03 * abs(shifts[0, 0])
        assert reading.oblique_degrees == pytest.approx(abs(degrees), abs=1)


@pytest.fixture
def viewpoint():
    (straight,) = straightenings(vanishing_point(moves_seen_from(30)), 9 / 16)
    return Viewpoint.around(straight.matrix, 9 / 16, 0.1, 0.15)


def test_a_box_of_the_mirrored_view_is_the_mirrored_box(viewpoint):
    box = np.array([300, 150, 420, 200])
    x0, y0, x1, y1 = viewpoint.frame_box(box)
    flipped = np.array([WIDTH - 420, 150, WIDTH - 300, 200])
    assert viewpoint.mirrored().frame_box(flipped) == pytest.approx([1 - x1, y0, 1 - x0, y1])


def test_zooming_keeps_the_axles_in_their_row(viewpoint):
    middle = mapped(np.array([WIDTH / 2, AXLE_ROW]), viewpoint.to_frame)
    assert mapped(middle, viewpoint.zoomed(0.5).to_view) == pytest.approx([WIDTH / 2, AXLE_ROW])
    assert viewpoint.zoomed(0.5).wheel == pytest.approx(2 * viewpoint.wheel, rel=0.02)


def test_a_damaged_viewpoint_is_refused(viewpoint):
    stored = msgspec.to_builtins(viewpoint) | {"matrix": [[0, 0, 0]] * 3}
    with pytest.raises(msgspec.ValidationError, match="no view"):
        msgspec.convert(stored, Viewpoint)


def narrow_bands(train, travels):
    """As a camera gives them that shows two wheels' width of the view."""
    left = WIDTH // 2 - WHEEL_PX
    return [
        Band(n, n / 13, train[:, left - travel :][:, : 2 * WHEEL_PX], left, travel)
        for n, travel in enumerate(travels)
    ]


def test_narrow_frames_join_into_the_train():
    train = toy_site.texture((HEIGHT, 3000), 0)
    bands = narrow_bands(train, range(0, -2000, -70))
    image, start = panorama(bands)
    assert np.array_equal(image, train[:, start : start + image.shape[1]])
    for _, band, others in list(with_neighbours((None, band) for band in bands))[5:-5]:
        assert np.array_equal(widened(band, others), train[:, -band.travel_px :][:, :WIDTH])
    assert not widened(bands[0], bands)[:, : bands[0].left].any()  # it was never seen


def test_a_standing_train_holds_back_few_frames():
    given = iter(narrow_bands(toy_site.texture((HEIGHT, WIDTH), 0), [0] * 500))
    next(with_neighbours((None, band) for band in given))
    assert len(list(given)) == 500 - MAX_HELD - 1
