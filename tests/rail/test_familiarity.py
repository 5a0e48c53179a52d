import cv2
import numpy as np
import pytest
from msgspec import structs

import railzoo
from railzoo.io.images import ImageReader, write_image
from railzoo.rail.familiarity import CameraJudge, fit_camera, is_familiar
from railzoo.rail.findings import RailRecord
from railzoo.rail.predictor import RailDetector
from railzoo.rail.simulate.drawing import Camera
from railzoo.rail.simulate.track import Mark
from railzoo.rail.strips import cut_strip

HEAD = slice(854, 1194)
OTHER_CAMERAS = {
    "head only": lambda frame: frame[:, HEAD].copy(),
    "coarser": lambda frame: cv2.resize(frame, None, fx=0.4, fy=0.4, interpolation=cv2.INTER_AREA),
    "brighter": lambda frame: cv2.convertScaleAbs(frame, alpha=2.3),
    "bright bed": lambda frame: np.maximum(frame, 45),
}


def drawn(seed, marks=()):
    return Camera(np.random.default_rng(seed)).frame(marks, 0)[0]


@pytest.fixture(scope="module")
def card(shipped):
    strips = [cut_strip(ImageReader(drawn(seed)), shipped.card.plan) for seed in range(4)]
    return structs.replace(shipped.card, camera=fit_camera(strips), threshold=0.5)


@pytest.fixture(scope="module")
def blotted():
    return drawn(9, [Mark("dirt", 200, 0, 60, 22, 1)])


def test_only_the_training_camera_is_familiar(card, blotted):
    def familiar(frame):
        return is_familiar(cut_strip(ImageReader(frame), card.plan), card)

    assert familiar(blotted)
    assert familiar(np.ascontiguousarray(blotted[:900, 500:1500].T))
    assert [name for name, other in OTHER_CAMERAS.items() if familiar(other(blotted))] == []


def test_a_mark_that_is_half_dirt_and_half_defect_is_reported_elsewhere(card, blotted):
    def engine(tiles):
        return [(np.array([[50.0, 40, 78, 85]]), np.array([[0.42, 0.42, 0]])) for _ in tiles]

    detector = RailDetector(card, engine, "fixed", b"")
    at_home, elsewhere = detector.predict(blotted), detector.predict(blotted[:, HEAD].copy())
    assert (at_home.familiar, at_home.names) == (True, [])
    assert (elsewhere.familiar, elsewhere.names) == (False, ["defect"])


def test_dirt_is_not_trusted_on_a_run_of_mostly_unfamiliar_frames(card):
    def distrusted(flags):
        judge = CameraJudge(card)
        return [judge.add(RailRecord(frame="", unfamiliar=bool(f)))[0].distrusted for f in flags]

    assert distrusted([0, 0, 0, 1, 0]) == [[], [], [], ["dirt"], []]
    assert distrusted([1, 1, 0]) == [["dirt"]] * 3


@pytest.mark.parametrize("camera", [None, "head only"])
def test_the_shipped_model_dismisses_dirt_only_on_a_camera_like_its_own(blotted, camera, tmp_path):
    write_image(tmp_path / "1.png", OTHER_CAMERAS[camera](blotted) if camera else blotted)
    run = railzoo.inspect_rail(tmp_path)
    assert [finding.defect for finding in run.findings] == [bool(camera)]
    assert run.unfamiliar_camera == bool(camera)
    assert any("Unfamiliar camera" in warning for warning in run.warnings) == bool(camera)


def test_a_trained_model_takes_its_training_camera_as_its_own(tiny_run, tiny_set, blotted):
    detector = railzoo.load(tiny_run)
    assert detector.card.camera
    assert detector.predict(tiny_set / "images/test/test0.png").familiar
    assert not detector.predict(blotted).familiar
