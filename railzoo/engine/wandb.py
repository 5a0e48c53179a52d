"""Weights & Biases, for runs that ask for it. It never asks for a login."""

import logging
from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import yaml
from lightning.pytorch.loggers import WandbLogger

from railzoo.core.detections import Detections
from railzoo.engine.examples import examples_of
from railzoo.engine.recipes import Recipe
from railzoo.report.plots import Example
from railzoo.tasks.checkpoints import BEST

log = logging.getLogger(__name__)

LOCAL_MODES = ("offline", "dryrun", "disabled")
ANONYMOUS = "railzoo"  # in place of the host's and the program's name


def asks_for_wandb(flags: Sequence[str]) -> bool:
    """As `--wandb`, or as `--wandb=true` from a mapping of options."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--wandb", nargs="?", const="true", default="false")
    return parser.parse_known_args(flags)[0].wandb.lower() in ("true", "yes")


def start_run(folder: Path, name: str, config: dict[str, Any]) -> Any:
    """Start a W&B run: online if this machine is logged in and W&B's own mode allows it.

    That mode is set by `WANDB_MODE`, `wandb offline` or `wandb disabled`. An offline run is
    written to `folder`.
    """
    import wandb

    # Only what is logged here is sent: nothing of the machine, its console or its repository.
    settings = wandb.Settings(
        host=ANONYMOUS,
        program=ANONYMOUS,
        docker="",
        x_disable_stats=True,
        x_disable_meta=True,
        x_disable_machine_info=True,
        x_save_requirements=False,
        disable_git=True,
        save_code=False,
        sagemaker_disable=True,
        console="off",
        quiet=True,
    )
    shared = wandb.setup(settings).settings  # with its files and variables read
    mode: Any = shared.mode
    if mode not in LOCAL_MODES and not wandb.login(prompt=False, verify=False):
        log.info("Not logged in to W&B, so logging offline. `wandb sync` uploads it later.")
        mode = "offline"
    folder.mkdir(parents=True, exist_ok=True)
    return wandb.init(
        project=shared.project or "railzoo",
        dir=folder,
        name=name,
        config=without_folders(config),
        mode=mode,
        settings=settings,
    )


def without_folders(value: Any) -> Any:
    """A copy in which each absolute path is cut to its last name, since folders name the user."""
    if isinstance(value, dict):
        return {without_folders(key): without_folders(each) for key, each in value.items()}
    if isinstance(value, list):
        return [without_folders(each) for each in value]
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value


@contextmanager
def tracked(cli: Recipe, folder: Path) -> Iterator[Callable[[], None]]:
    """Log settings and metrics. What it yields logs the pictures just scored, and the model."""
    if not (cli.config.wandb and cli.trainer.is_global_zero):
        yield lambda: None
        return
    task: Any = cli.model
    with start_run(folder, folder.name, {"recipe": yaml.safe_load(cli.resolved())}) as run:
        cli.trainer.loggers = [*cli.trainer.loggers, WandbLogger(experiment=run)]

        def log_results() -> None:
            examples = examples_of(task, cli.datamodule, "val")
            run.log({"val/examples": [_image(each, task.scored_classes) for each in examples]})
            run.log_artifact(_model_artifact(folder / BEST, f"model-{run.id}"))

        yield log_results


def log_table(folder: Path, headings: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    import wandb

    with start_run(folder, folder.name, {}) as run:
        run.log({"comparison": wandb.Table(list(headings), [list(row) for row in rows])})


def _model_artifact(checkpoint: Path, name: str) -> Any:
    import wandb

    artifact = wandb.Artifact(name, type="model")
    with artifact.new_file(checkpoint.name, "wb") as file:
        torch.save(without_folders(torch.load(checkpoint, "cpu", weights_only=True)), file)
    return artifact


def _image(example: Example, classes: Sequence[str]) -> Any:
    import wandb

    def boxes(detections: Detections) -> dict[str, Any]:
        data = [
            {
                "position": dict(zip(("minX", "minY", "maxX", "maxY"), box, strict=True)),
                "domain": "pixel",
                "class_id": label + 1,
                "scores": {"score": score},
            }
            for box, label, score in zip(
                detections.xyxy.tolist(),
                detections.labels.tolist(),
                detections.scores.tolist(),
                strict=True,
            )
        ]
        return {"box_data": data, "class_labels": names}

    names = dict(enumerate(["background", *classes]))
    masks = {
        key: {"mask_data": class_map, "class_labels": names}
        for key, class_map in zip(("labelled", "found"), example.maps or (), strict=False)
    }
    both = {"labelled": boxes(example.target), "found": boxes(example.preds)}
    return wandb.Image(example.pixels, caption=example.name, boxes=both, masks=masks or None)
