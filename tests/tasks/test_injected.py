"""Other libraries' networks, losses and metrics, and parts of the user's own."""

import json
import os
import subprocess
import sys

import pytest
import segmentation_models_pytorch as smp
import torch
from torch import nn
from torch.utils.data import DataLoader
from torchmetrics import Accuracy, ConfusionMatrix, JaccardIndex
from torchmetrics.detection import MeanAveragePrecision

import railzoo
from railzoo.core.detections import Detections
from railzoo.metrics import DetectionScore
from railzoo.models import Neck
from railzoo.tasks import ClassificationTask, DetectionTask, SegmentationTask
from tests.own_loaders import KINDS, PLAIN, loader_of, network_of, task_of, trainer_of


class Finest(Neck):
    def __init__(self, in_channels):
        super().__init__()
        self.channels = [in_channels[0]]

    def forward(self, maps):
        return maps[:1]


def reloaded(task, kind, folder, **options):
    (trainer := trainer_of(folder, max_epochs=1)).fit(task, loader_of(kind), loader_of(kind, 3))
    trainer.save_checkpoint(folder / "a.ckpt")
    return type(task).load_from_checkpoint(folder / "a.ckpt", **options), trainer.callback_metrics


@pytest.mark.parametrize(
    "loss", [nn.CrossEntropyLoss(torch.tensor([1.0, 2, 3])), smp.losses.DiceLoss("multiclass")]
)
def test_a_foreign_loss_skips_ignored_pixels_and_is_stored(loss, tmp_path):
    task = task_of("segmentation", loss=loss, metrics=JaccardIndex("multiclass", num_classes=3))
    images, masks = next(iter(loader_of("segmentation")))
    expected = loss(task(images)[:, :, :20].contiguous(), masks[:, :20].contiguous())
    masks[:, 20:] = 255
    torch.testing.assert_close(task.loss_terms(images, list(masks)), expected)
    loaded, logged = reloaded(task, "segmentation", tmp_path)
    assert "val/MulticlassJaccardIndex" in logged
    assert type(loaded.loss) is type(loss)
    torch.testing.assert_close(loaded.loss.state_dict(), loss.state_dict())


def test_torchs_loss_and_accuracy_serve_a_classifier(tmp_path):
    accuracy = Accuracy("multiclass", num_classes=3)
    task = task_of(
        "classification", loss=nn.CrossEntropyLoss(label_smoothing=0.1), metrics=accuracy
    )
    loaded, logged = reloaded(task, "classification", tmp_path)
    assert logged["val/MulticlassAccuracy"] == logged["val/name_accuracy"]
    assert loaded.loss.label_smoothing == 0.1


@pytest.mark.parametrize("task_type", [SegmentationTask, ClassificationTask])
def test_any_module_trains_and_reloads_when_it_is_given_again(task_type, tmp_path):
    def module():
        pooled = [nn.AdaptiveAvgPool2d(1), nn.Flatten()] if task_type is ClassificationTask else []
        return nn.Sequential(nn.Conv2d(3, 3, 1), *pooled)

    task = task_type(module())
    loaded, _ = reloaded(task, task.kind, tmp_path, network=module())
    torch.testing.assert_close(loaded.state_dict(), task.state_dict())
    with pytest.raises(railzoo.InputError, match="network="):
        task_type.load_from_checkpoint(tmp_path / "a.ckpt")


def test_an_own_neck_reloads_where_it_is_imported_and_elsewhere_needs_trust(tmp_path):
    network = railzoo.create_model("rail/fast", False, 2, 3, neck=Finest, **PLAIN)
    task = DetectionTask(
        network, metrics=MeanAveragePrecision(), nms_iou=0.6, optimizer=lambda w: torch.optim.SGD(w)
    )
    loaded, logged = reloaded(task, "detection", tmp_path)
    assert isinstance(loaded.network.neck, Finest)
    assert float(logged["val/map_50"]) == pytest.approx(float(logged["val/mAP50"]), abs=1e-5)
    assert railzoo.load(tmp_path / "a.ckpt", trust=True).card.plan.nms_iou == 0.6
    with pytest.raises(railzoo.InputError, match="trust=True"):
        railzoo.load(tmp_path / "a.ckpt")


def injected_metrics():
    return {
        "detection": MeanAveragePrecision(),
        "segmentation": JaccardIndex("multiclass", num_classes=3),
        "classification": Accuracy("multiclass", num_classes=3),
    }


