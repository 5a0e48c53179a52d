"""Score a checkpoint on labelled images."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from railzoo.core.errors import InputError
from railzoo.engine.examples import plot_examples
from railzoo.engine.options import Options, Recipes, as_flags, recipe_files
from railzoo.engine.quiet import contained
from railzoo.engine.recipes import Recipe
from railzoo.engine.reopening import reopen, warn_of_unused
from railzoo.engine.results import ScoredSplit
from railzoo.io.files import unused
from railzoo.models.checkpoint import BEST, Checkpoint, read_checkpoint
from railzoo.tasks.checkpoints import run_of


def test(
    checkpoint: str | Path | None = None,
    data: str | Path | None = None,
    out: str | Path | None = None,
    options: Options = (),
    recipe: Recipes | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """Score the test split, with the run's own DataModule and metrics.

    It writes `scores.json`, plots, a gallery of the worst mistakes and the predictions as COCO
    JSON, and returns the content of the first.

    Args:
        checkpoint: A run, a checkpoint or `shipped`. By default the run in `out`.
        data: The labelled images. By default those that the run was trained on.
        out: Results go to a new folder in it. By default it is the run.
        options: Overrides, such as `{"data.frame_noise": 0.05}`.
        recipe: Settings for data and metrics. The network is always the checkpoint's.
        trust: Let the checkpoint and its run name classes from outside railzoo.
    """
    return _score("test", checkpoint, data, out, options, recipe, trust)


def validate(
    checkpoint: str | Path | None = None,
    data: str | Path | None = None,
    out: str | Path | None = None,
    options: Options = (),
    recipe: Recipes | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """As `test`, on the validation split."""
    return _score("val", checkpoint, data, out, options, recipe, trust)


@contained()
def _score(
    split: str,
    checkpoint: str | Path | None,
    data: str | Path | None,
    out: str | Path | None,
    options: Options,
    recipe: Recipes | None,
    trust: bool,
) -> dict[str, Any]:
    files, flags = recipe_files(recipe or []), with_data(data, options)
    stored = find_checkpoint(checkpoint, out, files)
    cli = reopen(stored, files, flags, trust)
    warn_of_unused(flags)
    scored = _run(cli, stored, split, trust)
    if not cli.trainer.is_global_zero:
        return scored.scores()
    folder = results_folder(out, stored.path, split)
    scored.write_predictions(folder)
    scored.write_gallery(folder)
    plot_examples(cli.model, cli.datamodule, split, folder)
    return scored.write_scores(folder)


@contained()
def quick_scores(
    split: str, checkpoint: str, flags: Sequence[str], trust: bool, results: Path | None = None
) -> dict[str, Any]:
    """The scores as `test` gives them. Only the predictions are written, if `results` is given."""
    stored = read_checkpoint(checkpoint)
    scored = _run(reopen(stored, [], flags, trust), stored, split, trust)
    if results:
        scored.write_predictions(results)
    return scored.scores()


@contained()
def scored_images(
    checkpoint: str | Path, data: str | None, split: str, trust: bool = False
) -> list[Path]:
    """The images of one split of a model's data."""
    module = reopen(read_checkpoint(checkpoint), [], with_data(data, ()), trust).datamodule
    return [sample.image for sample in module.samples(split)]


def with_data(data: str | Path | None, options: Options) -> list[str]:
    """The flags for a folder of data, if there is one, and for `options`."""
    return [*as_flags({"data.root": data} if data else {}), *as_flags(options)]


def find_checkpoint(
    checkpoint: str | Path | None, out: str | Path | None, recipes: Sequence[Path]
) -> Checkpoint:
    """The one that is named; or else that of the run in `out`, or of the last recipe's run."""
    places = [Path(out).expanduser()] if out else []
    places += [file.parent for file in recipes[-1:]]
    runs = [place for place in places if (place / BEST).is_file()]
    if not (checkpoint or runs):
        raise InputError("No model given. Add --ckpt_path with a run, a checkpoint or `shipped`.")
    if checkpoint == "shipped" and recipes:
        task: Any = Recipe(recipes, []).model
        return read_checkpoint("shipped", task.kind)
    return read_checkpoint(checkpoint or runs[0])


def results_folder(out: str | Path | None, model: Path, name: str) -> Path:
    """A new folder in `out`, or else in the model's run, or else in `runs`."""
    return unused(Path(out or run_of(model) or "runs").expanduser() / name)


def _run(cli: Recipe, stored: Checkpoint, split: str, trust: bool) -> ScoredSplit:
    task: Any = cli.model
    task.restore(stored.stage(task.kind), trust)
    stage = cli.trainer.test if split == "test" else cli.trainer.validate
    stage(task, datamodule=cli.datamodule, verbose=False)
    return ScoredSplit.of(task, cli.datamodule, split)
