"""Score a checkpoint on labelled pictures, or run it on unlabelled ones."""

from functools import partial
from pathlib import Path
from typing import Any

from railzoo.api.inspecting import inspect_rail
from railzoo.api.recipes import Options, Recipe, Recipes, as_flags, quiet_libraries, recipe_files
from railzoo.api.results import write_results
from railzoo.core.errors import InputError
from railzoo.core.findings import Inspection
from railzoo.core.shipped import DEFAULT_RECIPE
from railzoo.io.files import unused
from railzoo.tasks.checkpoints import BEST, Checkpoint, data_settings, read_checkpoint, run_of
from railzoo.tasks.predicting import checkpoint_detector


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
    task: Any = cli.model
    task.restore(stored, trust)
    stage = cli.trainer.test if split == "test" else cli.trainer.validate
    stage(task, datamodule=cli.datamodule, verbose=False)
    return write_results(task, cli.datamodule, split, unused(base / split))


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
) -> Inspection:
    """Inspect every picture in `data` with a checkpoint. The arguments are those of `test`."""
    cli, stored, base = _open(checkpoint, data, out, options, recipe)
    if not (root := getattr(cli.datamodule, "root", None)):
        raise InputError("No pictures given. Add --data.root.")
    return inspect_rail(root, unused(base / "predict"), checkpoint_detector(stored, trust))


def _open(
    checkpoint: str | Path | None,
    data: str | Path | None,
    out: str | Path | None,
    options: Options,
    recipe: Recipes | None,
) -> tuple[Recipe, Checkpoint, Path]:
    files = recipe_files(recipe or DEFAULT_RECIPE)
    runs = [
        Path(place) for place in (out, files[-1].parent) if place and Path(place, BEST).is_file()
    ]
    if not (checkpoint or runs):
        raise InputError("No model given. Add --ckpt_path with a run, a checkpoint or `shipped`.")
    stored = read_checkpoint(checkpoint or runs[0])
    run = run_of(stored.path)
    # The run's own split, or pictures that it was trained on could be scored.
    settings = (data_settings(run) if run else {}) | ({"root": data} if data else {})
    flags = as_flags({f"data.{name}": value for name, value in settings.items()}) + as_flags(
        options
    )
    return Recipe(files, flags), stored, Path(out or run or "runs")
