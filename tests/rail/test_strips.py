import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from railzoo.annotations.layouts import read_labelled
from railzoo.core.card import StripPlan
from railzoo.core.detections import Detections
from railzoo.core.errors import NotInspectable
from railzoo.core.samples import Sample
from railzoo.data.rail_frames import load_frames
from railzoo.io.images import ImageReader, write_image
from railzoo.rail.planning import fit_plan
from railzoo.rail.strips import cut_strip
from railzoo.testing.tiny import rail_picture

PLAN = StripPlan(True, 800, 120, 0.5, 96, 320)


@given(st.integers(40, 620), st.booleans(), st.sampled_from([1, 2]))
def test_a_mark_maps_between_frame_and_strip(left, sideways, camera):
    pixels = rail_picture((800, 600), (left, left + 120))
    pixels[200:260, left + 40 : left + 80] = 255
    pixels = pixels.repeat(camera, 0).repeat(camera, 1)
    box = camera * np.array([[left + 40, 200, left + 80, 260]])
    if sideways:
        pixels, box = pixels.T, box[:, [1, 0, 3, 2]]
    strip = cut_strip(ImageReader(pixels), PLAN)
    rows, columns = np.nonzero(strip.pixels > 190)
    seen = np.array([[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]])
    np.testing.assert_allclose(strip.from_frame(box), seen, atol=1)
    np.testing.assert_allclose(strip.to_frame(strip.from_frame(box)), box, atol=1e-6)
    assert abs(strip.from_frame(box)[0, ::2].mean() - 48) < 4


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (np.zeros((600, 800), np.uint8), "too dark"),
        (np.full((600, 800), 255, np.uint8), "glare"),
        (np.full((600, 800), 90, np.uint8), "no rail"),
        (np.random.default_rng(0).integers(0, 255, (600, 800), np.uint8), "no rail"),
    ],
)
def test_a_frame_that_shows_no_rail_is_refused(pixels, cause):
    with pytest.raises(NotInspectable) as refusal:
        cut_strip(ImageReader(pixels), PLAN)
    assert refusal.value.cause == cause


@pytest.mark.parametrize("name", ["rail400", "rsdds-type1"])
def test_the_strip_loses_no_labelled_box(real_data, name):
    labelled = read_labelled(real_data / name)
    plan = fit_plan(labelled.split("train"))
    for frame in load_frames(labelled.split("train") + labelled.split("val"), plan):
        columns = np.concatenate([boxes.xyxy[:, ::2] for _, boxes in frame.labelled_strips()])
        assert len(columns) == len(frame.sample.target)
        assert ((columns >= -1) & (columns <= plan.tile_width + 1)).all()


def test_one_stray_label_does_not_widen_the_strip_but_a_wide_class_does(tmp_path):
    write_image(tmp_path / "a.png", rail_picture((800, 200), (340, 460)))

    def width(*more):
        boxes = [([370, 10, 430, 70], 0)] * 100 + list(more)
        samples = [Sample(tmp_path / "a.png", (800, 200), Detections.of(b, [n])) for b, n in boxes]
        return fit_plan(samples, scale=1).tile_width

    assert width(([0, 10, 60, 70], 0)) == width() < 240
    assert width(([200, 10, 600, 70], 1)) >= 400
