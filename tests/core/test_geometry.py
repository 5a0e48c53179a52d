import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision import ops

from railzoo.core.boxes import SAME_THING_IOU, cross_class_soft_nms, from_centres, iou, nms
from railzoo.core.detections import Detections
from railzoo.rail.tiles import join_tiles, tile_starts


def random_boxes(rng, count):
    return from_centres(rng.uniform([20, 20, 5, 5], [80, 80, 40, 40], (count, 4))).astype(
        np.float32
    )


@given(st.integers(0, 999))
def test_overlap_and_suppression_agree_with_torchvision(seed):
    rng = np.random.default_rng(seed)
    boxes, scores = random_boxes(rng, 30), rng.uniform(0.1, 1, (30, 2)).astype(np.float32)
    tensor = torch.tensor(boxes)
    np.testing.assert_allclose(iou(boxes, boxes), ops.box_iou(tensor, tensor), atol=1e-5)
    flat = torch.tensor(scores.T.ravel())
    kept = ops.batched_nms(tensor.repeat(2, 1), flat, torch.arange(60) // 30, SAME_THING_IOU)
    assert nms(boxes, scores).scores.tolist() == flat[kept].tolist()


@given(st.integers(0, 999), st.floats(0.1, 0.9))
def test_a_threshold_removes_boxes_and_moves_none(seed, threshold):
    rng = np.random.default_rng(seed)
    boxes, scores = random_boxes(rng, 60), rng.random((60, 1), np.float32)
    every = nms(boxes, scores)
    np.testing.assert_allclose(
        nms(boxes, scores, threshold).xyxy, every[every.scores >= threshold].xyxy, atol=1e-3
    )


@given(st.integers(1, 100_000), st.integers(64, 640))
def test_tiles_cover_the_strip_and_overlap(length, tile):
    starts = tile_starts(length, tile)
    assert (starts[0], starts[-1]) == (0, max(0, length - tile))
    assert all(np.diff(starts) <= tile * 7 / 8 + 1)


@given(st.integers(257, 1500), st.floats(0, 1), st.integers(4, 600))
def test_a_mark_is_one_box_wherever_the_seams_fall(length, place, size):
    size = min(size, length)
    top = round(place * (length - size))
    seen = []
    for start in tile_starts(length, 256):
        a, b = max(top - start, 0), min(top + size - start, 256)
        seen.append(Detections.of([10, a, 30, b], [0]) if b > a else Detections.of())
    assert join_tiles(seen, length, 256).xyxy.tolist() == [[10, top, 30, top + size]]


def test_of_two_names_for_one_mark_the_weaker_is_demoted():
    found = Detections.of(
        [[0, 0, 10, 10], [0, 1, 10, 10], [0, 6, 10, 16]], [0, 1, 1], [0.5, 0.75, 0.5]
    )
    assert cross_class_soft_nms(found).scores.tolist() == [0.25, 0.75, 0.5]
