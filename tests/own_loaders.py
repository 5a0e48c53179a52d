"""A task of each kind on a narrow network, and data as a Lightning user's own loaders give it."""

import lightning as L
import torch
from torch.utils.data import DataLoader

import railzoo
from railzoo.tasks import ClassificationTask, DetectionTask, SegmentationTask

PLAIN = {"backbone.widths": [8, 8, 16], "backbone.depths": [0, 0, 0], "backbone.first_stride": 4}
KINDS = {
    "detection": (DetectionTask, "rail/fast", PLAIN | {"neck.width": 16}, "mAP50"),
    "segmentation": (SegmentationTask, "bogie/b-unet", {"widths": [8, 8]}, "mIoU"),
    "classification": (
        ClassificationTask,
        "bogie/b-mhac",
        {"filters": 4, "hidden": 8},
        "name_accuracy",
    ),
}
COLOURS = torch.tensor([[0.9, 0.3, 0.3], [0.3, 0.605, 0.3]])  # alike in grey


def network_of(kind, num_classes=None, in_channels=3):
    torch.manual_seed(0)
    _, name, narrow, _ = KINDS[kind]
    num_classes = num_classes or 2 + (kind != "detection")
    return railzoo.create_model(name, num_classes=num_classes, in_channels=in_channels, **narrow)


def task_of(kind, **settings):
    return KINDS[kind][0](network_of(kind), **settings)


def figure_of(kind):
    return KINDS[kind][3]


def items_of(kind, count, size=(37, 45), seed=0):
    """A red or a green square on dark noise, with its box, mask or label."""
    random, items = torch.Generator().manual_seed(seed), []
    for index in range(count):
        x, y = torch.randint(2, 18, (2,), generator=random).tolist()
        image, mask = 0.2 * torch.rand(3, *size, generator=random), torch.zeros(size).long()
        image[:, y : y + 16, x : x + 16] = COLOURS[index % 2, :, None, None]
        mask[y : y + 16, x : x + 16] = 1 + index % 2
        boxes = {
            "boxes": torch.tensor([[x, y, x + 16.0, y + 16]]),
            "labels": torch.tensor([index % 2]),
        }
        targets = {"detection": boxes, "segmentation": mask, "classification": 1 + index % 2}
        items.append((image, targets[kind]))
    return items


def as_lists(items):
    return tuple(zip(*items, strict=True))


def loader_of(kind, count=8, batch_size=4, **options):
    collate = as_lists if kind == "detection" else None
    return DataLoader(items_of(kind, count, **options), batch_size=batch_size, collate_fn=collate)


def trainer_of(folder, **options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    brief = {"max_epochs": 2, "enable_checkpointing": False, "accelerator": "cpu"}
    return L.Trainer(default_root_dir=folder, **quiet | brief | options)
