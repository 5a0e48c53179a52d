"""Train a recipe into a run folder."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from lightning import Callback
from lightning.pytorch.callbacks import ModelCheckpoint

from railzoo.annotations.records import SPLIT
from railzoo.core.errors import InputError
from railzoo.core.shipped import DEFAULT_RECIPE
from railzoo.engine.examples import plot_examples
from railzoo.engine.first_stage import segmenter_options
from railzoo.engine.options import Options, Recipes, recipe_files
from railzoo.engine.quiet import contained
from railzoo.engine.recipes import Recipe
from railzoo.engine.results import SCORES, ScoredSplit
from railzoo.engine.resuming import callbacks_for_changes, warn_of_recipes
from railzoo.engine.scoring import with_data
from railzoo.engine.wandb import tracked
from railzoo.io.documents import write_json
from railzoo.io.files import is_taken, unused, write_text
from railzoo.models.config import working_folder_importable
from railzoo.report.plots import plot_curves
from railzoo.tasks.callbacks import FiniteLoss, ReseedOnResume, ThreadLimiter
from railzoo.tasks.checkpoints import BEST, CONFIG, LAST, read_checkpoint
from railzoo.tasks.recording import History, Progress

log = logging.getLogger(__name__)

FIRST_STAGE = "segmenter"  # its run's folder, in the classifier's


@contained()
@working_folder_importable()  # for loader processes, which import a recipe's classes again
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
        data: The folder of labelled images.
        out: A new folder for the run. By default one below `runs`.
        options: Overrides, such as `{"trainer.max_time": "00:00:05:00"}`.
        resume: Go on from the last checkpoint in `out`, or from the checkpoint given. `options`
            may change the budget, the optimiser and the like, but not the network or the split.
        trust: Let that checkpoint name network classes from outside railzoo.
    """
    checkpoint = _checkpoint_to_resume(resume, out)
    earlier = checkpoint.absolute().parents[1] if checkpoint else None
    if earlier and not (earlier / CONFIG).is_file():
        raise InputError(f"{earlier} holds no run to resume. To fine-tune, use --model.start_from.")
    files, flags = (
        recipe_files(recipe or ([] if earlier else DEFAULT_RECIPE)),
        with_data(data, options),
    )
    # Sweep agents that start together must not choose the same folder.
    name = "-".join([files[0].stem, *os.environ.get("WANDB_RUN_ID", "").split()]) if files else ""
    run = Path(out or earlier or unused(Path("runs", name))).expanduser().absolute()
    cli = Recipe([*files, earlier / CONFIG] if earlier else files, flags)
    if cli.trainer.is_global_zero and run != earlier and is_taken(run):
        raise InputError(f"{run} is not empty. Choose another --out, or add --resume to go on.")
    task: Any = cli.model
    task.check(cli.datamodule)
    cli.datamodule.run, changes = earlier, []
    if earlier:
        warn_of_recipes(files, flags, cli.settings())
    if resume is True and checkpoint and not checkpoint.exists():
        checkpoint = None  # killed within its first epoch
    if earlier and (checkpoint or (earlier / FIRST_STAGE / LAST).exists()):
        changes = callbacks_for_changes(earlier, cli.settings())
    if checkpoint:
        task.restore(read_checkpoint(checkpoint), trust)
    elif hasattr(task, "use_segmenter"):
        _give_segmenter(cli, flags, run, trust)
    # Bad data or parts fail here, before the folder is made.
    task.match_data(cli.datamodule)
    task.prepare(cli.datamodule)
    cli.datamodule.frames("val")
    _write_config(cli, run)
    return _train(cli, run, checkpoint, changes)


def finish(recipe: Recipes, out: Path, options: Options, trust: bool = False) -> Path:
    """Train into `out`, going on with what is there. A finished run is left as it is."""
    if (out / SCORES).is_file():
        return out
    if (out / CONFIG).is_file():
        return fit(out=out, options=options, resume=True, trust=True)
    return fit(recipe, None, out, options, trust=trust)


def _checkpoint_to_resume(resume: bool | str | Path, out: str | Path | None) -> Path | None:
    if not resume:
        return None
    if resume is True and out is None:
        raise InputError("--resume needs --out, the folder of the run to go on with.")
    given = Path(out or "", LAST) if resume is True else Path(resume)
    return given.expanduser() / LAST if given.expanduser().is_dir() else given.expanduser()


def _give_segmenter(cli: Recipe, flags: Sequence[str], run: Path, trust: bool) -> None:
    """Give a classifier its segmenter, which is trained first if it is named by a recipe."""
    task: Any = cli.model
    if not (source := cli.config.segmenter.source):
        raise InputError("A classifier needs a segmenter. Set --segmenter.source.")
    if cli.first_share():
        recipe_files(source)
        cli.datamodule.samples("val")  # bad data fails here, before the folder is made
        _write_config(cli, run)
        source, trust = finish(source, run / FIRST_STAGE, segmenter_options(cli, flags)), True
    task.use_segmenter(read_checkpoint(source, "segmentation"), trust)


def _train(cli: Recipe, run: Path, checkpoint: Path | None, changes: list[Callback]) -> Path:
    task: Any = cli.model
    trainer, history, savers = cli.trainer, History(run / "metrics.csv"), _savers(run)
    is_trial = cli.config.trainer.fast_dev_run
    if task.start_from and not checkpoint and not is_trial:
        _keep_start(cli, savers[0], run)
    guards = [ThreadLimiter(), FiniteLoss(), ReseedOnResume()]
    trainer.callbacks += [history, Progress(), *guards, *changes, *savers]  # type: ignore[attr-defined]
    with tracked(cli, run) as log_results:
        trainer.fit(task, datamodule=cli.datamodule, ckpt_path=checkpoint, weights_only=True)
        run = trainer.strategy.broadcast(run)
        if is_trial:
            if run.name == FIRST_STAGE:  # Lightning saves nothing, but the classifier needs it
                trainer.save_checkpoint(run / BEST)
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
            plot_examples(task, cli.datamodule, "val", run)
            ScoredSplit.of(task, cli.datamodule, "val").write_scores(run)
            log_results()
        trainer.strategy.barrier()
    return run


def _keep_start(cli: Recipe, saver: ModelCheckpoint, run: Path) -> None:
    """Score the starting model and save it as the best, which only a better epoch then replaces."""
    task: Any = cli.model
    if hasattr(task, "calibrate"):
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
