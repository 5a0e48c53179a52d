import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from railzoo.core.detections import Detections
from railzoo.data.augment import RailAugment
from railzoo.data.pasting import lift_marks, paste_mark


def marked_strip():
    strip = np.full((400, 120), 100, np.uint8)
    strip[190:210, 40:56] = 220
    return strip, Detections.of([40, 190, 56, 210], [1])


def bright_box(pixels):
    rows, columns = np.nonzero(pixels > 160)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


@given(st.integers(0, 9999))
def test_a_box_moves_with_its_mark(seed):
    pixels, boxes = RailAugment().crop(*marked_strip(), (96, 160), 200, np.random.default_rng(seed))
    np.testing.assert_allclose(boxes.xyxy, [bright_box(pixels)], atol=1.3)


@given(st.integers(0, 9999))
def test_a_pasted_mark_gets_its_box_and_label(seed):
    (mark,) = lift_marks(*marked_strip())
    clean = np.full((160, 96), 100, np.uint8)
    pixels, boxes = paste_mark(clean, Detections.of(), mark, np.random.default_rng(seed))
    np.testing.assert_allclose(boxes.xyxy, [bright_box(pixels)], atol=1.5)
    assert boxes.labels.tolist() == [1]
