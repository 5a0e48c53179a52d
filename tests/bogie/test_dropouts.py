"""Footage that stops showing the train. No network runs here: only motion is followed."""

import cv2
import numpy as np
import pytest

from railzoo.bogie.inspection.coverage import _hides_two
from railzoo.bogie.inspection.views import KeyframeSelector
from railzoo.bogie.live.cutting import Passage
from tests.bogie.scenes import FPS, WIDTH, as_frames, noisy, passing, scene


def follow(images, seconds=None):
    list(selector := KeyframeSelector(Passage("", as_frames(images, seconds))))
    return selector


def with_clock(image, n):
    return cv2.putText(image.copy(), str(n // FPS), (4, 12), 0, 0.3, 255)


DROPOUTS = {
    "black": ("blind", lambda held, n: noisy(0, 0)),
    "white": ("blind", lambda held, n: noisy(235, 0)),
    "a lamp out": ("blind", lambda held, n: noisy(14, 4)),
    "grey with a clock": ("blind", lambda held, n: with_clock(noisy(128, 0), n)),
    "frozen": ("frozen", lambda held, n: held),
    "frozen with a clock": ("frozen", lambda held, n: with_clock(held, n)),
    "snow": ("blind", lambda held, n: noisy(128, 60)),
}


@pytest.mark.parametrize("kind", DROPOUTS)
def test_a_dropout_is_listed_with_its_time(kind):
    (cause, spoil), images = DROPOUTS[kind], passing()
    images[75:120] = [spoil(images[74], n) for n in range(75, 120)]
    selector = follow(images)
    assert [problem.cause for problem in selector.dropouts.problems] == [cause]
    assert selector.dropouts.problems[0].seconds == pytest.approx((2.5, 4), abs=0.4)
    if kind != "snow":
        assert selector.motion.travel == pytest.approx(follow(passing()).motion.travel, abs=0.2)


@pytest.mark.parametrize("kind", ["black", "frozen"])
@pytest.mark.parametrize("lost", [slice(5, 70), slice(150, None)], ids=["front", "rear"])
def test_a_dropout_over_an_end_of_the_train_is_listed(kind, lost):
    (cause, spoil), images = DROPOUTS[kind], passing()
    images[lost] = [spoil(images[lost.start], 0)] * len(images[lost])
    assert [problem.cause for problem in follow(images).dropouts.problems] == [cause]


def test_a_slow_train_that_freezes_is_not_taken_to_have_stopped():
    images = [scene(front) for front in np.arange(300, 900, 1.5)]
    images[100:300] = [images[99]] * 200
    assert [problem.cause for problem in follow(images).dropouts.problems] == ["frozen"]


def test_frames_that_are_missing_for_less_than_a_second_are_listed():
    images = passing()
    kept = [*range(75), *range(99, len(images))]
    selector = follow([images[n] for n in kept], [n / FPS for n in kept])
    assert [problem.cause for problem in selector.dropouts.problems] == ["unreadable"]


@pytest.mark.parametrize("repeats", [2, 3])
def test_doubled_frames_give_the_same_speed(repeats):
    selector = follow([image for image in passing(12 * repeats) for _ in range(repeats)])
    assert selector.motion.typical_speed == pytest.approx(12 * FPS / WIDTH, rel=0.02)
    assert not selector.dropouts.problems


def test_an_empty_scene_a_plain_backdrop_and_a_stop_are_no_dropouts():
    pace = np.r_[[12] * 90, np.linspace(12, 0, 60), [0] * 60, np.linspace(0, 12, 60), [12] * 90]
    stopping = [scene(front) for front in np.cumsum(pace) - 240]
    for images in passing(), passing(backdrop=noisy(5, 0)), passing() * 2, stopping:
        dropouts = follow(images).dropouts
        assert (dropouts.problems, dropouts.is_standing, dropouts.starts_in_view) == (
            [],
            False,
            False,
        )
    assert follow(stopping[:200]).dropouts.is_standing
    assert follow(stopping[160:]).dropouts.starts_in_view


def test_a_gap_with_room_for_a_wagon_like_its_neighbours_is_doubted():
    lost_wagon = [6.5, 4.2, 6.5, 14.9, 6.5]
    coaches_behind = [6.5, 4.2, 6.5, 5.9, 14.8, 7.5, 14.8]
    assert [n for n in range(5) if _hides_two(lost_wagon, n)] == [3]
    assert not any(_hides_two(coaches_behind, n) for n in range(7))
