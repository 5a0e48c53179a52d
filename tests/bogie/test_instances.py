import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from railzoo.bogie.entropy import entropy, extremes
from railzoo.bogie.layouts import Pattern, fit_pattern, learn_layouts
from railzoo.bogie.triplets import triplet
from railzoo.core.boxes import clip
from railzoo.core.card import Layout, Shape
from railzoo.core.detections import Detections
from railzoo.core.instances import link, parts_of

BOXES = [
    (0, 0, 1, 0.1),
    (0.05, 0.05, 0.3, 0.3),
    (0.7, 0.05, 0.95, 0.3),
    (0.4, 0.1, 0.5, 0.2),
    (0.55, 0.1, 0.6, 0.25),
]
BOGIE = Detections.of(BOXES, [0, 1, 1, 2, 3])


def placed(zoom, x, y=40):
    return BOGIE.with_boxes(BOGIE.xyxy * zoom + (x, y, x, y))


def test_a_cut_part_stays_one_and_two_parts_stay_two():
    classes = np.zeros((60, 100), np.uint8)
    classes[10:50, 10:30] = classes[10:50, 34:54] = classes[2:4, 90:92] = 1
    classes[28:32, 10:30] = 0
    parts = parts_of(classes, np.ones(classes.shape), [Shape(40, 800, (22, 44))])
    assert sorted(parts.boxes.xyxy.tolist()) == [[10, 10, 30, 50], [34, 10, 54, 50]]
    assert sorted(parts.areas) == [720, 800]


@given(st.floats(100, 400), st.floats(-150, 150))
def test_parts_are_linked_across_a_shift(zoom, shift):
    assert link(placed(zoom, 200), placed(zoom, 200 + shift)[::-1]).tolist() == [4, 3, 2, 1, 0]


@given(st.floats(150, 500), st.floats(-0.25, 0.3))
def test_a_pattern_is_found_at_any_scale_and_partly_out_of_view(zoom, left):
    pattern = next(Pattern.both_ways([Layout("a", BOGIE.labels.tolist(), BOXES, [False] * 5)]))
    target = placed(zoom, left * zoom)
    fit = fit_pattern(
        pattern, target.with_boxes(clip(target.xyxy, (768, 432)))[[0, 1, 2, 4]], (768, 432)
    )
    assert fit.members.tolist() == [0, 1, 2, -1, 3]
    np.testing.assert_allclose(fit.slots.xyxy, target.xyxy, atol=1.5)


def test_layouts_are_learnt_from_bogies_facing_either_way():
    turned = BOGIE.with_boxes(
        (1 - BOGIE.xyxy[:, [2, 1, 0, 3]]) * (300, -300, 300, -300) + (50, 340, 50, 340)
    )
    (layout,) = learn_layouts(
        [placed(200, 9), turned, placed(250, 99)[:4], placed(300, -20)], 768, "abcd"
    )
    np.testing.assert_allclose(layout.boxes, BOXES, atol=1e-3)
    assert layout.optional == [False, False, False, False, True]


def test_a_triplet_lines_its_masks_up_with_the_picture():
    image, mask = np.zeros((80, 80, 3), np.uint8), np.tri(30, 20, dtype=np.uint8)
    image[25:55, 11:31][mask > 0] = 255
    crop = triplet(image, np.array([11.0, 25, 31, 55]), mask, [mask, 0 * mask]).astype(int)
    assert np.abs(crop[0] - crop[4]).max() <= 2
    assert (crop[3] == crop[4]).all()
    assert not crop[5].any()


def test_key_frames_are_the_extremes_of_entropy():
    assert entropy(np.array([0, 0, 5, 9], np.uint8)) == pytest.approx(1.5)
    assert list(extremes(enumerate([1, 2, 5, 4, 3, 0, 0, 1, 2]), 2)) == [2, 5]
    assert not list(extremes(enumerate([1] * 9), 2))
