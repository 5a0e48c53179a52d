import shutil

import numpy as np
import pytest
from PIL import Image

import railzoo
from railzoo.annotations.layouts import read_labelled
from railzoo.cli.main import main
from tests.tiny import NARROW


@pytest.fixture(scope="module")
def marks(tiny_set, tmp_path_factory):
    """The tiny rails, with a mask of each dark mark."""
    root = tmp_path_factory.mktemp("marks")
    shutil.copytree(tiny_set / "images", root / "images")
    for sample in read_labelled(tiny_set).samples:
        mask, (x0, y0, x1, y1) = (
            np.zeros(sample.size[::-1], np.uint8),
            sample.target.xyxy[0].round(),
        )
        mask[int(y0) : int(y1), int(x0) : int(x1)] = 255
        (root / "masks" / sample.split).mkdir(parents=True, exist_ok=True)
        Image.fromarray(mask).save(root / "masks" / sample.split / sample.image.name)
    (root / "classes.txt").write_text("squat")
    return root


def test_a_segmenter_of_rail_defects_writes_the_masks_that_it_is_scored_on(marks, tmp_path):
    options = NARROW["bogie/b-unet"] | {"trainer.max_steps": 80, "model.optimizer.lr": 0.02}
    run = railzoo.fit("bogie/b-unet", marks, tmp_path / "run", options | {"data.width": 96})
    figures, masks = railzoo.test(run)["figures"], railzoo.predict(run)
    assert (len(masks.files), masks.classes, masks.not_inspected) == (24, ["squat"], {})
    names = [f"test/test{n}.png" for n in range(6)]
    preds = np.stack([Image.open(masks.files[f"images/{name}"]) for name in names]) == 1
    target = np.stack([Image.open(marks / "masks" / name) for name in names]) > 0
    shared = (preds & target).sum()
    assert shared > 0
    assert figures["mIoU"] == pytest.approx(shared / (preds | target).sum(), abs=1e-3)
    assert figures["mDice"] == pytest.approx(2 * shared / (preds.sum() + target.sum()), abs=1e-3)

    (folder := tmp_path / "new").mkdir()
    for name in ("a.png", "a.jpg"):
        Image.new("RGB", (50, 70)).save(folder / name)
    (folder / "cut.jpg").write_bytes(b"\xff\xd8")
    assert main(["predict", f"--out={run}", f"--data.root={folder}", "--device=cpu"]) == 3
    written = run / "predict-2/masks"
    assert [Image.open(written / name).size for name in ("a.png.png", "a.jpg.png")] == [
        (50, 70)
    ] * 2
    assert "cut.jpg" in (written / "not_inspected.csv").read_text()
