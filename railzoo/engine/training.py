"""Train a recipe into a run folder."""

import logging
import os
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.callbacks import ModelCheckpoint

from railzoo.annotations.records import SPLIT
from railzoo.core.errors import InputError
from railzoo.core.shipped import DEFAULT_RECIPE
from railzoo.engine.quiet import quiet_libraries
from railzoo.engine.recipes import Options, Recipe, Recipes, as_flags, recipe_files
from railzoo.engine.results import SCORES, write_results
from railzoo.engine.wandb import tracked
from railzoo.io.documents import write_json
from railzoo.io.files import is_taken, unused, write_text
from railzoo.report.plots import plot_curves
from railzoo.tasks import ClassificationTask
from railzoo.tasks.callbacks import FiniteLoss, ReseedOnResume, ThreadLimiter
from railzoo.tasks.checkpoints import BEST, CONFIG, LAST, read_checkpoint
from railzoo.tasks.recording import History, Progress

log = logging.getLogger(__name__)

SHARED_DATA = ("root", "width", "group", "split_seed", "validate_on", "train_frames", "workers")
SHARED_TRAINER = ["accelerator", "devices", "num_nodes", "strategy", "max_epochs", "max_steps"]
SHARED_TRAINER += ["limit_train_batches", "limit_val_batches"]


@quiet_libraries()
def fit(
    recipe: Recipes | None = None,
    data: str | Path | None = None,
    out: str | Path | None = None,
    options: Options = (),
    resume: bool | str | Path = False,
    trust: bool = False,
) -> Path:
    """Train, and return the run's folder.

    Args:
        recipe: A recipe's path or shipped name, or several. By default `rail/fast`.
        data: The folder of labelled pictures.
        out: A new folder for the run. By default one below `runs`.
        options: Overrides, such as `{"trainer.max_time": "00:00:05:00"}`.
        resume: Go on from the last checkpoint in `out`, or from the checkpoint given.
        trust: Let that checkpoint name network classes from outside railzoo.
    """
    if resume is True and out is None:
        raise InputError("--resume needs --out, the folder of the run to go on with.")
    given = Path(out or "", LAST) if resume is True else resume
    checkpoint = Path(given).expanduser() if given else None
    if checkpoint and checkpoint.is_dir():
        checkpoint /= LAST
    earlier = checkpoint.absolute().parents[1] if checkpoint else None
    if earlier and not (earlier / CONFIG).is_file():
        raise InputError(f"{earlier} holds no run to resume. To fine-tune, use --model.start_from.")
    files = recipe_files(recipe or ([] if earlier else DEFAULT_RECIPE))
    # Sweep agents that start together must not choose the same folder.
    name = "-".join([files[0].stem, *os.environ.get("WANDB_RUN_ID", "").split()]) if files else ""
    run = Path(out or earlier or unused(Path("runs", name))).expanduser().absolute()
    if earlier:
        files.append(earlier / CONFIG)
    cli = Recipe(files, [*as_flags({"data.root": data} if data else {}), *as_flags(options)])
    trainer, history = cli.trainer, History(run / "metrics.csv")
    if trainer.is_global_zero and run != earlier and is_taken(run):
        raise InputError(f"{run} is not empty. Choose another --out, or add --resume to go on.")
    task: Any = cli.model
    task.check(cli.datamodule)
    cli.datamodule.run = earlier
    if resume is True and checkpoint and not checkpoint.exists():
        checkpoint = None  # killed within its first epoch
    if checkpoint:
        task.restore(read_checkpoint(checkpoint), trust)
    elif isinstance(task, ClassificationTask) and (source := cli.config.segmenter.source):
        if cli.first_share():
            source, trust = _fit_segmenter(cli, run), True
        task.use_segmenter(read_checkpoint(source, "segmentation"), trust)
    elif isinstance(task, ClassificationTask):
        raise InputError("A classifier needs a segmenter. Set --segmenter.source.")
    # Bad data or parts fail here, before the folder is made.
    task.match_data(cli.datamodule)
    task.prepare(cli.datamodule)
    cli.datamodule.frames("val")
    _write_config(cli, run)

    savers = _savers(run)
    if task.start_from and not checkpoint and not cli.config.trainer.fast_dev_run:
        _keep_start(cli, savers[0], run)
    guards = [ThreadLimiter(), FiniteLoss(), ReseedOnResume()]
    trainer.callbacks += [history, Progress(), *guards, *savers]  # type: ignore[attr-defined]
    with tracked(cli, run) as log_results:
        trainer.fit(task, datamodule=cli.datamodule, ckpt_path=checkpoint, weights_only=True)
        run = trainer.strategy.broadcast(run)
        if cli.config.trainer.fast_dev_run:
            return run
        # Other machines may not see the first one's disk.
        best = read_checkpoint(run) if trainer.is_global_zero and (run / BEST).is_file() else None
        if not (best := trainer.strategy.broadcast(best)):
            raise InputError(f"{run}: the run ended before a validation. Give it a larger budget.")
        if task.start_from and not best.card.training.get("crops_seen"):
            log.warning("No epoch was better than the starting model, so that is kept as the best.")
        task.restore(best, trust=True)
        trainer.validate(task, datamodule=cli.datamodule, verbose=False)
        if trainer.is_global_zero:
            plot_curves(history.rows, run / "curves.png")
            write_results(task, cli.datamodule, "val", run)
            log_results()
        trainer.strategy.barrier()
    return run


