"""What a Lightning user does with any LightningModule, on each kind of task."""

import csv
import json
from functools import partial

import lightning as L
import pytest
import torch
from lightning.pytorch.callbacks import (
    EarlyStopping,
    EMAWeightAveraging,
    ModelCheckpoint,
    StochasticWeightAveraging,
)
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.tuner import Tuner
from torch.optim.lr_scheduler import OneCycleLR, StepLR
from torch.utils.data import DataLoader, IterableDataset

from railzoo.core.errors import InputError
from railzoo.tasks import Muon
from tests.own_loaders import KINDS, figure_of, items_of, loader_of, task_of, trainer_of

pytestmark = pytest.mark.parametrize("kind", KINDS)


class Rates(L.Callback):
    def __init__(self):
        self.seen = []

    def on_before_optimizer_step(self, trainer, task, optimizer):
        self.seen.append(optimizer.param_groups[0]["lr"])


def weights_of(task):
    return torch.cat([weight.detach().flatten() for weight in task.network.parameters()])


def test_it_learns_colours_from_own_loaders_and_reloads_with_no_arguments(kind, tmp_path):
    task, figure, val = (
        task_of(kind, lr=0.02, optimizer=Muon),
        figure_of(kind),
        loader_of(kind, seed=1),
    )
    saver = ModelCheckpoint(tmp_path / "best", monitor=f"val/{figure}", mode="max")
    options = {"callbacks": saver, "enable_checkpointing": True, "logger": CSVLogger(tmp_path)}
    trainer = trainer_of(tmp_path, max_epochs=8, log_every_n_steps=5, **options)
    trainer.fit(task, loader_of(kind, 64), val)
    assert saver.best_model_score > 0.8
    with open(f"{trainer.logger.log_dir}/metrics.csv") as log:
        assert {"train/loss", "step/loss", f"val/{figure}"} <= set(next(csv.reader(log)))

    loaded = type(task).load_from_checkpoint(saver.best_model_path)
    (scores,) = trainer_of(tmp_path).test(loaded, val, verbose=False)
    assert scores[f"test/{figure}"] == pytest.approx(saver.best_model_score)
    assert loaded.hparams == task.hparams
    assert json.loads(json.dumps(task.hparams))["lr"] == 0.02


def test_predictions_have_the_agreed_form_with_or_without_targets(kind, tmp_path):
    task, items = task_of(kind), items_of(kind, 3)
    labelled = trainer_of(tmp_path).predict(task, loader_of(kind, 3))
    (preds,) = trainer_of(tmp_path).predict(
        task, DataLoader([image for image, _ in items], batch_size=4)
    )
    torch.testing.assert_close([preds], labelled)
    if kind == "detection":
        assert [set(each) for each in preds] == [{"boxes", "scores", "labels"}] * 3
    else:
        assert preds.shape == (3, 37, 45) if kind == "segmentation" else len(preds["labels"]) == 3


@pytest.mark.parametrize(
    ("precision", "dtype"),
    [
        ("32-true", torch.float32),
        ("64-true", torch.float64),
        ("bf16-mixed", torch.bfloat16),
        ("bf16-true", torch.bfloat16),
        ("16-true", torch.float16),
    ],
)
def test_the_trainers_precision_is_the_one_used(kind, precision, dtype, tmp_path):
    task, seen = task_of(kind), set()
    first = next(layer for layer in task.modules() if isinstance(layer, torch.nn.Conv2d))
    first.register_forward_hook(lambda layer, given, output: seen.add(output.dtype))
    trainer = trainer_of(tmp_path, precision=precision, max_epochs=1)
    trainer.fit(task, loader_of(kind), loader_of(kind, 2))
    assert seen == {dtype}
    assert weights_of(task).isfinite().all()


def test_early_stopping_in_an_own_datamodule_with_no_end(kind, tmp_path):
    class Own(L.LightningDataModule):
        train_dataloader = val_dataloader = lambda self: loader_of(kind, 4)

    stop, rates = EarlyStopping(f"val/{figure_of(kind)}", 9, patience=1, mode="max"), Rates()
    trainer_of(tmp_path, max_epochs=-1, callbacks=[stop, rates]).fit(task_of(kind), Own())
    assert rates.seen[1:] == [pytest.approx(1e-3, rel=0.01)]


def test_a_loader_with_no_length_still_gets_a_schedule(kind, tmp_path):
    class Stream(IterableDataset):
        __iter__ = lambda self: iter(loader_of(kind))  # noqa: E731

    rates = Rates()
    trainer_of(tmp_path, callbacks=rates).fit(
        task_of(kind), DataLoader(Stream(), batch_size=None, collate_fn=tuple)
    )
    assert rates.seen[1] > 5 * rates.seen[3] > 1e-4


def test_averaged_weights_are_what_is_saved(kind, tmp_path):
    task = task_of(kind, scheduler=None)
    trainer = trainer_of(tmp_path, callbacks=EMAWeightAveraging(decay=1.0))
    trainer.fit(task, loader_of(kind), loader_of(kind, 2))
    trainer.save_checkpoint(tmp_path / "a.ckpt")
    trainer_of(tmp_path, max_steps=1).fit(
        one_step := task_of(kind, scheduler=None), loader_of(kind)
    )
    loaded = type(task).load_from_checkpoint(tmp_path / "a.ckpt")
    torch.testing.assert_close(weights_of(loaded), weights_of(one_step))


