import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from railzoo.core.card import StripPlan
from railzoo.core.detections import Detections
from railzoo.core.errors import NotInspectable
from railzoo.core.samples import Sample
from railzoo.io.images import ImageReader, write_image
from railzoo.rail.geometry import Rail, Straightening
from railzoo.rail.localisation import find_rails
from railzoo.rail.planning import fit_plan
from railzoo.rail.strips import cut_strip, cut_strips
from railzoo.testing.tiny import rail_picture

PLAN = StripPlan(True, 640, 60, 1, 112, 640)


def track(*rails, bed=90, head=200):
    """Ballast, sleepers and feet, with heads where `rails` say."""
    rng = np.random.default_rng(0)
    stones = cv2.resize(
        rng.uniform(0.3, 1.5, (60, 60)), (640, 640), interpolation=cv2.INTER_NEAREST
    )
    stones[np.arange(640) % 220 < 80] = 1.1
    pixels, t = bed * stones, (np.arange(640)[:, None] + 0.5) / 640 - 0.5
    for rail in rails:
        away = np.abs((np.arange(640) + 0.5) / 640 - rail.centre_at(t))
        away /= rail.width * (1 + rail.taper * t)
        pixels[away < 1] = 0.6 * bed
        pixels[away < 0.5] = head
    return (pixels + rng.normal(0, 2, pixels.shape)).clip(0, 255).astype(np.uint8)


def rails_in(pixels):
    try:
        return find_rails(pixels, pixels.shape[::-1])
    except NotInspectable:
        return []


@pytest.mark.parametrize("sideways", [False, True])
@pytest.mark.parametrize("look", [{}, {"bed": 8}, {"bed": 170, "head": 45}])
@pytest.mark.parametrize(
    "rails",
    [
        [Rail(0.3, 0.4)],
        [Rail(0.45, 0.55, slant=0.35, bend=0.1)],
        [Rail(0.16, 0.24), Rail(0.7, 0.78)],
        [Rail(0.22, 0.29, slant=-0.2, taper=0.5), Rail(0.71, 0.78, slant=0.2, taper=0.5)],
    ],
)
def test_every_head_is_found_along_its_length(rails, look, sideways):
    pixels = track(*rails, **look)
    seen, ends = rails_in(pixels.T.copy() if sideways else pixels), np.array([-0.4, 0, 0.4])
    assert [rail.sideways for rail in seen] == [sideways] * len(rails)
    for own, true in zip(seen, rails, strict=True):
        np.testing.assert_allclose(
            own.centre_at(ends), true.centre_at(ends), atol=0.15 * true.width
        )
        assert own.width == pytest.approx(true.width, rel=0.4)


def test_track_without_a_rail_has_none():
    assert rails_in(track()) == rails_in(track().T.copy()) == []


@given(st.floats(-0.6, 0.6), st.floats(-0.2, 0.2), st.floats(-1, 1))
def test_straightening_is_undone(slant, bend, taper):
    mapping = Straightening(Rail(0.4, 0.5, False, slant, bend, taper), 600, 800)
    x, y = np.array([240.0, 270, 300]), np.array([40.0, 400, 760])
    np.testing.assert_allclose(mapping.from_frame(*mapping.to_frame(x, y)), (x, y), atol=0.05)


def test_a_slanted_rail_is_straightened_and_its_mark_maps_back():
    pixels = track(Rail(0.45, 0.55, slant=0.3))
    pixels[90:110, 244:264] = 0  # the head's middle is at column 254 there
    strip = cut_strip(ImageReader(pixels), PLAN)
    start, stop = strip.head
    head = strip.pixels[:, start + 8 : stop - 8]
    assert (head[150:620] > 180).all()
    rows, columns = np.nonzero(head[:150] < 20)
    box = np.array([[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]])
    box += (start + 8, 0, start + 8, 0)
    np.testing.assert_allclose(strip.to_frame(box), [[244, 90, 264, 110]], atol=4)


def test_two_frames_side_by_side_give_the_strips_of_each():
    frames = [rail_picture((640, 640), (300, 300 + width)) for width in (60, 35)]
    strips = cut_strips(ImageReader(np.hstack(frames)), PLAN)
    assert [strip.zoom for strip in strips] == [(1, 1)] * 2
    assert [strip.rail.centre * 1280 for strip in strips] == pytest.approx([330, 957], abs=6)


def test_only_what_lies_on_the_head_or_crosses_it_is_reported():
    strip = cut_strip(ImageReader(track(Rail(0.45, 0.55), bed=8)), PLAN)
    on, across, beside = [50, 10, 60, 20], [0, 100, 112, 110], [0, 200, 22, 230]
    outputs = [(np.array([on, across, beside], np.float32), np.full((3, 1), 0.9, np.float32))]
    assert len(strip.detections(outputs, PLAN)) == 3
    kept = strip.detections(outputs, structs.replace(PLAN, head_only=True))
    assert sorted(kept.xyxy[:, 1]) == [10, 100]


def test_labels_beside_the_head_keep_their_boxes_and_a_second_rail_is_no_stray(tmp_path):
    write_image(tmp_path / "a.png", track(Rail(0.2, 0.3), Rail(0.7, 0.8), bed=8))

    def plan(*boxes):
        target = Detections.of(boxes, range(len(boxes)))
        return fit_plan([Sample(tmp_path / "a.png", (640, 640), target)], scale=1)

    both_heads = plan([150, 0, 170, 20], [470, 0, 490, 20])
    assert (both_heads.head_only, both_heads.tile_width < 130) == (True, True)
    assert not plan([150, 0, 170, 20], [205, 0, 235, 20]).head_only


def test_track_bed_is_seldom_taken_for_a_rail(real_data):
    paths = list((real_data / "rail400/images/train").iterdir())  # a few keep a switch's rail
    beds = [np.delete(ImageReader(path).grey(4), np.s_[150:370], 1) for path in paths]
    assert np.mean([bool(rails_in(bed)) for bed in beds]) < 0.03


def test_the_rail_is_found_on_ballast_and_slab(real_data):
    for path in (real_data / "track-frames").glob("*.[jp][pn]g"):
        grey = ImageReader(path).grey()
        [rail], profile = rails_in(grey), np.median(grey, axis=0)
        assert 0.02 < rail.width < 0.2, path
        assert profile[int(rail.centre * len(profile))] > 0.8 * profile.max(), path


def test_each_photo_of_sound_rail_shows_a_head(real_data):
    for path in (real_data / "sound-rail").iterdir():
        assert [0.08 < rail.width < 0.24 for rail in rails_in(ImageReader(path).grey())] == [True]


def test_the_side_of_a_wagon_is_no_rail(real_data):
    paths = list((real_data / "india-wagons").rglob("*.jpg"))
    assert len(paths) == 132
    assert [path.name for path in paths if rails_in(ImageReader(path).grey())] == []


def test_a_third_head_is_not_dropped():
    rails = [Rail(start, start + 0.08) for start in (0.12, 0.46, 0.8)]
    found = [rail.centre for rail in rails_in(track(*rails))]
    assert found == pytest.approx([rail.centre for rail in rails], abs=0.02)


def test_a_sideways_head_may_fill_half_of_the_picture():
    pixels = np.full((640, 2000), 4, np.uint8)
    pixels[150:490] = np.random.default_rng(0).normal(90, 6, (340, 2000))
    [rail] = rails_in(pixels)
    assert (rail.sideways, rail.centre) == (True, pytest.approx(0.5, abs=0.02))
