"""A folder of trials: run those that are new, each in its own process, and report on them all."""

import logging
import os
import re
import subprocess
import sys
from pathlib import Path

from railzoo.annotations.results import PREDICTIONS
from railzoo.core.comparison import COMPARISON_FORMAT, Comparison, Entry, Outcome, Trial
from railzoo.core.errors import InputError
from railzoo.engine.experiments.cost import measure
from railzoo.engine.experiments.summary import Done, summarise
from railzoo.engine.experiments.trial import source_stamp
from railzoo.engine.quiet import quiet_libraries
from railzoo.engine.scoring import scored_images
from railzoo.engine.wandb import asks_for_wandb, log_table
from railzoo.io.documents import read_document, write_json
from railzoo.io.files import find_files, is_taken, stamp_of
from railzoo.report.comparison import flat_table, write_comparison
from railzoo.report.latex import write_latex

log = logging.getLogger(__name__)

TIMED_IMAGES = 10


class Bench:
    """Runs trials into the folder `out`. Those that it finished before stay in its report."""

    def __init__(self, out: str | Path) -> None:
        self.folder = Path(out).expanduser().absolute()
        self.records = self.folder / "jobs"
        if is_taken(self.folder) and not self.records.is_dir():
            raise InputError(f"{self.folder} holds something else. Choose another --out.")
        stored = find_files(self.records, {".job"}) if self.records.is_dir() else []
        stored.sort(key=lambda path: stamp_of(path)[1])  # in the order in which they were named
        earlier = (self._read(read_document(path, Trial, COMPARISON_FORMAT)) for path in stored)
        self.done = {each.results: each for each in earlier if each and not each.outcome.error}

    def check(self, trial: Trial) -> None:
        """Refuse a trial that cannot stand in one table with those that are here."""
        for other, _, _ in self.done.values():
            same_data = other.data == trial.data or None in (other.data, trial.data)
            if not (same_data and (other.split, other.folds) == (trial.split, trial.folds)):
                raise self._clash(f"{other.name} on other data, folds or split")
        stored = self._file(trial, ".job")
        begun = self._run_folder(trial).exists() or self._file(trial) in self.done
        if begun and stored.is_file() and read_document(stored, Trial, COMPARISON_FORMAT) != trial:
            raise self._clash(f"{trial.name} with other settings")

    def run(self, trial: Trial) -> Outcome:
        """Its outcome, read if it is here and current, and otherwise made."""
        self.check(trial)
        done = self.done.get(self._file(trial))
        if not (done and self._is_current(done)):
            fold = "" if trial.fold is None else f", fold {trial.fold + 1} of {trial.folds}"
            log.info("%s, seed %d%s", trial.name, trial.seed, fold)
            done = self.done[self._file(trial)] = self._start(trial, keep_place=bool(done))
        if done.outcome.error:
            log.error("%s failed: %s", trial.name, done.outcome.error)
        return done.outcome

    @quiet_libraries()
    def report(self, flags: list[str], reference: str | None = None) -> Comparison:
        """Write the comparison of every trial here. `flags` are those of this call."""
        done = list(self.done.values())
        entries, reference = summarise(done, reference)
        if not any(entry.finished for entry in entries):
            first = next(each for each in done if each.outcome.error or each is done[-1])
            raise InputError(f"No model finished. {first.trial.name}: {first.outcome.error}")
        self._time(entries, done)
        trained = [entry.flags for entry in entries if entry.flags]
        comparison = Comparison(
            data=next((each.outcome.data for each in done if each.outcome.data), ""),
            split=done[0].trial.split,
            flags=trained[0] if trained and trained.count(trained[0]) == len(trained) else [],
            entries=entries,
            reference=reference,
            folds=done[0].trial.folds,
        )
        write_latex(comparison, self.folder / "comparison.tex")
        log.info("%s", write_comparison(comparison, self.folder))
        if asks_for_wandb(flags):
            log_table(self.folder, *flat_table(comparison))
        return comparison

    def _time(self, entries: list[Entry], done: list[Done]) -> None:
        """Speeds are measured now, one after another on the same images, to be comparable."""
        images: list[Path] = []
        for entry in entries:
            if not (entry.finished and (outcome := entry.finished[0]).model):
                continue
            try:
                images = images or scored_images(
                    outcome.model, done[0].trial.data, "val", outcome.trust
                )
                few = images[:: 1 + len(images) // TIMED_IMAGES]
                entry.cost = measure(outcome.model, few, outcome.trust)
            except (InputError, RuntimeError, MemoryError) as error:
                log.error("%s could not be timed: %s", entry.name, error)

    def _start(self, trial: Trial, keep_place: bool) -> Done:
        stored, result = self._file(trial, ".job"), self._file(trial, ".json")
        result.unlink(missing_ok=True)
        if not keep_place:
            write_json(stored, trial)
        arguments = [stored, self._run_folder(trial), self._file(trial), result, os.getpid()]
        command = [sys.executable, "-m", "railzoo.engine.experiments.trial", *map(str, arguments)]
        status = subprocess.call(command, stdin=subprocess.DEVNULL)
        died = Outcome(error=f"its process ended with status {status}")
        return self._read(trial) or Done(trial, died, self._file(trial))

    def _read(self, trial: Trial) -> Done | None:
        if not (result := self._file(trial, ".json")).is_file():
            return None
        return Done(trial, read_document(result, Outcome, COMPARISON_FORMAT), self._file(trial))

    def _is_current(self, done: Done) -> bool:
        """Whether it has saved its predictions, and what it scored has not changed since."""
        trial, outcome, results = done
        unchanged = outcome.origin == "trained" or outcome.stamp == source_stamp(trial.recipes[0])
        return not outcome.error and (results / PREDICTIONS).is_file() and unchanged

    def _file(self, trial: Trial, suffix: str = "") -> Path:
        """A trial's settings (`.job`), its outcome (`.json`), or the folder of its predictions."""
        return self.records / f"{_slug(trial.name)}-{_seed_and_fold(trial)}{suffix}"

    def _run_folder(self, trial: Trial) -> Path:
        return self.folder / _slug(trial.name) / f"seed-{_seed_and_fold(trial)}"

    def _clash(self, what: str) -> InputError:
        return InputError(
            f"{self.folder} holds {what}. Repeat its settings to go on, or choose another --out."
        )


def _seed_and_fold(trial: Trial) -> str:
    return str(trial.seed) if trial.fold is None else f"{trial.seed}-fold-{trial.fold}"


def _slug(name: str) -> str:
    return re.sub(r"[^\w.=]+", "-", name).strip("-.")[:100]
