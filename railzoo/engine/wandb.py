"""Weights & Biases, for runs that ask for it. It never asks for a login."""

import logging
import os
from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from lightning.pytorch.loggers import WandbLogger

from railzoo.core.detections import Detections
from railzoo.engine.recipes import Recipe
from railzoo.engine.results import examples_of
from railzoo.report.plots import Example
from railzoo.tasks.checkpoints import BEST

log = logging.getLogger(__name__)


def asks_for_wandb(flags: Sequence[str]) -> bool:
    """As `--wandb`, or as `--wandb=true` from a mapping of options."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--wandb", nargs="?", const="true", default="false")
    return parser.parse_known_args(flags)[0].wandb.lower() in ("true", "yes")


def start_run(folder: Path, name: str, config: dict[str, Any]) -> Any:
    """Online if this machine is logged in and `WANDB_MODE` allows it; otherwise in `folder`."""
    import wandb

    mode: Any = os.environ.get("WANDB_MODE", "online")
    if mode not in ("offline", "dryrun", "disabled") and not wandb.login(
        prompt=False, verify=False
    ):
        log.info("Not logged in to W&B, so logging offline. `wandb sync` uploads it later.")
        mode = "offline"
    folder.mkdir(parents=True, exist_ok=True)
    # Only what is logged here is sent: nothing of the machine, its console or its repository.
    settings = wandb.Settings(
        x_disable_stats=True,
        x_disable_meta=True,
        x_disable_machine_info=True,
        disable_git=True,
        console="off",
        quiet=True,
    )
    project = os.environ.get("WANDB_PROJECT", "railzoo")
    return wandb.init(
        project=project, dir=folder, name=name, config=config, mode=mode, settings=settings
    )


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
            run.log_artifact(folder / BEST, name=f"model-{run.id}", type="model")

        yield log_results


def log_table(folder: Path, headings: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    import wandb

    with start_run(folder, folder.name, {}) as run:
        run.log({"comparison": wandb.Table(list(headings), [list(row) for row in rows])})


def _image(example: Example, classes: Sequence[str]) -> Any:
    import wandb

    def boxes(found: Detections) -> dict[str, Any]:
        data = [
            {
                "position": dict(zip(("minX", "minY", "maxX", "maxY"), box, strict=True)),
                "domain": "pixel",
                "class_id": label + 1,
                "scores": {"score": score},
            }
            for box, label, score in zip(
                found.xyxy.tolist(), found.labels.tolist(), found.scores.tolist(), strict=True
            )
        ]
        return {"box_data": data, "class_labels": names}

    names = dict(enumerate(["background", *classes]))
    masks = {
        key: {"mask_data": class_map, "class_labels": names}
        for key, class_map in zip(("labelled", "found"), example.maps or (), strict=False)
    }
    both = {"labelled": boxes(example.target), "found": boxes(example.found)}
    return wandb.Image(example.pixels, caption=example.name, boxes=both, masks=masks or None)
