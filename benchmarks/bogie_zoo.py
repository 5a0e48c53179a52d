"""The bogie paper's comparison, its ablations and its small-data claim, on simulated trains.

python -m benchmarks.bogie_zoo SIMULATED OUT [paper|longer|few]

SIMULATED is from scripts/bogie_data.py. Every model sees pictures at the paper's width, and as many
of them; a segmenter and its classifier share that number.
"""

import logging
import sys
from pathlib import Path

import yaml

import railzoo

IMAGES, MORE_IMAGES, FEW_IMAGES = 2000, 24_000, 1200
SHARED = {"data.width": 424, "trainer.limit_val_batches": 4}
DETECTORS = ("faster-rcnn", "ssd", "yolov2", "yolov2-bifold", "fast-rcnn", "rcnn")


def variant(folder, name, base, **settings):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.yaml").write_text(yaml.safe_dump({"extends": f"bogie/{base}", **settings}))
    return folder / f"{name}.yaml"


def paper(data, out, images=IMAGES, only=None):
    # These reuse B-MHAC's B-UNet, so their classifiers get only the classifier's share.
    reuse = {"segmenter": {"source": str(out / "paper/B-MHAC/seed-0/segmenter")}}
    own = out / "recipes"
    again = {
        "B-MHAC, no attention": variant(
            own, "a", "b-mhac", model={"network": {"delta": 0}}, **reuse
        ),
        "B-MHAC, one frame": variant(own, "b", "b-mhac", model={"network": {"frames": 1}}, **reuse),
        "U-Net + VGG-16": variant(own, "c", "unet-vgg16", **reuse),
    }
    models = {
        "B-MHAC": "bogie/b-mhac",
        "bogie/fast": "bogie/fast",
        "Contours + B-MHAC": "bogie/contours-mhac",
    }
    models |= {name: f"bogie/{name}" for name in DETECTORS}
    for folder, named, share in (("paper", models, 1), ("again", again, 0.3)):
        chosen = {name: each for name, each in named.items() if not only or name.startswith(only)}
        budget = {"max_images": round(share * images)}
        railzoo.compare(chosen, data, out / folder, budget | SHARED, noise=[])


def longer(data, out):
    """The paper's model and its ablations, ours, and the best detector on validation."""
    paper(data, out / "longer", MORE_IMAGES, ("B-MHAC", "bogie/fast", "ssd"))


def few(data, out, detector="ssd"):
    models = {
        f"{name}, {count} frames": variant(
            out / "recipes", f"{name}-{count}", name, data={"train_frames": count}
        )
        for count in (10, 50, 200)
        for name in ("b-mhac", detector)
    }
    railzoo.compare(models, data, out / "few", {"max_images": FEW_IMAGES} | SHARED, noise=[])


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("railzoo").setLevel(logging.INFO)
    {"paper": paper, "longer": longer, "few": few}[sys.argv[3]](
        sys.argv[1], Path(sys.argv[2]).absolute(), *sys.argv[4:]
    )
