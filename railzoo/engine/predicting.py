"""Run a model on unlabelled images."""

from pathlib import Path
from typing import Any

from railzoo.core.errors import InputError
from railzoo.core.jobs import job_for
from railzoo.engine.options import Options, Recipes, flag_names, recipe_files
from railzoo.engine.quiet import contained
from railzoo.engine.reopening import reopen, warn_of_unused
from railzoo.engine.scoring import find_checkpoint, results_folder, with_data
from railzoo.runtime.loading import load
from railzoo.tasks.predicting import checkpoint_model

USED = ("data.root", "trainer.accelerator")


@contained()
def predict(
    checkpoint: str | Path | None = None,
    data: str | Path | None = None,
    out: str | Path | None = None,
    options: Options = (),
    recipe: Recipes | None = None,
    trust: bool = False,
    device: str | None = None,
) -> Any:
    """Run a model on every image in `data`. The result lists what was `not_inspected`.

    A detector inspects them as `inspect_rail` does. A segmenter writes a mask for each. One with a
    classifier also examines them as `inspect_bogie` does.

    Args:
        checkpoint: A run, a checkpoint, an ONNX file or `shipped`. By default the run in `out`.
        data: The folder of images. By default those that the run was trained on.
        out: Results go to a new folder in it. By default it is the run.
        options: As for `test`. Only `data.root` and `trainer.accelerator` have an effect.
        recipe: As for `test`.
        trust: Let the checkpoint and its run name classes from outside railzoo.
        device: Where the network runs, as for `load`.
    """
    files, flags = recipe_files(recipe or []), with_data(data, options)
    root, path = data, Path(checkpoint or "")
    if is_exported := path.suffix.lower() == ".onnx":
        model = load(path, device=device)
    else:
        stored = find_checkpoint(checkpoint, out, files)
        cli, path = reopen(stored, files, flags, trust), stored.path
        if not device and cli.config.trainer.accelerator != "auto":
            device = str(cli.trainer.strategy.root_device)
        root, model = cli.datamodule.root, checkpoint_model(stored, trust, device)
    if not root:
        raise InputError("No images given. Add --data.root.")
    used = USED[:1] if is_exported else USED
    warn_of_unused(flags, [name for name in flag_names(flags) if name not in used])
    job = job_for(model.card.task)
    if not job.predict:
        raise InputError(f"This model only inspects. Use `railzoo inspect {job.name}`.")
    return job.predict(root, results_folder(out, path, "predict"), model)
