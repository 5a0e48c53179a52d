import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from railzoo.annotations.layouts import read_labelled, with_classes
from railzoo.annotations.yolo import write_yolo_labels, write_yolo_names
from railzoo.core.detections import Detections
from railzoo.core.errors import InputError

SIZE = (200, 100)
CLASSES = ["crack", "Ölfleck 2"]


def image(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", SIZE).save(path)


def write_yolo(root, boxes):
    write_yolo_labels(
        root / "a.txt", Detections.of([b[:4] for b in boxes], [b[4] for b in boxes]), SIZE
    )
    write_yolo_names(root, CLASSES)


def write_voc(root, boxes, size=SIZE):
    items = "".join(
        f"<object><name>{CLASSES[label]}</name><difficult>0</difficult><bndbox><xmin>{x0}</xmin>"
        f"<ymin>{y0}</ymin><xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox></object>"
        for x0, y0, x1, y1, label in boxes
    )
    (root / "a.xml").write_text(
        f"<annotation><filename>stale.jpg</filename><size><width>{size[0]}</width>"
        f"<height>{size[1]}</height></size>{items}</annotation>",
        encoding="utf-8",
    )


def write_coco(root, boxes, crowd=0):
    document = {
        "images": [{"id": 7, "file_name": "C:\\old\\a.png", "width": 200, "height": 100}],
        "categories": [{"id": 0, "name": "marks"}]
        + [
            {"id": 5 + 4 * n, "name": name, "supercategory": "marks"}
            for n, name in enumerate(CLASSES)
        ],
        "annotations": [
            {
                "image_id": 7,
                "category_id": 5 + 4 * label,
                "bbox": [x0, y0, x1 - x0, y1 - y0],
                "iscrowd": crowd,
            }
            for x0, y0, x1, y1, label in boxes
        ],
    }
    (root / "a.json").write_text(json.dumps(document))


@pytest.fixture
def root(tmp_path):
    image(tmp_path / "a.png")
    return tmp_path


boxes = st.lists(
    st.tuples(
        st.floats(0, 99),
        st.floats(0, 49),
        st.floats(100, 200),
        st.floats(50, 100),
        st.integers(0, 1),
    ),
    min_size=1,
    max_size=4,
)


@pytest.mark.parametrize("write", [write_yolo, write_voc, write_coco])
@given(boxes=boxes, windows=st.booleans())
def test_each_layout_gives_back_the_boxes(write, boxes, windows):
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), boxes)
        for file in Path(folder).iterdir() if windows else ():
            file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
        image(Path(folder, "a.png"))
        labelled = read_labelled(folder)
    (sample,) = labelled.samples
    np.testing.assert_allclose(sample.target.xyxy, [box[:4] for box in boxes], atol=1e-3)
    assert [labelled.classes[n] for n in sample.target.labels] == [CLASSES[box[4]] for box in boxes]
    assert "marks" not in labelled.classes


def test_corners_are_sorted_clipped_and_counted_and_thin_boxes_kept(root):
    write_voc(root, [(50, 40, 10, 5, 0), (-3, 90, 20, 104, 0), (30, 10, 30, 60, 0)], size=(0, 0))
    labelled = read_labelled(root)
    assert labelled.samples[0].target.xyxy.tolist() == [
        [10, 5, 50, 40],
        [0, 90, 20, 100],
        [30, 10, 31, 60],
    ]
    assert list(labelled.notes) == ["label files with boxes clipped to the picture"]


def test_labels_of_a_picture_of_another_size_are_refused(root):
    write_voc(root, [(1, 1, 9, 9, 0)], size=(100, 200))
    with pytest.raises(InputError, match="labels a picture of 100×200"):
        read_labelled(root)


def test_xml_entities_are_refused(root):
    (root / "a.xml").write_text('<!DOCTYPE a [<!ENTITY b "c">]><annotation>&b;</annotation>')
    with pytest.raises(InputError, match="not plain, valid XML"):
        read_labelled(root)


def test_a_crowd_is_no_true_box(root):
    write_coco(root, [(1, 1, 9, 9, 0)], crowd=1)
    (sample,) = read_labelled(root).samples
    assert (len(sample.target), len(sample.crowds)) == (0, 1)


def test_roboflow_paths_and_polygon_rows(tmp_path):
    for split in ("train", "valid"):
        image(tmp_path / split / "images/a.png")
        (tmp_path / split / "labels").mkdir()
    (tmp_path / "train/labels/a.txt").write_text("0 0.1 0.2 0.5 0.1 0.3 0.9")
    (tmp_path / "valid/labels/a.txt").touch()
    (tmp_path / "data.yaml").write_text("train: ../train/images\nval: ../valid/images\nnames: [no]")
    labelled = read_labelled(tmp_path)
    assert labelled.classes == ["no"]
    assert labelled.split("train")[0].target.xyxy.tolist() == [[20, 10, 100, 90]]
    assert len(labelled.split("val")[0].target) == 0


