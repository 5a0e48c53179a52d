"""Score a checkpoint on labelled pictures, or run it on unlabelled ones."""

from functools import partial
from pathlib import Path
from typing import Any

from railzoo.bogie.api import inspect_bogie
from railzoo.core.errors import InputError
from railzoo.core.shipped import DEFAULT_RECIPE
from railzoo.engine.quiet import quiet_libraries
from railzoo.engine.recipes import Options, Recipe, Recipes, as_flags, recipe_files
from railzoo.engine.results import scores_of, write_results
from railzoo.io.files import unused
from railzoo.rail.api import inspect_rail
from railzoo.rail.predictor import RailDetector
from railzoo.tasks.checkpoints import BEST, Checkpoint, data_settings, read_checkpoint, run_of
from railzoo.tasks.predicting import checkpoint_model


@quiet_libraries()
def _score(
    split: str,
    checkpoint: str | Path | None = None,
    data: str | Path | None = None,
    out: str | Path | None = None,
    options: Options = (),
    recipe: Recipes | None = None,
    trust: bool = False,
) -> dict[str, Any]:
    """Score one split, write the figures and plots, and return the content of `scores.json`.

    Args:
        checkpoint: A run, a checkpoint or `shipped`. By default the run in `out`.
        data: The labelled pictures. By default those that the run was trained on.
        out: Results go to a new folder in it. By default it is the run.
        options: Overrides, such as `{"data.frame_noise": 0.05}`.
        recipe: Settings for data and metrics. The network is always the checkpoint's.
        trust: Let the checkpoint name network classes from outside railzoo.
    """
    cli, stored, base = _open(checkpoint, data, out, options, recipe)
    return write_results(
        _run(cli, stored, split, trust), cli.datamodule, split, unused(base / split)
    )


@quiet_libraries()
def quick_scores(
    split: str, checkpoint: str | Path, options: Options, trust: bool = False
) -> dict[str, Any]:
    """As `test` gives them, with nothing written."""
    cli, stored, _ = _open(checkpoint, None, None, options, None)
    return scores_of(_run(cli, stored, split, trust), cli.datamodule, split)


def scored_pictures(checkpoint: str, data: str | None, split: str) -> tuple[str, list[Path]]:
    """The name of a model's data, and the pictures of one split."""
    module = _open(checkpoint, data, None, (), None)[0].datamodule
    return module.title, [sample.image for sample in module.samples(split)]


def _run(cli: Recipe, stored: Checkpoint, split: str, trust: bool) -> Any:
    task: Any = cli.model
    task.restore(stored.stage(task.kind), trust)
    stage = cli.trainer.test if split == "test" else cli.trainer.validate
    stage(task, datamodule=cli.datamodule, verbose=False)
    return task


validate = partial(_score, "val")
test = partial(_score, "test")
validate.__doc__ = test.__doc__ = _score.__doc__


@quiet_libraries()
def predict(
    checkpoint: str | Path | None = None,
    data: str | Path | None = None,
    out: str | Path | None = None,
    options: Options = (),
    recipe: Recipes | None = None,
    trust: bool = False,
) -> Any:
    """Inspect every picture in `data` with a checkpoint. The arguments are those of `test`."""
    cli, stored, base = _open(checkpoint, data, out, options, recipe)
    if not (root := getattr(cli.datamodule, "root", None)):
        raise InputError("No pictures given. Add --data.root.")
    model, folder = checkpoint_model(stored, trust), unused(base / "predict")
    if isinstance(model, RailDetector):
        return inspect_rail(root, folder, model)
    return inspect_bogie(root, folder, model)


def _open(
    checkpoint: str | Path | None,
    data: str | Path | None,
    out: str | Path | None,
    options: Options,
    recipe: Recipes | None,
) -> tuple[Recipe, Checkpoint, Path]:
    files, out = recipe_files(recipe or []), out and Path(out).expanduser()
    runs = [
        Path(place)
        for place in (out, *(f.parent for f in files[-1:]))
        if place and Path(place, BEST).is_file()
    ]
    if not (checkpoint or runs):
        raise InputError("No model given. Add --ckpt_path with a run, a checkpoint or `shipped`.")
    wanted: Any = Recipe(files, []).model if files and checkpoint == "shipped" else None
    stored = read_checkpoint(checkpoint or runs[0], wanted.kind if wanted else "detection")
    files = files or recipe_files(scoring_recipe(stored))
    run = run_of(stored.path)
    # The run's own split, or pictures that it was trained on could be scored.
    settings = (data_settings(run) if run else {}) | ({"root": data} if data else {})
    flags = as_flags({f"data.{name}": value for name, value in settings.items()})
    cli = Recipe(files, flags + as_flags(options))
    cli.datamodule.run = run
    return cli, stored, Path(out or run or "runs")


def scoring_recipe(stored: Checkpoint) -> str:
    """One whose data and metrics suit a checkpoint."""
    if stored.card.task != "detection":
        return "bogie/b-unet" if stored.card.task == "segmentation" else "bogie/b-mhac"
    return DEFAULT_RECIPE if stored.card.plan.columns_alike else "bogie/yolov2"
