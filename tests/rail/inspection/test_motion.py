import shutil

import cv2
import numpy as np
import pytest

import railzoo
from railzoo.io.images import ImageReader
from railzoo.io.video import write_video
from railzoo.rail.inspection.frames import FrameJob
from railzoo.rail.inspection.grain import Grain
from railzoo.rail.inspection.motion import Matcher
from tests.tiny import frame

LINES = np.arange(6000)[:, None]


def grainy(seed, shape=(6000, 400)):
    return cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 20, shape), (0, 0), 2)


def shifts(rail, tops, fixed=0, view=lambda pixels: pixels):
    """As measured between noisy frames of 1000 lines, whose head spans the middle 200 columns."""
    matcher, measured = Matcher(), []
    for n, top in enumerate(tops):
        noise = np.random.default_rng(n).normal(0, 3, (1000, 400))
        record = frame(f"f{n}.png")
        pixels = (120 + view(rail[top : top + 1000]) + fixed + noise).clip(0, 255).astype(np.uint8)
        record.grains = [Grain(pixels, 200 + 7 * (n % 3), 1.0)]
        measured.append(matcher.add(record).match.shift_px)
    return measured[1:]


def test_the_advance_is_measured_to_a_line_past_a_lamp_and_a_dirty_lens():
    fixed = 40 * np.sin(LINES[:1000] / 300) + 0.5 * grainy(9, (1000, 400))
    tops = np.cumsum([0, 803, 497, 101, 9, 0, 0, -150, -700])
    assert shifts(grainy(0), tops, fixed) == pytest.approx(np.diff(tops), abs=1)


def test_a_tilted_camera_is_followed_in_lines_of_rail():
    square = np.float32([[0, 0], [400, 0], [400, 1000], [0, 1000]])
    tilt = cv2.getPerspectiveTransform(square, np.float32([[60, 0], [340, 0], *square[2:]]))
    tops = np.cumsum([0, 600, 300, 700, 150])
    measured = shifts(grainy(0), tops, view=lambda p: cv2.warpPerspective(p, tilt, (400, 1000)))
    assert measured == pytest.approx(np.diff(tops), rel=0.01)


def test_a_long_line_scan_run_still_shows_a_repeat_and_a_change_to_overlap():
    tops = np.cumsum([0, *[1000] * 10, 0, *[1000] * 9, *[300] * 10])
    measured = shifts(grainy(0, (24_000, 400)), tops)
    assert measured[:20] == [None] * 10 + [pytest.approx(0, abs=1)] + [None] * 9
    assert measured[-3:] == pytest.approx([300] * 3, abs=1)


def test_sleepers_flicker_and_a_sensor_pattern_are_no_overlap():
    rail = grainy(0) + 10 * np.sin(LINES / 4)
    sleepers = np.tile(4 * grainy(1, (375, 100)), (16, 1))
    rail[:, :100], rail[:, 300:] = sleepers, sleepers
    assert shifts(rail, range(0, 6000, 1000), 0.5 * grainy(9, (1000, 400))) == [None] * 5


@pytest.fixture(scope="module")
def video(track, tmp_path_factory):
    """The track's first eight frames at half size, filmed with 60% overlap."""
    paths = sorted((track / "images").iterdir())[:8]
    rail = np.vstack([ImageReader(path).grey(2) for path in paths])
    tops = [*range(0, 4001, 400), 4000, 3600, *range(4000, 7000, 400), 7000]
    frames = (cv2.cvtColor(rail[top : top + 1000], cv2.COLOR_GRAY2RGB) for top in tops)
    path = tmp_path_factory.mktemp("video") / "run.mp4"
    write_video(path, frames, 30, 1.0)
    return path, paths


def test_a_video_gives_the_defects_and_length_of_the_plain_frames(video, shipped, tmp_path):
    plain = railzoo.inspect_rail(video[1], model=shipped, mm_per_px_along=0.8)
    filmed = railzoo.inspect_rail(video[0], tmp_path, shipped, mm_per_px_along=1.6)
    places = [[f.chainage_m for f in run.findings] for run in (plain, filmed)]
    assert places[1] == pytest.approx(places[0], abs=0.05)
    assert places[0]
    assert (filmed.status, filmed.coverage.inspected_m) == ("complete", pytest.approx(12.8, 0.002))
    assert "data:image/jpeg" in (tmp_path / "report.html").read_text()


def test_an_interrupted_video_resumes_with_the_same_result(video, shipped, tmp_path, monkeypatch):
    path = shutil.copy(video[0], tmp_path)
    examine, examined = FrameJob.examine_video_frame, []

    def until_twelve(job, file, video_frame):
        if video_frame.index == 12:
            raise KeyboardInterrupt
        return examine(job, file, video_frame)

    monkeypatch.setattr(FrameJob, "examine_video_frame", until_twelve)
    with pytest.raises(KeyboardInterrupt):
        railzoo.inspect_rail(path, tmp_path / "out", shipped)
    monkeypatch.setattr(
        FrameJob, "examine_video_frame", lambda *args: examined.append(1) or examine(*args)
    )
    resumed = railzoo.inspect_rail(path, tmp_path / "out", shipped, report=False)
    assert len(examined) == resumed.frames - 10
    whole = railzoo.inspect_rail(path, model=shipped)
    assert (resumed.findings, resumed.placed_frames) == (whole.findings, whole.placed_frames)
