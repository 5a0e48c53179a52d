import json
import zipfile

import cv2
import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as rle
from roifile import ImagejRoi

import railzoo
from railzoo.annotations.imagej import read_rois, roi_mask
from railzoo.annotations.layouts import read_labelled
from railzoo.annotations.regions import NO_AREA
from railzoo.core.errors import InputError
from railzoo.data.mask_dataset import MaskDataset
from railzoo.data.parts import SegmentationData

SHAPES = {
    "wheel": [(4, 6), (24, 6), (24, 26), (4, 26)],
    "spring": [(40, 10), (50, 10), (50, 30), (40, 30)],
}
IDS = np.zeros((40, 60), np.uint8)
IDS[6:26, 4:24], IDS[10:30, 40:50] = 1, 2


def coco(root, outline):
    annotations = [
        {
            "image_id": 1,
            "category_id": n,
            "bbox": cv2.boundingRect((n == IDS).astype("u1")),
            "segmentation": outline(n, points),
        }
        for n, points in enumerate(SHAPES.values(), 1)
    ]
    categories = [{"id": n, "name": name} for n, name in enumerate(SHAPES, 1)]
    document = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "annotations": annotations,
        "categories": categories,
    }
    (root / "labels.json").write_text(json.dumps(document))


def coco_polygons(root):
    coco(root, lambda _, points: [np.ravel(points).tolist()])


def coco_rle(root):
    coco(
        root,
        lambda n, _: {
            "size": [40, 60],
            "counts": rle.encode(np.asfortranarray(n == IDS))["counts"].decode(),
        },
    )


def coco_plain_rle(root):
    def runs(n, _):
        edges = np.flatnonzero(np.diff((n == IDS).T.ravel(), prepend=False, append=True))
        return {"size": [40, 60], "counts": np.diff(edges, prepend=0).tolist()}

    coco(root, runs)


def labelme(root):
    shapes = [{"label": "wheel", "points": SHAPES["wheel"]}]
    shapes.append({"label": "spring", "points": SHAPES["spring"][::2], "shape_type": "rectangle"})
    (root / "a.json").write_text(
        json.dumps({"shapes": shapes, "imagePath": r"..\old\a.png"}), "utf-8-sig"
    )


def imagej(root):
    with zipfile.ZipFile(root / "a_RoiSet.zip", "w") as archive:
        for name, points in SHAPES.items():
            archive.writestr(
                f"{name}-1.roi", ImagejRoi.frompoints(points, name=f"{name}-1").tobytes()
            )


def yolo_polygons(root):
    rows = ([n, *np.divide(points, (60, 40)).ravel()] for n, points in enumerate(SHAPES.values()))
    (root / "a.txt").write_text("\n".join(" ".join(map(str, row)) for row in rows))
    (root / "data.yaml").write_text("names: [wheel, spring]")
    Image.new("RGB", (60, 40)).save(root / "not labelled.png")


def grey_masks(root):
    (root / "masks").mkdir()
    Image.fromarray(IDS).save(root / "masks/a.png")
    (root / "classes.txt").write_text("_background_\r\nwheel\r\nspring\r\n")


def palette_masks(root):
    image = Image.fromarray(IDS)
    image.putpalette([0, 0, 0, 200, 0, 0, 0, 90, 0])
    image.save(root / "a_mask.png")
    (root / "classes.txt").write_text("wheel\nspring")


@pytest.fixture
def root(tmp_path):
    Image.new("RGB", (60, 40)).save(tmp_path / "a.png")
    return tmp_path


@pytest.mark.parametrize(
    "write",
    [
        coco_polygons,
        coco_rle,
        coco_plain_rle,
        labelme,
        imagej,
        yolo_polygons,
        grey_masks,
        palette_masks,
    ],
)
def test_every_layout_gives_the_same_masks(write, root):
    write(root)
    labelled = read_labelled(root, outlined=True)
    (sample,) = labelled.samples
    assert labelled.classes == list(SHAPES)
    np.testing.assert_allclose(sample.target.xyxy, [[4, 6, 24, 26], [40, 10, 50, 30]], atol=1e-4)
    for label, region in zip(sample.target.labels, sample.outlines.target, strict=True):
        np.testing.assert_array_equal(region(), label + 1 == IDS)