def test_stochastic_weight_averaging_takes_the_rate_over(kind, tmp_path):
    swa, rates = StochasticWeightAveraging(0.05, swa_epoch_start=1, annealing_epochs=1), Rates()
    trainer_of(tmp_path, callbacks=[swa, rates]).fit(task_of(kind), loader_of(kind))
    assert rates.seen[-1] == pytest.approx(0.05)


def test_the_rate_that_lr_find_suggests_is_trained_with(kind, tmp_path):
    task, rates = task_of(kind, scheduler=None), Rates()
    trainer, before = trainer_of(tmp_path, max_epochs=1, callbacks=rates), weights_of(task)
    finder = Tuner(trainer).lr_find(task, loader_of(kind, 60), num_training=15, max_lr=0.01)
    torch.testing.assert_close(weights_of(task), before)
    trainer.fit(task, loader_of(kind))
    assert rates.seen == [finder.suggestion()] * 2


def test_schedulers_step_with_each_accumulated_step(kind, tmp_path):
    def rates_of(**settings):
        trainer = trainer_of(tmp_path, accumulate_grad_batches=2, callbacks=(rates := Rates()))
        trainer.fit(task_of(kind, lr=0.08, **settings), loader_of(kind, 8, 2))
        return rates.seen

    halving = partial(StepLR, step_size=1, gamma=0.5)
    assert rates_of(scheduler=halving) == [0.08, 0.08, 0.04, 0.04]
    assert rates_of(scheduler=halving, scheduler_interval="step") == [0.08, 0.04, 0.02, 0.01]
    assert len(set(rates_of(scheduler=partial(OneCycleLR, max_lr=0.1, total_steps=4)))) == 4


def test_a_resumed_fit_ends_where_a_whole_one_does(kind, tmp_path):
    def fitted(epochs, **options):
        task, trainer = task_of(kind, scheduler=None), trainer_of(tmp_path, max_epochs=epochs)
        if kind == "segmentation":
            task.loss.sampled = 1
        trainer.fit(task, loader_of(kind), **options)
        trainer.save_checkpoint(tmp_path / f"{epochs}.ckpt")
        return weights_of(task)

    fitted(1)
    torch.testing.assert_close(fitted(2, ckpt_path=tmp_path / "1.ckpt"), fitted(2))


def test_images_of_different_sizes_score_as_each_does_alone(kind, tmp_path):
    items = items_of(kind, 2) + items_of(kind, 2, size=(64, 40))
    mixed, alone = (
        DataLoader(items, batch_size=n, collate_fn=lambda b: list(zip(*b, strict=True)))
        for n in (4, 1)
    )
    task, trainer = task_of(kind, lr=0.02), trainer_of(tmp_path)
    trainer.fit(task, mixed)
    assert trainer.test(task, mixed, verbose=False) == trainer.test(task, alone, verbose=False)


def test_a_label_past_the_last_class_is_named(kind, tmp_path):
    (image, target), *_ = items = items_of(kind, 2)
    items[0] = image, target | {"labels": torch.tensor([3])} if kind == "detection" else 3 * target
    loader = DataLoader(items, batch_size=2, collate_fn=loader_of(kind).collate_fn)
    with pytest.raises(ValueError, match=r"Labels run from . to 3"):
        trainer_of(tmp_path).fit(task_of(kind), loader)


def test_several_loaders_are_scored_apart_and_the_first_chooses(kind, tmp_path):
    task, name = task_of(kind, lr=0.02, optimizer=Muon), figure_of(kind)
    blank = [(0 * image, target) for image, target in items_of(kind, 4)]
    loaders = [
        loader_of(kind, 4),
        DataLoader(blank, batch_size=4, collate_fn=loader_of(kind).collate_fn),
    ]
    trainer = trainer_of(tmp_path, max_epochs=4, check_val_every_n_epoch=4)
    trainer.fit(task, loader_of(kind, 64), loaders)
    logged = {key: float(value) for key, value in trainer.callback_metrics.items()}
    alone = [trainer.test(task, each, verbose=False)[0][f"test/{name}"] for each in loaders]
    assert alone[0] > alone[1]
    assert [logged[f"val/{name}/dataloader_idx_{n}"] for n in (0, 1)] == alone
    assert logged[f"val/{name}"] == alone[0] == pytest.approx(task.card.scores["val"][name])


@pytest.mark.parametrize("scaled", [lambda x: 255 * x, lambda x: (x - 0.45) / 0.23])
def test_images_that_do_not_run_from_0_to_1_are_refused(kind, scaled, tmp_path):
    items = [(scaled(image), target) for image, target in items_of(kind, 2)]
    loader, task = (
        DataLoader(items, batch_size=2, collate_fn=loader_of(kind).collate_fn),
        task_of(kind),
    )
    trainer_of(tmp_path).predict(task, loader_of(kind, 2))
    for stage in ("fit", "test", "predict"):
        with pytest.raises(InputError, match="floats from 0 to 1"):
            getattr(trainer_of(tmp_path), stage)(task, loader)


def test_a_network_of_another_kind_is_named(kind):
    for other in KINDS.keys() - {kind}:
        with pytest.raises(InputError, match=type(network := task_of(other).network).__name__):
            KINDS[kind][0](network)
