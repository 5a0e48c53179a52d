"""Labels as particular tools write them."""

import json
from pathlib import PurePath

import numpy as np
import pytest
from PIL import Image
from roifile import ROI_TYPE, ImagejRoi

from railzoo.annotations.imagej import roi_mask
from railzoo.annotations.layouts import read_labelled
from railzoo.annotations.pairing import NOT_SCORED, split_in
from railzoo.annotations.splits import complete_splits
from railzoo.core.errors import InputError


def put(root, name, label="0 .5 .5 .2 .2", suffix=".txt"):
    """An image that is like no other, and its label file."""
    path = root / name
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(
        np.random.default_rng(list(name.encode())).integers(0, 9, (100, 200), "u1")
    ).save(path)
    path.with_suffix(suffix).write_text(label)


@pytest.mark.parametrize(
    ("path", "split"),
    [
        ("test/train03", "test"),
        ("val/freight_train/images", "val"),
        ("test/train", "test"),
        ("training/test", "test"),
        ("obj_Test_data", "test"),
        ("obj_Validation_data", "val"),
        ("obj_Train_data", "train"),
        ("Test images", "test"),
        ("testset", "test"),
        ("test-dev", "test"),
        ("holdout", "test"),
        ("eval", "val"),
        ("images/train2017", "train"),
        ("annotations/instances_train2017.json", "train"),
        ("train/test_track", "train"),
        ("train03", None),
        ("coal train", None),
        ("latest", None),
    ],
)
def test_the_split_that_a_path_names(path, split):
    assert split_in(PurePath(path)) == split


def test_trains_in_folders_are_split_whole_into_all_three(tmp_path):
    (tmp_path / "classes.txt").write_text("crack")
    for train, frame in np.ndindex(8, 2):
        put(tmp_path, f"train{train:02}/{frame}.png")
    pairs = {(s.image.parent, s.split) for s in complete_splits(read_labelled(tmp_path)).samples}
    assert (len(pairs), {split for _, split in pairs}) == (8, {"train", "val", "test"})


@pytest.mark.parametrize("held_out", [[], [3]])
def test_no_source_of_roboflow_copies_is_in_two_splits(tmp_path, held_out):
    (tmp_path / "classes.txt").write_text("crack")
    for source, copy in np.ndindex(25, 3):
        folder = "valid" if source in held_out and not copy else "train"
        put(tmp_path, f"{folder}/f{source}_jpg.rf.{copy:032x}.png")
    samples = complete_splits(read_labelled(tmp_path)).samples
    pairs = {(sample.image.name.partition("_")[0], sample.split) for sample in samples}
    assert (len(pairs), {split for _, split in pairs}) == (25, {"train", "val"})


def coco(root, *annotations, name="labels.json", folder=""):
    put(root, f"{folder}a.png", "", ".ignored")
    items = [{"image_id": 1, "category_id": 1, "bbox": [80, 40, 40, 10]} | a for a in annotations]
    images, classes = [{"id": 1, "file_name": "a.png"}], [{"id": 1, "name": "crack"}]
    document = {"images": images, "categories": classes, "annotations": items}
    (root / name).write_text(json.dumps(document))
    return read_labelled(root)


BRUSH = {"iscrowd": 1, "segmentation": {"size": [100, 200], "counts": [8040, 10, 11950]}}


def test_one_coco_file_takes_its_splits_from_the_folders(tmp_path):
    assert coco(tmp_path, {}, folder="test/").samples[0].split == "test"


def test_a_turned_cvat_box(tmp_path):
    target = coco(tmp_path, {"attributes": {"rotation": 90.0}}).samples[0].target
    np.testing.assert_allclose(target.xyxy, [[95, 25, 105, 65]], atol=1e-4)


@pytest.mark.parametrize(
    ("annotations", "name", "crowds"),
    [
        ([{}, BRUSH | {"attributes": {"occluded": False}}], "instances_Train.json", 0),
        ([{}, BRUSH], "instances_default.json", 0),
        ([BRUSH, BRUSH], "labels.json", 0),
        ([{}, BRUSH], "instances_train2017.json", 1),
    ],
)
def test_brush_masks_are_labels_and_crowds_are_named(tmp_path, annotations, name, crowds):
    labelled = coco(tmp_path, *annotations, name=name)
    assert (len(labelled.samples[0].target), len(labelled.samples[0].crowds)) == (
        2 - crowds,
        crowds,
    )
    assert (NOT_SCORED in labelled.notes) == bool(crowds)


