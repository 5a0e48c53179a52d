import json

import numpy as np
import pytest

import railzoo
from railzoo.annotations.layouts import read_labelled
from railzoo.cli.main import main
from railzoo.core.boxes import iou
from railzoo.io.files import find_files
from railzoo.io.images import ImageReader, write_image
from railzoo.io.video import write_video
from railzoo.rail.findings import FrameRecord, RailRecord
from railzoo.rail.labelling import choose_spread, frame_worth


def worth(*scores):
    rail = RailRecord(frame="", boxes=[("defect", score, (0, 0, 9, 9)) for score in scores])
    return frame_worth(FrameRecord(name="", rails=[rail]), threshold=0.5)


def test_a_doubtful_mark_is_worth_more_than_a_sure_one_and_that_more_than_none():
    assert worth(0.5) > worth(0.98) > worth(0.21) > worth() > 0


def test_of_neighbouring_frames_one_is_chosen():
    worths = np.full(40, 0.02)
    worths[[10, 11, 12, 30]] = 1.0, 1.1, 1.0, 0.6
    assert choose_spread(worths, 2) == [11, 30]
    assert choose_spread(worths[:3], 10) == [0, 1, 2]


def test_the_chosen_frames_hold_marks_and_read_back_as_labels(track, tmp_path):
    out = tmp_path / "labels"
    assert main(["label", "rail", str(track), "--out", str(out), "--count", "4"]) == 0
    drawn = {sample.image.stem: sample.target for sample in read_labelled(track).samples}
    samples = read_labelled(out).samples
    assert len(samples) == 4
    for sample in samples:
        [target] = [drawn[stem] for stem in drawn if sample.image.stem.endswith(stem)]
        assert iou(sample.target.xyxy, target.xyxy).max() > 0.5
    with pytest.raises(railzoo.InputError, match="not an empty folder"):
        railzoo.label_rail(track, out)


def test_frames_of_a_video_are_written_as_images(track, tmp_path):
    frames = [ImageReader(path).rgb()[:512] for path in find_files(track, {".jpg"})[:3]]
    write_video(tmp_path / "run.mp4", frames, 25, 0.5)
    [path] = railzoo.label_rail(tmp_path / "run.mp4", tmp_path / "labels", count=1)
    document = json.loads(path.with_suffix(".json").read_text())
    assert ImageReader(path.with_name(document["imagePath"])).size == (2048, 512)


def test_frames_without_a_rail_are_refused_by_name(tmp_path):
    write_image(tmp_path / "black.png", np.zeros((600, 600), np.uint8))
    with pytest.raises(railzoo.InputError, match=r"black\.png"):
        railzoo.label_rail(tmp_path, tmp_path / "labels")
    assert not (tmp_path / "labels").exists()
