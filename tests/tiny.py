"""Small generated inputs that several test modules use."""

from railzoo.rail.findings import FrameRecord, RailRecord
from railzoo.rail.inspection.ledger import ModelFacts
from railzoo.rail.inspection.run import Run
from railzoo.rail.survey.description import Survey

RAIL = {"model.bf16": False, "data.crop_length": 64, "data.scale": 1}
BOGIE = {"model.bf16": False, "data.width": 160, "data.batch_size": 2}
TIMM = {"backbone.name": "test_resnet", "backbone.pretrained": False}
REGIONS = TIMM | {"neck.width": 8, "hidden": 16, "regions": 12}
DARKNET = {"backbone.width": 4, "backbone.depths": [1, 0, 1, 0, 0], "neck.width": 4}
V5 = {"backbone.width": 4, "backbone.depth": 0, "neck.width": 4, "neck.depth": 1}
DETECTORS = {
    "fast": {"backbone.widths": [8, 16, 16, 16], "backbone.depths": [0, 0, 1, 0], "neck.width": 16},
    "mobilenet-yolov4": TIMM | {"backbone.name": "mobilenetv3_small_050", "neck.width": 8},
    **{f"yolov2{kind}": {"backbone.width": 4, "neck.width": 16} for kind in ("", "-bifold")},
    **dict.fromkeys(("yolov3", "yolov4"), DARKNET),
    **{f"yolov5{size}": V5 for size in ("", "n", "s", "m", "l")},
    **dict.fromkeys(("fast-rcnn", "faster-rcnn", "mask-rcnn"), REGIONS),
    "rcnn": TIMM | {"regions": 12, "side": 32},
    "ssd": TIMM,
    "filter": {},
}
SEGMENTERS = {
    **{f"b-unet{kind}": {"widths": [4, 8]} for kind in ("", "-paper")},
    "fast-segmenter": {"backbone.widths": [4, 8, 8], "backbone.depths": [0, 0, 0], "neck.width": 8},
    "smp-unet": {
        "encoder": "tu-test_resnet",
        "pretrained": False,
        "options": {"decoder_channels": [8] * 5},
    },
    "active-contours": {"priors": 2},
}
MHAC = {"filters": 4, "hidden": 8}
CLASSIFIERS = {
    "b-mhac": ("b-unet", MHAC),
    "b-mhac-paper": ("b-unet-paper", MHAC),
    "fast": ("fast-segmenter", MHAC),
    "contours-mhac": ("active-contours", MHAC),
    "unet-vgg16": ("b-unet", {"name": "test_resnet", "pretrained": False}),
}


def _network(options):
    return {f"model.network.{name}": value for name, value in options.items()}


NARROW = {f"rail/{name}": _network(options) | RAIL for name, options in DETECTORS.items()}
NARROW["rail/any-camera"] = NARROW["rail/fast"]
for _name in ("yolov2", "yolov2-bifold", "rcnn", "fast-rcnn", "faster-rcnn", "ssd"):
    NARROW[f"bogie/{_name}"] = _network(DETECTORS[_name]) | BOGIE
for _name, _options in SEGMENTERS.items():
    NARROW[f"bogie/{_name}"] = _network(_options) | BOGIE | {"data.crop": [96, 64]}
for _name, (_first, _options) in CLASSIFIERS.items():
    NARROW[f"bogie/{_name}"] = (
        _network(_options) | BOGIE | {"segmenter.options": NARROW[f"bogie/{_first}"]}
    )


def frame(name, *boxes, **more):
    """A frame of 1000 lines with its head from column 400 to 600. Boxes are xyxy, then a label."""
    found = [((box[4:] or ["defect"])[0], 0.9, box[:4]) for box in boxes]
    rail = RailRecord(frame=name, length_px=1000, head=(400, 600), boxes=found, **more)
    return FrameRecord(name=name, rails=[rail])


def inspection_of(records, **survey):
    model = {"sha256": "0" * 64, "classes": ["defect", "dirt"], "min_score": 0.5, "trained_on": "x"}
    run = Run(Survey(**survey), ModelFacts(model, ["dirt", "gap"]), start_wins=True)
    run.check([record.name for record in records])
    for record in records:
        run.add(record)
    run.finish()
    return run.inspection()
