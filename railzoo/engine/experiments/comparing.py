"""Train or load several models under one budget, and set them side by side."""

import logging
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from railzoo.core.comparison import COMPARISON_FORMAT, Comparison, Entry, Outcome, Trial
from railzoo.core.errors import InputError
from railzoo.engine.experiments.cost import measure
from railzoo.engine.quiet import quiet_libraries
from railzoo.engine.recipes import (
    Options,
    Recipes,
    as_flags,
    is_trained,
    recipe_files,
)
from railzoo.engine.scoring import scored_pictures
from railzoo.engine.wandb import asks_for_wandb, log_table
from railzoo.io.documents import read_document, write_json
from railzoo.io.files import is_taken
from railzoo.report.comparison import flat_table, write_comparison

log = logging.getLogger(__name__)

BUDGETS = ("--max_images", "--trainer.max_time", "--trainer.max_steps", "--trainer.max_epochs")
DEFAULT_IMAGES = 24_000
NOISE = (0.05, 0.1)
TIMED_PICTURES = 10


class Bench:
    """Runs jobs into a folder. Those that it has finished before are only read."""

    def __init__(self, out: str | Path) -> None:
        self.folder = Path(out).expanduser().absolute()
        if is_taken(self.folder) and not (self.folder / "jobs").is_dir():
            raise InputError(f"{self.folder} holds something else. Choose another --out.")
        self.done: list[tuple[Trial, Outcome]] = []

    def run(self, job: Trial) -> Outcome:
        slug = re.sub(r"[^\w.=]+", "-", job.name).strip("-.")[:100]
        stored, result = (self.folder / f"jobs/{slug}-{job.seed}.{end}" for end in ("job", "json"))
        outcome = read_document(result, Outcome, COMPARISON_FORMAT) if result.is_file() else None
        run = self.folder / slug / f"seed-{job.seed}"
        begun = run.exists() or (outcome and not outcome.error)
        if begun and stored.is_file() and read_document(stored, Trial, COMPARISON_FORMAT) != job:
            raise InputError(
                f"{self.folder} holds {job.name} with other settings. Repeat them to go on, or "
                "choose another --out."
            )
        if not outcome or outcome.error:
            log.info("%s, seed %d", job.name, job.seed)
            result.unlink(missing_ok=True)
            write_json(stored, job)
            command = [
                sys.executable,
                "-m",
                "railzoo.engine.experiments.trial",
                stored,
                run,
                result,
                os.getpid(),
            ]
            code = subprocess.call(list(map(str, command)), stdin=subprocess.DEVNULL)
            if result.is_file():
                outcome = read_document(result, Outcome, COMPARISON_FORMAT)
            else:
                outcome = Outcome(error=f"its process ended with status {code}")
        if outcome.error:
            log.error("%s failed: %s", job.name, outcome.error)
        self.done.append((job, outcome))
        return outcome

    @quiet_libraries()
    def report(self, flags: list[str]) -> Comparison:
        """Speeds are measured now, one after another, so that they can be compared."""
        outcomes, first = defaultdict(list), self.done[0][0]
        for job, outcome in self.done:
            outcomes[job.name].append(outcome)
        entries = [Entry(*item) for item in outcomes.items()]
        finished = [entry for entry in entries if entry.finished]
        if not finished:
            raise InputError(f"No model finished. {first.name}: {self.done[0][1].error}")
        title, pictures = scored_pictures(finished[0].finished[0].model, first.data, first.split)
        for entry in finished:
            best = entry.finished[0]
            try:
                entry.cost = measure(
                    best.model, pictures[:: 1 + len(pictures) // TIMED_PICTURES], best.trust
                )
            except (InputError, RuntimeError, MemoryError) as error:
                log.error("%s could not be timed: %s", entry.name, error)
        comparison = Comparison(data=title, split=first.split, flags=flags, entries=entries)
        log.info("%s", write_comparison(comparison, self.folder))
        if asks_for_wandb(flags):
            log_table(self.folder, *flat_table(comparison))
        return comparison


def with_budget(flags: list[str]) -> list[str]:
    given = any(flag.partition("=")[0] in BUDGETS for flag in flags)
    return flags if given else [*flags, f"--max_images={DEFAULT_IMAGES}"]


def absolute(path: str | Path | None) -> str | None:
    return str(Path(path).expanduser().absolute()) if path else None


def compare(
    models: Sequence[str | Path] | Mapping[str, Recipes],
    data: str | Path | None,
    out: str | Path,
    options: Options = (),
    seeds: Sequence[int] = (0,),
    split: str = "test",
    noise: Sequence[float] = NOISE,
    trust: bool = False,
) -> Comparison:
    """Write `comparison.md`, `.csv`, `.html` and `.json` to `out`. Called again, it resumes.

    Args:
        models: Recipes to train, or runs and checkpoints to load; by name, if they are a mapping.
        data: The folder of labelled pictures.
        options: For every recipe, the budget among them: `max_images` or `trainer.max_time`.
        seeds: Each recipe is trained once for each.
        split: `test`, or `val` while you are still choosing.
        noise: Shares of full scale, added to the frame and at the network's input in turn.
        trust: Let checkpoints name network classes from outside railzoo.
    """
    named = dict(models) if isinstance(models, Mapping) else {_name(m, models): m for m in models}
    if not named or not seeds or split not in ("val", "test") or not all(0 < n <= 1 for n in noise):
        raise InputError("Give a model and a seed, `val` or `test`, and noise between 0 and 1.")
    if data and not Path(data).expanduser().exists():
        raise InputError(f"{data}: no such folder. Check --data.root.")
    bench, flags, jobs = Bench(out), with_budget(as_flags(options)), []
    for name, given in named.items():
        recipes = list(map(str, [given] if isinstance(given, str | Path) else given))
        if not (loaded := is_trained(recipes[0])):
            recipe_files(recipes)  # a mistyped name fails now, not hours from now
        jobs += [
            Trial(
                name=name,
                recipes=recipes,
                flags=[] if loaded else flags,
                data=absolute(data),
                seed=seed,
                split=split,
                noise=list(noise),
                trust=trust,
            )
            for seed in dict.fromkeys(seeds[:1] if loaded else seeds)
        ]
    for job in jobs:
        bench.run(job)
    return bench.report(flags if any(job.flags for job in jobs) else as_flags(options))


def _name(model: str | Path, among: Sequence[str | Path]) -> str:
    """The fewest last parts of its path, two at least, that tell it from the others."""
    parts, others = Path(model).parts, {Path(other).parts for other in among}
    count = next(n for n in range(2, 999) if sum(o[-n:] == parts[-n:] for o in others) == 1)
    return Path(*parts[-count:]).as_posix().removesuffix(".yaml")
