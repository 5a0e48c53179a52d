"""Train a recipe into a run folder."""

from pathlib import Path
from typing import Any

from lightning.pytorch.callbacks import ModelCheckpoint

from railzoo.api.recipes import Options, Recipe, Recipes, as_flags, quiet_libraries, recipe_files
from railzoo.api.results import write_results
from railzoo.core.errors import InputError
from railzoo.core.shipped import DEFAULT_RECIPE
from railzoo.io.files import is_taken, unused, write_text
from railzoo.report.plots import plot_curves
from railzoo.tasks.checkpoints import BEST, CONFIG, LAST, read_checkpoint
from railzoo.tasks.recording import History, Progress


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
    checkpoint = Path(out or "", LAST) if resume is True else Path(resume) if resume else None
    if checkpoint and checkpoint.is_dir():
        checkpoint /= LAST
    earlier = checkpoint.absolute().parents[1] if checkpoint else None
    if earlier and not (earlier / CONFIG).is_file():
        raise InputError(f"{earlier} holds no run to resume. To fine-tune, use --model.start_from.")
    files = recipe_files(recipe or ([] if earlier else DEFAULT_RECIPE))
    run = Path(out or earlier or unused(Path("runs", files[0].stem))).absolute()
    if run != earlier and is_taken(run):
        raise InputError(f"{run} is not empty. Choose another --out, or add --resume to go on.")
    if earlier:
        files.append(earlier / CONFIG)

    history = History(run / "metrics.csv")
    flags = [*as_flags({"data.root": data} if data else {}), *as_flags(options)]
    cli = Recipe(files, flags, [history, Progress(), *_savers(run)])
    task: Any = cli.model
    task.network_config = cli.network_config()
    if resume is True and checkpoint and not checkpoint.exists():
        checkpoint = None  # killed within its first epoch
    if checkpoint:
        task.restore(read_checkpoint(checkpoint), trust)
    task.prepare(cli.datamodule)  # bad data or parts fail here, before the folder is made
    write_text(run / CONFIG, cli.resolved())
    cli.trainer.fit(task, datamodule=cli.datamodule, ckpt_path=checkpoint, weights_only=True)

    if cli.config.trainer.fast_dev_run:
        return run
    if not (run / BEST).is_file():
        raise InputError(f"{run}: the run ended before a validation. Give it a larger budget.")
    task.restore(read_checkpoint(run), trust=True)
    cli.trainer.validate(task, datamodule=cli.datamodule, verbose=False)
    plot_curves(history.rows, run / "curves.png")
    write_results(task, cli.datamodule, "val", run)
    return run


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
