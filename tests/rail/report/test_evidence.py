import shutil
from base64 import b64decode

import numpy as np
import pytest
import simplejpeg

import railzoo
from railzoo.annotations.layouts import read_labelled
from railzoo.io.documents import write_json
from railzoo.io.video import write_video
from railzoo.rail.inspection.sources import frame_digest
from railzoo.rail.report.evidence import Evidence
from tests.report.pages import small_run, surveyed
from tests.tiny import frame, inspection_of


def test_a_watched_run_cuts_each_picture_once(tmp_path):
    frames = surveyed(tmp_path) / "frames"
    evidence = Evidence(frames, keep=True)
    early = list(evidence.pieces(inspection_of(small_run()[:2])))
    shutil.rmtree(frames)
    assert len(early) == 3
    assert list(evidence.pieces(inspection_of(small_run()[:3]))) == early


@pytest.fixture
def video(tmp_path):
    """Its frame 2 has a bright square, at the place of the inspection's one finding."""
    images = np.full((4, 240, 640, 3), 60, np.uint8)
    images[2, 100:140, 450:490] = 220
    write_video(tmp_path / "run.mp4", images, 30, 1)
    run = inspection_of([frame("f.png", (450, 100, 490, 140))])
    run.findings[0].boxes[0].frame = run.placed_frames[0].name = "run.mp4#2"
    return tmp_path / "run.mp4", run


def test_evidence_comes_from_the_right_frame_of_a_video(video):
    (piece,) = Evidence(video[0]).pieces(video[1])
    pixels = simplejpeg.decode_jpeg(b64decode(piece.href.partition(",")[2]), "GRAY")[..., 0]
    rows, columns = np.nonzero(pixels > 180)
    corners = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
    assert (corners + piece.at[:2] * 2).tolist() == [450, 100, 490, 140]


def test_a_review_of_a_video_gives_its_frames_as_pictures(video, tmp_path):
    digest = frame_digest(video[0], "run.mp4#2")
    boxes = [{"frame": "run.mp4#2", "xyxy": [450, 100, 490, 140], "fingerprint": digest}]
    findings = [{"id": 1, "verdict": "accepted", "label": "defect", "boxes": boxes}]
    write_json(tmp_path / "review.json", {"format": 1, "classes": ["defect"], "findings": findings})
    labels = railzoo.labels_from_review(tmp_path / "review.json", video[0], tmp_path / "set")
    (sample,) = read_labelled(labels).samples
    assert (sample.image.name, sample.size) == ("run.mp4_000002.png", (640, 240))
    assert sample.target.xyxy.round().tolist() == [[450, 100, 490, 140]]
