"""Built networks with railzoo's DataModules, under a stock Trainer."""

import shutil

import pytest
import torch
from lightning.pytorch.callbacks import EMAWeightAveraging
from torchmetrics.detection import MeanAveragePrecision

import railzoo
from railzoo.annotations.yolo import write_yolo_labels, write_yolo_names
from railzoo.data import DetectionData, SegmentationData, TripletData
from railzoo.io.images import write_image
from railzoo.metrics import DetectionScore
from railzoo.metrics.detection import as_detections, as_target
from railzoo.models import BUNet
from railzoo.models.network import as_pixels
from railzoo.tasks import ClassificationTask, DetectionTask, SegmentationTask
from tests.own_loaders import KINDS, items_of, network_of, trainer_of

PARTS = {"width": 160, "crop": (96, 64), "batch_size": 2, "epoch_images": 4, "workers": 0}


@pytest.fixture
def data_of(tiny_set, tiny_trains):
    def data_of(kind, **options):
        if kind == "detection":
            return DetectionData(tiny_set, **{"crop_length": 64, "epoch_crops": 24} | options)
        module = SegmentationData if kind == "segmentation" else TripletData
        return module(tiny_trains, **PARTS | options)

    return data_of


@pytest.mark.parametrize("kind", KINDS)
def test_ckpt_path_brings_back_threshold_scale_and_classes(kind, data_of, tmp_path):
    data, task_type = data_of(kind), KINDS[kind][0]
    task = task_type(network_of(kind, data.num_classes), classes=data.classes[::-1])
    trainer = trainer_of(tmp_path, max_epochs=1)
    trainer.fit(task, datamodule=data)
    task.card.threshold = 0.0123
    trainer.save_checkpoint(path := tmp_path / "a.ckpt")
    expected = trainer.test(task, datamodule=data, verbose=False)

    other = data_of(kind, **{"scale": 0.5} if kind == "detection" else {"width": 96})
    fresh = task_type(network_of(kind, data.num_classes))
    assert trainer_of(tmp_path).test(fresh, other, ckpt_path=path, verbose=False) == expected
    assert (fresh.threshold, fresh.spec) == (0.0123, task.spec)
    assert fresh.card.classes == data_of(kind).classes[::-1]


def test_predictions_are_in_frame_pixels_and_score_as_the_test_does(tiny_run, data_of, tmp_path):
    metric = MeanAveragePrecision()
    task, data = DetectionTask.load_from_checkpoint(tiny_run, metrics=metric), data_of("detection")
    (scores,) = trainer_of(tmp_path).test(task, datamodule=data, verbose=False)
    assert scores["test/mAP50"] == pytest.approx(
        railzoo.test(tiny_run, out=tmp_path)["figures"]["mAP50"]
    )
    assert scores["test/map_50"] == pytest.approx(scores["test/mAP50"], abs=1e-5)

    score = DetectionScore(data.classes)
    for preds, sample in zip(
        trainer_of(tmp_path).predict(task, data), data.samples("test"), strict=True
    ):
        score.update(preds, [as_target(sample.target, sample.crowds)])
    assert score.compute()["mAP50"] == pytest.approx(scores["test/mAP50"])


def test_validation_batches_show_their_boxes(data_of):
    images, targets = next(iter(data_of("detection").val_dataloader()))
    for (x0, y0, x1, y1), label in zip(
        targets[0]["boxes"].round().int(), targets[0]["labels"], strict=True
    ):
        assert images[0, 0, y0:y1, x0:x1].median() == pytest.approx((45, 215)[label] / 255)


def test_loaders_alone_give_the_card_their_scale_or_are_refused(data_of, tmp_path):
    task, data = DetectionTask(network_of("detection")), data_of("detection")
    trainer = trainer_of(tmp_path, max_epochs=1)
    trainer.fit(task, data.train_dataloader(), data.val_dataloader())
    assert (task.card.classes, task.card.plan) == (["defect", "dirt"], data.spec.plan)
    with pytest.raises(railzoo.InputError, match="another scale"):
        trainer.test(task, data_of("detection", scale=0.5).test_dataloader())