def fit_as_in_a_notebook(folder):
    task, trainer = task_of("detection"), trainer_of(folder, devices=2, strategy="ddp_fork")
    trainer.fit(task, loader_of("detection"), loader_of("detection"))
    assert task.threshold == pytest.approx(trainer.callback_metrics["val/threshold"])
    assert task.card.training["crops_seen"] == 16


def fit_and_test_on_two_processes(folder):
    """Five images, so that the sampler repeats one."""
    if "LOCAL_RANK" not in os.environ:
        fit_as_in_a_notebook(folder)
    injected = injected_metrics()
    tasks = {kind: task_of(kind, metrics=metric, lr=0.02) for kind, metric in injected.items()}
    tasks["contours"] = SegmentationTask(
        railzoo.create_model("bogie/active-contours", num_classes=3)
    )
    for name, task in tasks.items():
        trainer = trainer_of(folder, devices=2, strategy="ddp", max_epochs=4)
        trainer.fit(task, loader_of(task.kind, 32), loader_of(task.kind, 1))
        trainer.save_checkpoint(f"{folder}/{name}.ckpt")
        (scores,) = trainer.test(task, loader_of(task.kind, 5, 2), verbose=False)
        if trainer.is_global_zero:
            with open(f"{folder}/{name}.json", "w") as file:
                json.dump(scores, file)


def test_two_processes_score_what_one_does(tmp_path):
    script = tmp_path / "two.py"
    call = f"fit_and_test_on_two_processes({str(tmp_path)!r})"
    script.write_text(f"from tests.tasks.test_injected import *\n{call}")
    loopback = {"MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo", "PYTHONPATH": os.getcwd()}
    subprocess.run([sys.executable, script], env=os.environ | loopback, check=True, timeout=400)
    for name in (*KINDS, "contours"):
        given = {"metrics": injected_metrics()[name]} if name in KINDS else {}
        task_type = KINDS.get(name, KINDS["segmentation"])[0]
        task = task_type.load_from_checkpoint(tmp_path / f"{name}.ckpt", **given)
        (alone,) = trainer_of(tmp_path).test(task, loader_of(task.kind, 5, 2), verbose=False)
        assert json.loads((tmp_path / f"{name}.json").read_text()) == pytest.approx(alone, abs=1e-5)


def test_a_metric_with_a_value_for_each_class_is_logged_by_label(tmp_path):
    by_class = JaccardIndex("multiclass", num_classes=3, average=None)
    table = ConfusionMatrix("multiclass", num_classes=3)
    task = task_of("segmentation", metrics={"jaccard": by_class, "table": table})
    with pytest.warns(UserWarning, match="table is a table or a curve"):
        (logged,) = trainer_of(tmp_path).test(task, loader_of("segmentation"), verbose=False)
    expected = task.extra_metrics.compute()["jaccard"].tolist()
    assert [logged[f"test/jaccard/{label}"] for label in range(3)] == expected
    assert logged["test/jaccard/1"] == pytest.approx(logged["test/IoU/1"])


def test_map_by_class_is_named_by_the_labels_that_were_met(tmp_path):
    task = DetectionTask(
        network_of("detection", 3), metrics=MeanAveragePrecision(class_metrics=True)
    )
    task.detect = lambda images: [Detections.of() for _ in images]
    images, targets = next(iter(loader_of("detection")))
    batch = images, [target | {"labels": 1 + target["labels"]} for target in targets]
    loader = DataLoader([batch], batch_size=None, collate_fn=tuple)
    (logged,) = trainer_of(tmp_path).test(task, loader, verbose=False)
    by_class = [name for name in logged if "map_per_class" in name]
    assert by_class == ["test/map_per_class/1", "test/map_per_class/2"]


@pytest.mark.parametrize("box", [[20.0, 20, 8, 8], [2, 2, float("nan"), 8]])
def test_a_true_box_that_is_not_xyxy_is_refused(box):
    target = [{"boxes": torch.tensor([box]), "labels": torch.tensor([0])}]
    with pytest.raises(railzoo.InputError, match="x1, y1, x2, y2"):
        task_of("detection").training_step((torch.rand(1, 3, 32, 32), target))
    with pytest.raises(railzoo.InputError, match="x1, y1, x2, y2"):
        DetectionScore(1).update(target, target)
