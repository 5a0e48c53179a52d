"""Inspection through a viewpoint. The shipped model stands in for a site's own."""

from dataclasses import replace

import cv2
import msgspec
import numpy as np
import pytest

import railzoo
from railzoo.bogie.site.perspective import mapped
from railzoo.bogie.site.viewpoint import Viewpoint
from railzoo.io.video import VideoReader, write_video

# From the wagon's frames to an oblique camera's, in picture widths.
OBLIQUE = cv2.getPerspectiveTransform(
    np.float32([(0, 0), (1, 0), (1, 0.5625), (0, 0.5625)]),
    np.float32([(0, -0.08), (1, 0.1), (1, 0.46), (0, 0.64)]),
)
IN_PIXELS = np.diag([640, 640, 1]) @ OBLIQUE @ np.diag([1 / 640, 1 / 640, 1])


@pytest.fixture(scope="module")
def site_model(bogie_model):
    straight = np.array([[1, 0, -0.5], [0, 1, 0], [0, 0, 1]]) @ np.linalg.inv(OBLIQUE)
    viewpoint = Viewpoint.around(straight, 0.5625, 0.35, 0.135)
    return replace(bogie_model, card=msgspec.structs.replace(bogie_model.card, viewpoint=viewpoint))


@pytest.mark.parametrize("mirrored", [False, True])
def test_findings_are_those_of_a_square_camera_in_the_frames_own_pixels(
    wagon, bogie_model, site_model, tmp_path, mirrored
):
    matrix = np.array([[-1, 0, 640], [0, 1, 0], [0, 0, 1]]) @ IN_PIXELS if mirrored else IN_PIXELS
    images = (frame.pixels(640, True) for frame in VideoReader(wagon[0]))
    frames = (cv2.warpPerspective(image, matrix, (640, 360)) for image in images)
    write_video(tmp_path / "oblique.mp4", frames, 30, 0.5)
    plain = railzoo.inspect_bogie(wagon[0], model=bogie_model)
    railzoo.inspect_bogie(tmp_path / "oblique.mp4", tmp_path / "out", site_model, annotate=mirrored)
    run = railzoo.read_findings(tmp_path / "out")

    assert len(run.bogies) == 2
    assert (run.train.direction != plain.train.direction) == mirrored
    ours, theirs = (
        next(p.box for p in r.bogies[0].parts if p.name == "wheel") for r in (run, plain)
    )
    moved = (ours.frame - theirs.frame) * plain.train.speed_px_per_s / 30
    moved *= 1 if plain.train.direction == "right" else -1
    expected = mapped(np.reshape(theirs.xyxy, (2, 2)).mean(0) + np.array([moved, 0]), matrix)
    assert np.reshape(ours.xyxy, (2, 2)).mean(0) == pytest.approx(expected, abs=15)


def test_another_cameras_frames_are_refused(site_model, toy_video):
    with pytest.raises(railzoo.InputError, match=r"384×256, but the site's camera gives 384×216"):
        railzoo.inspect_bogie(toy_video, model=site_model)
