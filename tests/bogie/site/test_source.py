"""Inspection through a viewpoint. The shipped model stands in for a site's own."""

from dataclasses import replace

import cv2
import msgspec
import numpy as np
import pytest

import railzoo
from railzoo.bogie.inspection.ends import with_ends
from railzoo.bogie.inspection.views import KeyframeSelector
from railzoo.bogie.site.perspective import mapped
from railzoo.bogie.site.source import SiteSource
from railzoo.bogie.site.stitching import widened
from railzoo.bogie.site.viewpoint import Viewpoint
from railzoo.io.video import VideoReader, write_video
from tests import toy_site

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


def film_wide(path, starts):
    """Frames that are 1400 columns of a strip, and the source whose views are their middle 768."""
    strip = toy_site.texture((288, 2000), 0)
    write_video(path, (np.ascontiguousarray(strip[:, at : at + 1400]) for at in starts), 13, 1)
    straight = np.array([[1, 0, -0.5], [0, 1, 0], [0, 0, 1]])
    viewpoint = Viewpoint.around(straight, 288 / 1400, 176 / 1400, 96 / 1400)
    return strip, SiteSource(VideoReader(path), viewpoint)


def test_the_first_and_last_frame_are_viewed_out_to_their_edges(tmp_path):
    strip, site = film_wide(tmp_path / "pass.mp4", range(0, 301, 60))
    places = []
    for moment in with_ends(KeyframeSelector(site), site):
        patch = moment.frame.pixels(768, True)[100:140, :200]
        places.append(cv2.matchTemplate(strip[100:140], patch, cv2.TM_SQDIFF).argmin())
        assert places[-1] == pytest.approx(316 - 768 * moment.travel, abs=4)
        assert moment.panned == (abs(places[-1] - 316 - 60 * moment.frame.index) > 2)
    assert places == sorted(places)
    assert (places[0], places[-1] + 768) == pytest.approx((0, 1700), abs=16)


def test_nothing_is_stitched_across_a_jump_of_the_picture(tmp_path):
    _, site = film_wide(tmp_path / "pass.mp4", [0, 50, 100, 150, 480, 530, 580])
    pieces = [band for _, band in site.bands()]
    assert [band.take for band in pieces] == [0, 0, 0, 0, 1, 1, 1]
    narrow = [replace(band, image=band.image[:, :400]) for band in pieces]
    assert widened(narrow[2], narrow)[:, 400:440].all()
    assert not widened(narrow[3], narrow)[:, 400:].any()


def test_another_cameras_frames_are_refused(site_model, toy_video):
    with pytest.raises(railzoo.InputError, match=r"384×256, but the site's camera gives 384×216"):
        railzoo.inspect_bogie(toy_video, model=site_model)