def test_unpaired_pictures_and_labels_are_named(root):
    write_yolo(root, [(1, 1, 9, 9, 0)])
    image(root / "b.png")
    (root / "c.txt").touch()
    assert sorted(file.name for files in read_labelled(root).notes.values() for file in files) == [
        "b.png",
        "c.txt",
    ]
    (root / "a.txt").unlink()
    with pytest.raises(InputError, match="none of its 2 pictures has labels"):
        read_labelled(root)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2 .5 .5 .1 .1", "class 2, but"),
        ("0 50 50 10 10", "looks like pixels"),
        ("0 0,5 0,5 0,1 0,1", "decimal points"),
        ("0 .5 .5", "expected"),
    ],
)
def test_a_bad_row_is_named(root, row, cause):
    write_yolo_names(root, CLASSES)
    (root / "a.txt").write_text(f"\n{row}")
    with pytest.raises(InputError, match=f"a.txt, line 2: .*{cause}"):
        read_labelled(root)


def test_classes_are_matched_by_name(root):
    write_yolo(root, [(1, 1, 9, 9, 0)])
    assert with_classes(read_labelled(root), ["x", "crack"]).samples[0].target.labels.tolist() == [
        1
    ]
    with pytest.raises(InputError, match="labelled 'crack', but the model knows only"):
        with_classes(read_labelled(root), ["x"])


def test_rail400_reads_the_same_as_yolo_and_as_coco(real_data):
    yolo, coco = read_labelled(real_data / "rail400"), read_labelled(real_data / "rail400/coco3")
    assert [len(yolo.split(name)) for name in ("train", "val", "test")] == [256, 41, 46]
    by_name = {sample.image.name: sample for sample in coco.samples}
    for sample in yolo.samples:
        other = by_name[sample.image.name]
        assert (other.split, other.target.labels.tolist()) == (
            sample.split,
            sample.target.labels.tolist(),
        )
        np.testing.assert_allclose(other.target.xyxy, sample.target.xyxy, atol=0.1)


@pytest.mark.parametrize("name", ["labelimg-windows", "tfds", "roboflow"])
def test_files_as_labelling_tools_save_them(real_data, name):
    root = real_data / "formats" / name
    objects = sum(file.read_bytes().count(b"<object>") for file in root.rglob("*.xml"))
    rows = sum(len(file.read_text().strip().splitlines()) for file in root.rglob("labels/*.txt"))
    assert (
        sum(len(sample.target) for sample in read_labelled(root).samples) == (objects or rows) > 0
    )


def test_a_listed_picture_that_is_broken_is_named_once(root):
    write_coco(root, [(1, 1, 9, 9, 0)])
    document = json.loads((root / "a.json").read_text())
    document["images"].append({"id": 8, "file_name": "b.png"})
    (root / "a.json").write_text(json.dumps(document))
    (root / "b.png").touch()
    assert read_labelled(root).notes == {"pictures left out, unreadable": [root / "b.png"]}


def test_labels_are_of_the_picture_as_its_exif_turns_it(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", SIZE[::-1]).save(tmp_path / "a.jpg", exif=exif)
    write_voc(tmp_path, [(150, 1, 190, 9, 0)])
    assert read_labelled(tmp_path).samples[0].size == SIZE
    write_voc(tmp_path, [(1, 150, 9, 190, 0)], size=SIZE[::-1])
    with pytest.raises(InputError, match="once its EXIF rotation is applied"):
        read_labelled(tmp_path)


def test_a_class_list_among_the_labels_is_no_label_file(tmp_path):
    image(tmp_path / "images/a.png")
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels/a.txt").write_text("1 .5 .5 .1 .1")
    (tmp_path / "labels/classes.txt").write_text("crack\nsquat\n")
    labelled = read_labelled(tmp_path)
    assert (labelled.classes, labelled.notes) == (["crack", "squat"], {})


@pytest.mark.parametrize("elsewhere", [False, True])
def test_splits_are_found_in_any_letter_case_and_by_path(elsewhere, tmp_path):
    for name in ("Day", "Night"):
        image(tmp_path / f"set/Images/{name}/{name}.png")
        (tmp_path / f"set/Images/{name}/{name}.txt").write_text("0 .5 .5 .1 .1")
    index = tmp_path / ("settings" if elsewhere else "set") / "rail.yaml"
    index.parent.mkdir(exist_ok=True)
    stated = "..\\set" if elsewhere else "D:\\old"
    index.write_text(f"path: {stated}\ntrain: images\\day\nval: IMAGES/NIGHT\nnames: [a]")
    splits = [(sample.image.stem, sample.split) for sample in read_labelled(index).samples]
    assert splits == [("Day", "train"), ("Night", "val")]


def test_namesakes_in_many_runs_keep_their_own_labels(tmp_path):
    write_yolo_names(tmp_path, list("abcdefghijkl"))
    for run in range(12):
        image(tmp_path / f"images/run{run}/1.png")
        (tmp_path / f"labels/run{run}").mkdir(parents=True)
        (tmp_path / f"labels/run{run}/1.txt").write_text(f"{run} .5 .5 .1 .1")
    assert [int(s.target.labels[0]) for s in read_labelled(tmp_path).samples] == list(range(12))
