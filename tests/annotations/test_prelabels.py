import json
import shutil
import zipfile

import numpy as np
import pytest

from railzoo.annotations.layouts import read_labelled
from railzoo.annotations.prelabels import CVAT_ARCHIVE, PreLabel, PreLabelledImage, write_prelabels
from railzoo.io.images import write_image

PIXELS = np.full((60, 80), 90, np.uint8)
CLASSES = ["spring", "wheel"]


@pytest.fixture
def mask():
    two_pieces = np.zeros_like(PIXELS)
    two_pieces[10:50, 5:30] = two_pieces[10:50, 40:70] = 1
    return two_pieces


@pytest.fixture
def folder(tmp_path, mask):
    write_image(tmp_path / "a.jpg", PIXELS)
    write_image(tmp_path / "a.bmp", PIXELS)
    images = [
        PreLabelledImage("day/a.jpg", tmp_path / "a.jpg", [PreLabel("wheel", (4, 6, 20, 30))]),
        PreLabelledImage("day/a.bmp", tmp_path / "a.bmp", []),
        PreLabelledImage("pass.mp4#7", PIXELS, [PreLabel.from_mask("spring", mask)]),
    ]
    write_prelabels(tmp_path / "out", images, CLASSES)
    return tmp_path / "out"


def as_exported_by_cvat(folder):
    copy = shutil.copytree(
        folder, folder.with_name("cvat"), ignore=shutil.ignore_patterns("*.json")
    )
    zipfile.ZipFile(folder / CVAT_ARCHIVE).extractall(copy)
    return copy


@pytest.mark.parametrize("layout", ["LabelMe", "COCO"])
def test_both_tools_files_hold_the_same_labels(folder, mask, layout):
    labelled = read_labelled(folder if layout == "LabelMe" else as_exported_by_cvat(folder))
    by_name = {sample.image.name: sample for sample in labelled.samples}
    boxed, outlined = by_name["day_a.jpg"], by_name["pass_mp4_7.png"]
    assert labelled.layout == layout
    assert not len(by_name["day_a_.png"].target)
    assert boxed.target.xyxy.tolist() == [[4, 6, 20, 30]]
    assert labelled.classes[boxed.target.labels[0]] == "wheel"
    [region] = outlined.outlines.target
    assert (region() & mask).sum() / (region() | mask).sum() > 0.9


def test_a_correction_in_labelme_is_what_training_reads(folder):
    document = json.loads((folder / "day_a.json").read_text())
    document["shapes"][0]["label"] = "axle"
    (folder / "day_a.json").write_text(json.dumps(document))
    assert sorted(read_labelled(folder).classes) == ["axle", "spring"]