def test_another_class_count_is_named(data_of, tmp_path):
    with pytest.raises(railzoo.InputError, match="num_classes=2"):
        trainer_of(tmp_path).fit(DetectionTask(network_of("detection", 3)), data_of("detection"))


def test_a_factory_is_built_before_its_weights_are_averaged(data_of, tmp_path):
    trainer = trainer_of(tmp_path, max_epochs=1, callbacks=EMAWeightAveraging())
    trainer.fit(task := SegmentationTask(BUNet), data_of("segmentation"))
    trainer.save_checkpoint(tmp_path / "a.ckpt")
    loaded = SegmentationTask.load_from_checkpoint(tmp_path / "a.ckpt")
    torch.testing.assert_close(loaded.state_dict(), task.state_dict())


def test_a_classifier_inspects_only_with_a_segmenter(data_of, tmp_path):
    stored = "tests/stored/bogie-run-format-1"
    segmenter = SegmentationTask.load_from_checkpoint(stored)
    for name in ("alone", "whole"):
        task = ClassificationTask(network_of("classification", segmenter.network.num_classes))
        if name == "whole":
            task.use_segmenter(stored)
        (trainer := trainer_of(tmp_path, max_epochs=1)).fit(task, data_of("classification"))
        trainer.save_checkpoint(tmp_path / f"{name}.ckpt")
    assert railzoo.load(tmp_path / "whole.ckpt").card.spec == segmenter.spec
    with pytest.raises(railzoo.InputError, match="use_segmenter"):
        railzoo.load(tmp_path / "alone.ckpt")


def test_pretrained_weights_bring_their_card_and_take_new_names(data_of, tiny_set, tmp_path):
    shipped = railzoo.load().card
    task = DetectionTask(railzoo.create_model("rail/fast", pretrained=True))
    trainer_of(tmp_path).validate(task, data_of("detection"), verbose=False)
    assert (task.card.classes, task.card.plan) == (shipped.classes, shipped.plan)

    renamed = shutil.copytree(tiny_set, tmp_path / "renamed")
    (renamed / "data.yaml").write_text("names: [squat, oil]")
    task = DetectionTask(railzoo.create_model("rail/fast", pretrained=True, num_classes=2))
    trainer_of(tmp_path, max_steps=1).fit(task, DetectionData(renamed, batch_size=2))
    assert (task.card.classes, task.card.plan.scale) == (["squat", "oil"], shipped.plan.scale)


def test_colour_reaches_the_network_in_training_and_after_export(tmp_path):
    for split in ("train", "val"):
        for index, (image, target) in enumerate(items_of("detection", 4, (64, 64))):
            write_image(
                tmp_path / f"data/images/{split}/{split}{index}.png", as_pixels(image[None])[0]
            )
            labels = tmp_path / f"data/labels/{split}/{split}{index}.txt"
            write_yolo_labels(labels, as_detections(target), (64, 64))
    write_yolo_names(tmp_path / "data", ["red", "green"])
    data = DetectionData(tmp_path / "data", 2, epoch_crops=2, find_rail=False, scale=1)
    task = DetectionTask(network_of("detection"))
    (trainer := trainer_of(tmp_path, max_epochs=1)).fit(task, data)
    for loader in (data.train_dataloader(), data.val_dataloader()):
        images = torch.cat([images for images, _ in loader])
        assert (images[:, 0] - images[:, 2]).max() > 0.3
    trainer.save_checkpoint(tmp_path / "a.ckpt")
    railzoo.export_model(tmp_path / "a.ckpt", tmp_path / "a.onnx", data=tmp_path / "data")
    seen = railzoo.load(tmp_path / "a.onnx").predict(data.samples("val")[0].image, min_score=0.01)
    (expected,) = trainer.predict(task, data)[0]
    best = expected["scores"].max().item()
    assert seen.detections.scores.max() == pytest.approx(best, rel=0.02)


def test_the_record_of_the_split_follows_validate_on(data_of):
    data = data_of("detection", validate_on="train1")
    validated = {sample.image.name for sample in data.samples("val")}
    recorded = data.record().pictures
    assert {name.split("/")[-1] for name in recorded if recorded[name] == "val"} == validated