def finish(recipe: Recipes, out: Path, options: Options, trust: bool = False) -> Path:
    """Train into `out`, going on with what is there. A finished run is left as it is."""
    if (out / SCORES).is_file():
        return out
    if (out / CONFIG).is_file():
        return fit(out=out, resume=True, trust=True)
    return fit(recipe, None, out, options, trust=trust)


def _keep_start(cli: Recipe, saver: ModelCheckpoint, run: Path) -> None:
    """Score the starting model and save it as the best, which only a better epoch then replaces."""
    task: Any = cli.model
    if isinstance(task, ClassificationTask):
        task.eval().calibrate(cli.datamodule)
    cli.trainer.validate(task, datamodule=cli.datamodule, verbose=False)
    task.choose_threshold()
    task.card.scores = {"val": (figures := task.figures())}
    task.card.training["start_accuracy"] = accuracy = task.accuracy(figures)
    shown = (f"val/{name} {figures[name]:.3f}" for name in task.judged_by if name in figures)
    log.info("The starting model: %s", ", ".join(shown))
    cli.trainer.save_checkpoint(path := str(run / BEST))
    score = torch.tensor(accuracy)
    best = {"best_model_path": path, "best_model_score": score, "best_k_models": {path: score}}
    saver.load_state_dict(
        saver.state_dict() | best | {"kth_best_model_path": path, "kth_value": score}
    )


def _write_config(cli: Recipe, run: Path) -> None:
    if cli.trainer.is_global_zero:
        write_text(run / CONFIG, cli.resolved())
        write_json(run / SPLIT, cli.datamodule.record())


def _fit_segmenter(cli: Recipe, run: Path) -> Path:
    """On the same data and devices, with its share of the budget."""
    config, (images, seconds) = cli.config, cli.budget(cli.first_share())
    shared = {
        "seed_everything": config.seed_everything,
        "max_images": images,
        "trainer.max_time": seconds and {"seconds": round(seconds)},
        "model.start_from": config.model.init_args.start_from,
        **{f"data.{name}": config.data.init_args.get(name) for name in SHARED_DATA},
        **{f"trainer.{name}": config.trainer[name] for name in SHARED_TRAINER},
    }
    plain = {k: v for k, v in shared.items() if isinstance(v, str | int | float | list | dict)}
    recipe_files(config.segmenter.source)
    cli.datamodule.samples("val")  # bad data fails here, before the folder is made
    _write_config(cli, run)
    options = plain | config.segmenter.options
    return finish(config.segmenter.source, run / "segmenter", options)


def _savers(run: Path) -> list[ModelCheckpoint]:
    """The best first, so that the last one's state knows of it."""
    return [
        ModelCheckpoint(
            (run / name).parent,
            Path(name).stem,
            monitor=monitor,
            mode="max",
            save_on_train_epoch_end=True,
            enable_version_counter=False,
        )
        for name, monitor in ((BEST, "val/fitness"), (LAST, None))
    ]
