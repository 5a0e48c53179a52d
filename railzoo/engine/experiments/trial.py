"""One model with one seed. It runs in a process of its own, so that no crash spreads."""

import csv
import logging
import os
import sys
import threading
import time
import zlib
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any, Literal

import psutil
from lightning.pytorch.utilities import rank_zero_only
from msgspec.structs import replace

from railzoo.annotations.predictions import is_predictions
from railzoo.core.comparison import COMPARISON_FORMAT, Outcome, Scores, Trial
from railzoo.core.errors import InputError
from railzoo.core.process import configure_process
from railzoo.engine.external import quick_score_predictions
from railzoo.engine.options import as_flags, is_trained
from railzoo.engine.scoring import quick_scores
from railzoo.engine.training import finish
from railzoo.io.documents import read_document, write_json
from railzoo.io.files import find_files, read_text, stamp_of
from railzoo.models.checkpoint import BEST
from railzoo.tasks.checkpoints import read_checkpoint, run_of

MIN_GAIN, MIN_SCORE = 0.05, 0.1
PARENT_POLL_S = 0.1


def origin_of(source: str) -> Literal["trained", "loaded", "predictions"]:
    """Whether `source` is a recipe to train, a model to load, or someone's predictions."""
    if is_trained(source):
        return "loaded"
    return "predictions" if is_predictions(source) else "trained"


def source_stamp(source: str) -> int:
    """A number that changes when the checkpoint or the predictions at `source` do."""
    place = Path(source).expanduser()
    place = place / BEST if (place / BEST).is_file() else place
    files = find_files(place, {".txt", ".json"}) if place.is_dir() else [place]
    return zlib.crc32(repr([stamp_of(file) for file in files]).encode())


def run_trial(trial: Trial, run: Path, results: Path) -> Outcome | None:
    """Train into `run` or load, and score. Ranks after the first return None.

    The clean predictions are saved in `results`.
    """
    source, origin = trial.recipes[0], origin_of(trial.recipes[0])
    flags = as_flags({"data.root": trial.data} if trial.data else {})
    if trial.folds:
        fold = {"count": trial.folds, "index": trial.fold, "spare_test": trial.split == "val"}
        flags += as_flags({f"fold.{name}": value for name, value in fold.items()})
    if origin == "trained":
        training = [*flags, f"--seed_everything={trial.seed}", *trial.flags]
        source = str(finish(trial.recipes, run, training, trial.trust))
    else:
        flags += trial.flags
    if getattr(rank_zero_only, "rank", 0):
        return None
    split = "test" if trial.folds else trial.split
    if origin == "predictions":
        logging.getLogger("railzoo").setLevel(logging.WARNING)
        outcome = _outcome(quick_score_predictions(source, trial.data, split, flags, results))
        outcome.start = "another program's predictions"
    else:
        logging.getLogger("railzoo").setLevel(logging.ERROR)  # or each scoring names the data again
        outcome = _score_model(source, trial, split, flags, results)
    return replace(outcome, origin=origin, stamp=source_stamp(source))


def _score_model(model: str, trial: Trial, split: str, flags: list[str], results: Path) -> Outcome:
    trained_here = model != trial.recipes[0]
    trust = trial.trust or trained_here
    outcome = _outcome(quick_scores(split, model, flags, trust, results))
    for place, share in product(("frame", "input"), trial.noise):
        noisy = quick_scores(split, model, [*flags, f"--data.{place}_noise={share}"], trust)
        outcome.scores[f"{place} {share:.0%}"] = Scores(noisy["figures"], noisy["intervals"])
    stored = read_checkpoint(model)
    histories = [stage.card.training for stage in stored.stages]
    starts = " + ".join(dict.fromkeys(history.get("start", "") for history in histories))
    folder = run_of(stored.path)
    logs = [folder / "segmenter/metrics.csv", folder / "metrics.csv"] if folder else []
    gaining = any(undertrained(log) for log in logs if log.is_file())
    return replace(
        outcome,
        model=str(stored.path.absolute()),
        trust=trust,
        start=starts if trained_here else "its own checkpoint",
        images_seen=histories[0].get("crops_seen"),
        undertrained=gaining and not outcome.found_nothing,
    )


def _outcome(scores: dict[str, Any]) -> Outcome:
    """From the content of `scores.json`."""
    figures, intervals = scores["figures"], scores["intervals"]
    found_nothing = figures.get("mAP50", 0) < MIN_SCORE
    # A model that reports nothing makes no false report, which would rank it first.
    undefined = ("precision", "mFI") if found_nothing or figures.get("recall") == 0 else ()
    figures, intervals = (
        {name: value for name, value in each.items() if name not in undefined}
        for each in (figures, intervals)
    )
    return Outcome(
        data=scores["data"],
        rule=scores["rule"],
        level=scores["level"],
        found_nothing=found_nothing,
        scores={"clean": Scores(figures, intervals)},
    )


def undertrained(log: Path) -> bool:
    """Whether a run's `metrics.csv` shows clearly more in its second half than in its first."""
    rows = [row for row in csv.DictReader(read_text(log).splitlines()) if row.get("train/loss")]
    for name in ("val/mAP50", "val/mIoU", "val/AP50/defect"):
        values = [float(row[name]) for row in rows if row.get(name)]
        if values and max(values) > max(values[: len(values) // 2], default=0) + MIN_GAIN:
            return True
    return False


def _end_with(parent: psutil.Process) -> None:
    """End this process when `parent` ends, since an orphan would race a resumed comparison.

    It polls: on Windows, a thread that blocks on a pipe can deadlock the start of a child process.
    """
    with suppress(psutil.NoSuchProcess):
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(PARENT_POLL_S)
    os._exit(1)


def main(trial_file: Path, run: Path, results: Path, result: Path, parent: str) -> None:
    threading.Thread(target=_end_with, args=[psutil.Process(int(parent))], daemon=True).start()
    configure_process()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("railzoo").setLevel(logging.INFO)
    try:
        outcome = run_trial(read_document(trial_file, Trial, COMPARISON_FORMAT), run, results)
    except InputError as error:
        outcome = Outcome(error=str(error))
    except Exception as error:
        logging.exception("The run failed.")
        outcome = Outcome(error=f"{type(error).__name__}: {error}")
    if outcome:
        write_json(result, outcome)


if __name__ == "__main__":
    trial_file, run, results, result = map(Path, sys.argv[1:5])
    main(trial_file, run, results, result, sys.argv[5])
