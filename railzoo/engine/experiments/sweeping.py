"""Run a Weights & Biases sweep file here, with no server."""

import argparse
import logging
import math
import os
import re
from collections.abc import Callable, Iterator
from itertools import islice, product
from pathlib import Path
from typing import Any, Literal

import msgspec

from railzoo.core.comparison import Comparison, Trial
from railzoo.core.errors import InputError
from railzoo.core.shipped import DEFAULT_RECIPE, find_recipe, sweeps
from railzoo.engine.experiments.bench import Bench
from railzoo.engine.experiments.comparing import absolute, with_budget
from railzoo.engine.options import Options, as_flags
from railzoo.engine.quiet import quiet_libraries
from railzoo.io.files import read_yaml

log = logging.getLogger(__name__)

DEFAULT_COUNT = 20
Report = Callable[[float | None], None]


class Parameter(msgspec.Struct, forbid_unknown_fields=True):
    value: Any = msgspec.UNSET
    values: list[Any] | None = None
    min: int | float | None = None
    max: int | float | None = None
    q: int | float | None = None
    distribution: (
        Literal[
            "constant", "categorical", "int_uniform", "uniform", "q_uniform", "log_uniform_values"
        ]
        | None
    ) = None

    def __post_init__(self) -> None:
        if self.value is not msgspec.UNSET:
            self.values = [self.value]
        if not self.values and (self.min is None or self.max is None or self.min > self.max):
            raise ValueError("give `value`, `values`, or `min` and `max`")

    def draw(self, name: str, trial: Any) -> Any:
        if self.values:
            return self.values[trial.suggest_categorical(name, range(len(self.values)))]
        whole = isinstance(self.min, int) and isinstance(self.max, int) and not self.distribution
        if whole or self.distribution == "int_uniform":
            return trial.suggest_int(name, self.min, self.max)
        value = trial.suggest_float(
            name, self.min, self.max, log=self.distribution == "log_uniform_values"
        )
        step = self.q or (1 if self.distribution == "q_uniform" else None)
        return round(value / step) * step if step else float(f"{value:.3g}")


class Metric(msgspec.Struct):
    name: str = "val/mAP50"
    goal: Literal["maximize", "minimize"] = "minimize"  # W&B's default


class Sweep(msgspec.Struct):
    method: Literal["grid", "random", "bayes"]
    parameters: dict[str, Parameter]
    metric: Metric = msgspec.field(default_factory=lambda: Metric(goal="maximize"))
    command: list[str | int | float] = []
    run_cap: int | None = None


def sweep(
    file: str | Path,
    data: str | Path | None = None,
    out: str | Path | None = None,
    options: Options = (),
    count: int | None = None,
) -> Comparison:
    """Train each setting, and compare them on the validation split. Called again, it resumes.

    Args:
        file: A sweep file's path, or a shipped name such as `sweeps/models`.
        data: The folder of labelled pictures. By default the one that the file names.
        out: By default a folder below `runs`, named as the file is.
        options: Overrides for every run. They come after the file's own.
        count: At most so many runs. By default the file's `run_cap`, a whole grid, or 20.
    """
    path = find_recipe(file, sweeps)
    try:
        plan = msgspec.convert(read_yaml(path), Sweep, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: railzoo cannot run this sweep: {error}.") from error
    limit = count or plan.run_cap or (None if plan.method == "grid" else DEFAULT_COUNT)
    if not plan.metric.name.startswith("val/") or (limit or 1) < 1:
        raise InputError(
            f"{path}: the metric must be of validation, as val/mAP50 is, and the count above 0."
        )
    bench, given = Bench(out or Path("runs", f"sweep-{path.stem}")), as_flags(options)
    scores = {}
    for number, (values, report) in enumerate(islice(_settings(plan, path), limit), 1):
        recipes, root, flags = _parse(plan.command, values)
        varied = [
            f"{k}={v}" for k, v in values.items() if len(plan.parameters[k].values or ()) != 1
        ]
        trial = Trial(
            name=" ".join([str(number), *varied]),
            recipes=recipes,
            flags=with_budget(flags + given),
            data=absolute(data or root),
            seed=0,
            split="val",
            noise=[],
            trust=False,
        )
        if not trial.data:
            raise InputError(
                f"{path}: no data. Add --data.root, or set the variable that it names."
            )
        outcome, score = bench.run(trial), None
        if not outcome.error:
            figures = outcome.scores["clean"].figures
            if (score := figures.get(plan.metric.name.removeprefix("val/"))) is None:
                raise InputError(
                    f"{path}: no metric {plan.metric.name}. There are {', '.join(figures)}."
                )
            scores[trial.name] = score
        report(score)
    comparison = bench.report(given)
    best = (max if plan.metric.goal == "maximize" else min)(scores, key=scores.__getitem__)
    log.info("Best %s, %.3f: %s", plan.metric.name, scores[best], best)
    return comparison


def _settings(plan: Sweep, path: Path) -> Iterator[tuple[dict[str, Any], Report]]:
    """Seeded, so that the same scores lead to the same settings when a sweep resumes."""
    if plan.method == "grid":
        if not all(parameter.values for parameter in plan.parameters.values()):
            raise InputError(f"{path}: a grid needs `values` for each parameter.")
        for values in product(*(parameter.values or () for parameter in plan.parameters.values())):
            yield dict(zip(plan.parameters, values, strict=True)), lambda _: None
        return
    import optuna

    guided = optuna.samplers.TPESampler(n_startup_trials=5, seed=0)
    sampler = guided if plan.method == "bayes" else optuna.samplers.RandomSampler(0)
    with quiet_libraries():
        study = optuna.create_study(sampler=sampler, direction=plan.metric.goal)
    while True:
        trial, scores = study.ask(), list[float | None]()
        yield (
            {name: each.draw(name, trial) for name, each in plan.parameters.items()},
            scores.append,
        )
        if scores[0] is None or not math.isfinite(scores[0]):
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
        else:
            study.tell(trial, scores[0])


def _parse(command: list[Any], values: dict[str, Any]) -> tuple[list[str], str | None, list[str]]:
    """The recipes, data and flags that an agent's command would give to `railzoo fit`."""
    words = list(map(str, command[command.index("fit") + 1 :])) if "fit" in command else ["${args}"]
    expanded = []
    for word in words:
        word = re.sub(r"\$\{envvar:(\w+)\}", lambda match: os.environ.get(match[1], ""), word)
        expanded += as_flags(values) if word == "${args}" else [word]
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("-c", "--config", action="append")
    parser.add_argument("--data.root", dest="root")
    parser.add_argument("--wandb", action="store_true")  # for the agent; here it must be asked for
    known, flags = parser.parse_known_args(expanded)
    return known.config or [DEFAULT_RECIPE], known.root, flags
