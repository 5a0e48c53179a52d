import json

import numpy as np
import pytest
from PIL import Image

from railzoo.annotations.layouts import read_labelled
from railzoo.annotations.predictions import read_predictions
from railzoo.annotations.results import ScoredBoxes, read_coco_results, write_coco_results
from railzoo.core.detections import Detections
from railzoo.core.errors import InputError

BOX = {"bbox": [10, 20, 20, 40], "score": 0.75}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


@pytest.fixture(params=["YOLO", "COCO"])
def labelled(request, tmp_path):
    """One image in each of two splits. As Roboflow does, both COCO files call theirs 7."""
    root = tmp_path / "data"
    for split, stem in (("val", "0041"), ("test", "0042")):
        (root / split).mkdir(parents=True)
        Image.new("L", (100, 200)).save(root / f"{split}/{stem}.png")
        if request.param == "YOLO":
            write(root / f"{split}/{stem}.txt", "1 .2 .2 .2 .2")
            write(root / "classes.txt", "defect\ndirt")
        else:
            labels = {
                "images": [{"id": 7, "file_name": f"{stem}.png"}],
                "categories": [{"id": 3, "name": "defect"}, {"id": 5, "name": "dirt"}],
                "annotations": [{"image_id": 7, "category_id": 5} | BOX],
            }
            write(root / f"{split}.json", labels)
    return read_labelled(root)


def assert_dirt_on_the_test_image(preds):
    ((image, boxes),) = preds.items()
    assert (image.name, boxes.labels.tolist(), boxes.scores.tolist()) == ("0042.png", [1], [0.75])
    np.testing.assert_allclose(boxes.xyxy, [[10, 20, 30, 60]], rtol=1e-6)


@pytest.mark.parametrize(
    "content",
    [
        "1 .2 .2 .2 .2 .75\r\n",
        "1 .1 .1 .3 .1 .3 .3 .75",
        [
            {
                "image_id": 0,
                "file_name": "C:\\a\\0042.jpg",
                "category_id": 0,
                "category_name": "Dirt",
            }
        ],
        {
            "images": [{"id": 9, "file_name": "0042.png"}],
            "categories": [{"id": 8, "name": "dirt"}],
            "annotations": [{"image_id": 9, "category_id": 8} | BOX],
        },
    ],
)
def test_each_format_gives_the_same_box(content, labelled, tmp_path):
    if isinstance(content, str):
        source = write(tmp_path / "preds/labels/0042.txt", content).parents[1]
    else:
        listed = [content[0] | BOX] if isinstance(content, list) else content
        source = write(tmp_path / "preds.json", listed)
    assert_dirt_on_the_test_image(read_predictions(source, labelled))


@pytest.mark.parametrize("image_id", [42, "0042", "0042.png", 7])
def test_bare_results_use_the_labels_ids_or_the_files_stem(image_id, labelled, tmp_path):
    result = {"image_id": image_id, "category_id": 5 if labelled.layout == "COCO" else 2} | BOX
    source = write(tmp_path / "preds.json", [result])
    if (image_id, labelled.layout) == (7, "YOLO"):
        with pytest.raises(InputError, match="image 7 is not in"):
            read_predictions(source, labelled)
    else:
        assert_dirt_on_the_test_image(read_predictions(source, labelled))


def test_a_category_id_that_could_be_either_class_is_refused(labelled, tmp_path):
    source = write(tmp_path / "preds.json", [{"image_id": 42, "category_id": 1} | BOX])
    with pytest.raises(InputError, match=r"--first-class|none of the labels' classes"):
        read_predictions(source, labelled)
    if labelled.layout == "YOLO":
        assert_dirt_on_the_test_image(read_predictions(source, labelled, first_class=0))


@pytest.mark.parametrize(
    ("name", "row", "message"),
    [
        ("0042", "1 .2 .2 .2 .2", "save_conf"),
        ("0042", "1 20 40 20 40 .5", "shares of the image"),
        ("0042", "2 .2 .2 .2 .2 .5", "class 2"),
        ("0042", "1 .2 .2 .2 .2 75", "between 0 and 1"),
        ("0042", "1 nan .2 .2 .2 .5", "no size"),
        ("0043", "1 .2 .2 .2 .2 .5", "no image of that name"),
    ],
)
def test_a_bad_row_is_named(name, row, message, labelled, tmp_path):
    with pytest.raises(InputError, match=message):
        read_predictions(write(tmp_path / f"preds/{name}.txt", row).parent, labelled)


def test_written_results_keep_the_labels_ids_and_read_back(labelled, tmp_path):
    (sample,), preds = labelled.split("test"), Detections.of([10, 20, 30, 60], [1], [0.75])
    boxes = ScoredBoxes(preds, sample.target, Detections.of([0, 0, 9, 9], [0]))
    write_coco_results(tmp_path, [sample], [boxes], labelled.classes, labelled.folder)
    (result,) = json.loads((tmp_path / "predictions.json").read_text())
    expected = (7, 5) if labelled.layout == "COCO" else (1, 2)
    assert (result["image_id"], result["category_id"]) == expected
    assert_dirt_on_the_test_image(read_predictions(tmp_path, labelled))
    classes, read = read_coco_results(tmp_path)
    assert classes == labelled.classes
    np.testing.assert_equal([vars(d) for d in read["test/0042.png"]], [vars(d) for d in boxes])
