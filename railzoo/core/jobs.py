"""The table of jobs. Shared code looks a job up here instead of branching on the kind of model.

A job is a package with a module `job` that holds `JOB`. Those inside railzoo are found by that
file, and others by an entry point in the group `railzoo.jobs`.
"""

import logging
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from railzoo.core.errors import InputError

DEFAULT_JOB = "rail"
_PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True)
class Lazy:
    """An object named as `module:name`. It is imported on first use, so `--help` stays quick."""

    path: str

    def resolve(self) -> Any:
        return resolve_name(self.path)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.resolve()(*args, **kwargs)


@dataclass(frozen=True, kw_only=True)
class Job:
    """All that shared code needs to know of one kind of inspection.

    Attributes:
        name: As in `railzoo inspect NAME`, and the folder of its recipes.
        model_does: What its models do, for messages: "outlines bogie parts".
        tasks: The values of `Card.task` that its models have.
        card: Its subclass of `Card`.
        predictor: `(card, onnx_bytes, engine_name)` to a model that is ready to inspect.
        result: The `msgspec.Struct` in its `findings.json`.
        result_key: A key that only its `findings.json` has.
        commands: `(commands: Commands)`, which adds its commands to the parser.
        torch_predictor: As `predictor`, from `(card, networks, engine_name, checkpoint_bytes)`.
        exporter: Its subclass of `railzoo.engine.export.parity.Exporter`.
        predict: `(images, out, model)` for `railzoo predict`, to a result with `not_inspected`.
        outputs: The names of the files that an inspection writes.
        recognises: `(image_path)` to whether that image is plainly an input of this job.
        review: `(review_path, frames, out)`, which writes a saved review as training labels.
        shipped: Its shipped model's path without the suffix, which is `.onnx` and `.ckpt`.
    """

    name: str
    model_does: str
    tasks: tuple[str, ...]
    card: Lazy
    predictor: Lazy
    result: Lazy
    result_key: str
    commands: Lazy
    torch_predictor: Lazy | None = None
    exporter: Lazy | None = None
    predict: Lazy | None = None
    outputs: Lazy | None = None
    recognises: Lazy | None = None
    review: Lazy | None = None
    shipped: Path | None = None

    def shipped_file(self, suffix: str) -> Path:
        """The shipped model as `.onnx` or `.ckpt`."""
        if self.shipped is None:
            raise InputError(f"No {self.name} model is shipped. Train one, and give it as --model.")
        return self.shipped.with_suffix(suffix)


@cache
def jobs() -> dict[str, Job]:
    """Every job by name: the default, railzoo's others, then those of plug-ins."""
    own = sorted(path.parent.name for path in _PACKAGE.glob("*/job.py"))
    table = {name: resolve_name(f"railzoo.{name}.job:JOB") for name in (DEFAULT_JOB, *own)}
    for entry in metadata.entry_points(group="railzoo.jobs"):
        try:
            job = entry.load()
            table.setdefault(job.name, job)
        except Exception as error:  # whatever a plug-in's import raises must not stop other jobs
            logging.getLogger(__name__).warning("The plug-in %s is broken: %r", entry.name, error)
    return table


def job_for(task: object, source: object = "This model") -> Job:
    """The job that runs models whose card names `task`. `source` is named if there is none."""
    for job in jobs().values():
        if task in job.tasks:
            return job
    raise InputError(
        f"{source}: a model for {task!r}, which no installed job runs. Install its plug-in, or "
        "upgrade railzoo."
    )


def output_names() -> list[str]:
    """The files that any job's inspection writes, so that none lands among another's."""
    names = (name for job in jobs().values() if job.outputs for name in job.outputs.resolve())
    return list(dict.fromkeys(names))


def job_of_images(paths: list[Path]) -> Job | None:
    """The job that recognises every one of these images, to point a mistaken user to it."""
    for job in jobs().values():
        if paths and job.recognises and all(map(job.recognises, paths)):
            return job
    return None
