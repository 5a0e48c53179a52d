import numpy as np
import pytest

from railzoo.core.detections import Detections
from railzoo.core.errors import InputError
from railzoo.core.masks import window_of
from railzoo.data.cameras import OtherCameras

CLEAN = np.full((192, 128), 90, np.uint8)


def test_every_drawn_box_holds_a_mark_that_is_darker_than_its_rail():
    cameras, sizes = OtherCameras(["gap", "defect"], 84), []
    for seed in range(150):
        pixels, target = cameras(CLEAN, Detections.of(), np.random.default_rng(seed))
        assert (pixels.shape, pixels.dtype) == (CLEAN.shape, np.uint8)
        assert set(target.labels) <= {1}
        for box in target.xyxy:
            rows, columns = window_of(box)
            usual = np.percentile(pixels[:, columns], 60, axis=0)
            assert (pixels[rows, columns] < 0.75 * usual).any()
        sizes += target.sizes.max(1).tolist()
    assert min(sizes) < 7
    assert max(sizes) > 50


def test_the_same_seed_draws_the_same_crop():
    cameras = OtherCameras(["defect"], 84)
    crops = [cameras(CLEAN, Detections.of(), np.random.default_rng(3))[0] for _ in range(2)]
    assert np.array_equal(*crops)


def test_classes_without_defect_are_refused():
    with pytest.raises(InputError, match="other_cameras 0"):
        OtherCameras(["squat", "spall"], 84)