@pytest.mark.parametrize(
    ("points", "settings"),
    [(".5 .5 2 .45 .5 0", ""), (".5 .5 1", ""), (".5 .5 .45 .5", "kpt_shape: [2, 2]")],
)
def test_a_pose_row_is_its_box(tmp_path, points, settings):
    put(tmp_path, "a.png", f"0 .5 .5 .2 .2 {points}")
    (tmp_path / "data.yaml").write_text(f"names: [crack]\n{settings}")
    np.testing.assert_allclose(read_labelled(tmp_path).samples[0].target.xyxy, [[80, 40, 120, 60]])


def voc(root, corners, more=""):
    keys = ("xmin", "ymin", "xmax", "ymax")
    box = "".join(f"<{key}>{value}</{key}>" for key, value in zip(keys, corners, strict=True))
    item = f"<object><name>crack</name>{more}<bndbox>{box}</bndbox></object>"
    put(root, "a.png", f"<annotation>{item}</annotation>", ".xml")
    return read_labelled(root)


TURNED = "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>"


@pytest.mark.parametrize(
    ("corners", "more", "expected"),
    [
        ((1, 1, 200, 100), "", [0, 0, 200, 100]),
        ((11, 21, 11, 30), "", [10, 20, 11, 30]),
        ((0, 20, 10, 30), "", [0, 20, 10, 30]),
        ((80.5, 40, 120.5, 50), TURNED, [95.5, 25, 105.5, 65]),
    ],
)
def test_voc_corners(tmp_path, corners, more, expected):
    np.testing.assert_allclose(voc(tmp_path, corners, more).samples[0].target.xyxy, [expected])


def test_a_difficult_object_is_not_scored_and_is_named(tmp_path):
    labelled = voc(tmp_path, (1, 1, 9, 9), "<difficult>1</difficult>")
    assert (len(labelled.samples[0].target), len(labelled.samples[0].crowds)) == (0, 1)
    assert labelled.notes == {NOT_SCORED: [tmp_path / "a.xml"]}


@pytest.mark.parametrize(
    ("curve", "area"),
    [([2, 50, 100, 100, 0], 2 / 3 * 100 * 50), ([3, 0, 100, 100, 100, 100, 0], 0.6 * 100 * 100)],
)
def test_a_curved_roi_has_its_area(curve, area):
    roi = ImagejRoi(roitype=ROI_TYPE.RECT, multi_coordinates=np.array([0, 0, 0, *curve, 4], "f4"))
    assert roi_mask(roi, (200, 100), "a.roi").sum() == pytest.approx(area, rel=0.01)
    roi.multi_coordinates = roi.multi_coordinates[:-2]
    with pytest.raises(InputError, match=r"a\.roi: its outline is damaged"):
        roi_mask(roi, (200, 100), "a.roi")


@pytest.mark.parametrize(
    ("row", "box"),
    [
        ("0 .5 .5 .2 .2 .5 .5 .45 .55", [80, 40, 120, 60]),
        ("0 .5 .5 .2 .2 .5 .5 .98 .45 .55 .77", [80, 40, 120, 60]),
        ("0 .4 .4 .6 .42 .6 .5 .4 .48", [80, 40, 120, 50]),
    ],
    ids=["bare key points", "scored key points", "a turned box"],
)
def test_key_points_are_told_from_a_polygon(tmp_path, row, box):
    (tmp_path / "classes.txt").write_text("crack")
    put(tmp_path, "a.png", row)
    assert read_labelled(tmp_path).samples[0].target.xyxy[0] == pytest.approx(box)


def put_coco(root, *annotations):
    items = [{"image_id": 1, "category_id": 1} | item for item in annotations]
    document = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "categories": [{"id": 1, "name": "crack"}],
    }
    put(root, "a.png", json.dumps(document | {"annotations": items}), ".json")


def test_boxes_given_as_shares_are_not_taken_for_pixels(tmp_path):
    put_coco(tmp_path, {"bbox": [0.3, 0.2, 0.2, 0.1]})
    with pytest.raises(InputError, match="Give them in pixels"):
        read_labelled(tmp_path)


def test_a_coco_object_marked_ignore_is_not_learnt(tmp_path):
    put_coco(tmp_path, {"bbox": [10, 10, 20, 20]}, {"bbox": [50, 50, 20, 20], "ignore": 1})
    assert read_labelled(tmp_path).samples[0].target.xyxy.tolist() == [[10, 10, 30, 30]]
