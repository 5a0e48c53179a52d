import shutil

import cv2

import railzoo
from railzoo.data.detection import DetectionData
from railzoo.data.parts import SegmentationData
from railzoo.engine.options import recipe_files
from railzoo.engine.recipes import Recipe
from railzoo.testing.tiny import write_tiny_set


def test_each_kind_of_trouble_is_named(tiny_set, tmp_path, caplog):
    root = shutil.copytree(tiny_set, tmp_path / "data")
    images = root / "images"
    cv2.imwrite(images / "val/val0.png", cv2.imread(images / "train/train1.png") + 3)
    shutil.copy(images / "train/train2.png", images / "test/test1.png")
    (images / "train/train3.png").write_bytes((images / "train/train3.png").read_bytes()[:300])
    (root / "labels/test/test0.txt").write_text("0 .05 .5 .08 .1")
    report = railzoo.check_data(root, tmp_path / "out")
    assert report["pictures"] == {"train": 12, "val": 6, "test": 6}
    assert report["boxes"]["dirt"] == {"train": 12, "val": 6, "test": 5}
    assert report["boxes_lost"] == 3
    assert report["problems"] == {
        "pictures with boxes off the rail, which would be lost": [str(images / "test/test0.png")],
        "pictures that cannot be used (unreadable)": [str(images / "train/train3.png")],
        "pictures that are in two splits": [
            f"{images / 'test/test1.png'} = {images / 'train/train2.png'}",
            f"{images / 'val/val0.png'} = {images / 'train/train1.png'}",
        ],
    }
    assert (tmp_path / "out/labels.png").is_file()
    assert (
        "pictures that are in two splits, which flatters scores"
        in DetectionData(str(root)).labelled.notes
    )


def test_rail400_is_clean(real_data, tmp_path):
    report = railzoo.check_data(real_data / "rail400", tmp_path)
    assert report["boxes"]["defect"] == {"train": 374, "val": 79, "test": 47}
    assert (report["boxes_lost"], report["problems"]) == (0, {})


def test_files_as_windows_saves_them(tiny_set, tmp_path):
    root = shutil.copytree(tiny_set, tmp_path / "données 2")
    (root / "data.yaml").unlink()
    (root / "Data.YAML").write_bytes(
        "\ufeffTrain: C:\\me\\images\\train\r\nVal: images\\val\r\nNames: [défaut, 污]\r\n".encode()
    )
    (root / "mine.YAML").write_bytes(
        "\ufeff# Mine\r\nextends: Rail\\Fast\r\ndata:\r\n  batch_size: 5\r\n".encode()
    )
    data = Recipe(recipe_files(root / "mine.YAML"), [f"--data.root={root}"]).datamodule
    assert (data.batch_size, data.labelled.classes, len(data.samples("val"))) == (
        5,
        ["défaut", "污"],
        6,
    )


def test_bogies_are_split_and_scaled_as_their_recipes_do(tmp_path):
    root = railzoo.simulate_bogie(tmp_path / "train", vehicles=4, size=(384, 216), video=False)
    report, data = railzoo.check_data(root, tmp_path / "out"), SegmentationData(str(root))
    assert report["pictures"] == {split: len(data.samples(split)) for split in report["pictures"]}
    assert (report["kind"], report["scale"], report["boxes_lost"]) == ("bogie", 2, 0)


def test_outlines_on_a_rail_are_split_as_a_rail_recipe_does(tmp_path):
    root = write_tiny_set(tmp_path / "data", [("all", 40)])
    for file in root.rglob("all*.txt"):
        file.write_text("0 .4 .1 .6 .1 .5 .3")
    report, data = railzoo.check_data(root, tmp_path / "out"), DetectionData(str(root))
    assert report["pictures"] == {split: len(data.samples(split)) for split in report["pictures"]}
    assert report["kind"] == "rail"