@pytest.mark.parametrize(
    ("white", "name", "mode"),
    [(1, "a.png", "L"), (255, "a.png", "RGB"), (255, "a.jpg", "L"), (255, "a.png", "1")],
)
def test_black_and_white_masks(white, name, mode, root):
    (root / "masks").mkdir()
    Image.fromarray((IDS > 0) * np.uint8(white)).convert(mode).save(root / "masks" / name)
    (sample,) = read_labelled(root, outlined=True).samples
    np.testing.assert_array_equal(sum(region() for region in sample.outlines.target), IDS > 0)


def test_an_unknown_mask_value_is_an_error(root):
    grey_masks(root)
    Image.fromarray(IDS * 7).save(root / "masks/a.png")
    with pytest.raises(InputError, match="holds the value 7"):
        read_labelled(root, outlined=True)


def test_a_line_is_explained(root):
    line = ImagejRoi.frompoints(SHAPES["wheel"])
    line.roitype = type(line.roitype).POLYLINE
    line.tofile(root / "a.roi")
    with pytest.raises(InputError, match=r"a\.roi: a line or point encloses no area"):
        read_labelled(root, outlined=True)


def test_boxes_are_no_outlines(tiny_set):
    with pytest.raises(InputError, match="none of its 24 pictures has outlines"):
        read_labelled(tiny_set, outlined=True)


def test_one_video_is_split_by_bogie(tmp_path):
    root = railzoo.simulate_bogie(
        tmp_path / "a", kind="freight", vehicles=4, size=(160, 96), views=3, video=False
    )
    middles = np.array(
        [bogie["frame"] for bogie in json.loads((root / "truth.json").read_text())["bogies"]]
    )
    splits = {}
    for sample in SegmentationData(str(root)).labelled.samples:
        splits.setdefault(np.abs(middles - int(sample.image.stem[-6:])).argmin(), set()).add(
            sample.split
        )
    assert all(len(own) == 1 for own in splits.values())
    assert set.union(*splits.values()) == {"train", "val", "test"}


def test_real_imagej_files(real_data):
    files = sorted((real_data / "formats/imagej").glob("*.roi"))
    masks = {file.stem: roi_mask(read_rois(file)[0][1], (300, 200), file) for file in files}
    lines = {name for name, mask in masks.items() if mask is None}
    assert lines == {"freeline", "line1", "line2", "multipoint", "point", "polyline"}
    assert masks["rectangle"].sum() == 43 * 36
    assert masks["composite-rect-in-rect"].sum() == 61 * 42 - 31 * 18
    assert masks["oval"].sum() == pytest.approx(np.pi * 34 * 37 / 4, rel=0.02)
    assert all(masks[name].any() for name in masks.keys() - lines)
    assert len(read_rois(real_data / "formats/imagej/two_rois.zip")) == 2


def test_real_labelme_files(real_data):
    labelled = read_labelled(real_data / "formats/labelme", outlined=True)
    names = {
        s.image.stem: sorted(labelled.classes[n] for n in s.target.labels) for s in labelled.samples
    }
    assert names["2011_000003"] == ["bottle", "person", "person"]
    assert names["2011_000006"].count("sofa") == 1
    assert names["primitives"] == ["circle", "octagon", "polygon", "rectangle", "rectangle"]
    assert {file.stem for file in labelled.notes[NO_AREA]} == {"primitives"}


def test_real_coco_polygons(real_data):
    data = SegmentationData(str(real_data / "carparts"))
    assert len(data.labelled.split("test")) == 100
    assert len(data.labelled.samples) == 500


def test_names_typed_in_several_ways_are_one_class(root):
    typed = ["Spring group", "spring\xa0group ", "Foreign Object", "SPRING GROUP:Broken"]
    shapes = [{"label": name, "points": SHAPES["wheel"], "group_id": 1.0} for name in typed]
    (root / "a.json").write_text(json.dumps({"shapes": shapes}))
    labelled = read_labelled(root)
    assert labelled.classes == ["Spring group", "foreign object", "SPRING GROUP:Broken"]
    scenes = MaskDataset(labelled.samples, labelled.classes, ["foreign object", "spring group"], 64)
    assert scenes.boxes(0, None)[0].labels.tolist() == [1, 1, 0, 1]
    (root / "a.json").write_text(json.dumps({"shapes": [shapes[0] | {"label": ""}]}))
    with pytest.raises(InputError, match="each class needs a name"):
        read_labelled(root)
