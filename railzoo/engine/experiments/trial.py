"""One model with one seed. It runs in a process of its own, so that no crash spreads."""

import csv
import logging
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
from lightning.pytorch.utilities import rank_zero_only

from railzoo.core.comparison import COMPARISON_FORMAT, Outcome, Scores, Trial
from railzoo.core.errors import InputError
from railzoo.engine.recipes import as_flags, is_trained
from railzoo.engine.scoring import quick_scores
from railzoo.engine.training import finish
from railzoo.io.documents import read_document, write_json
from railzoo.io.files import read_text
from railzoo.tasks.checkpoints import read_checkpoint, run_of

MIN_GAIN, MIN_SCORE = 0.05, 0.1
PARENT_POLL_S = 0.1


def run_trial(job: Trial, run: Path) -> Outcome | None:
    """Train or load, then score clean and with noise. Ranks after the first return None."""
    data = as_flags({"data.root": job.data} if job.data else {})
    model = job.recipes[0]
    if not is_trained(model):
        seed = f"--seed_everything={job.seed}"
        model = str(finish(job.recipes, run, [*data, seed, *job.flags], job.trust))
    if getattr(rank_zero_only, "rank", 0):
        return None
    logging.getLogger("railzoo").setLevel(logging.ERROR)  # or each scoring names the data again
    trust = job.trust or not is_trained(job.recipes[0])
    conditions: dict[str, list[str]] = {"clean": []} | {
        f"{place} {share:.0%}": [f"--data.{place}_noise={share}"]
        for place in ("frame", "input")
        for share in job.noise
    }
    scores = {}
    for name, noise in conditions.items():
        scored = quick_scores(job.split, model, [*data, *noise], trust)
        scores[name] = Scores(scored["figures"], scored["intervals"])
    stored = read_checkpoint(model)
    stages = stored.stages
    folder = run_of(stored.path)
    logs = [folder / "segmenter/metrics.csv", folder / "metrics.csv"] if folder else []
    return Outcome(
        model=str(stored.path.absolute()),
        trust=trust,
        start=" + ".join(dict.fromkeys(s.card.training.get("start", "") for s in stages)),
        undertrained=any(undertrained(log) for log in logs if log.is_file()),
        scores=scores,
    )


def undertrained(log: Path) -> bool:
    """Whether it learnt next to nothing, or clearly more in its second half than in its first."""
    rows = [row for row in csv.DictReader(read_text(log).splitlines()) if row.get("train/loss")]
    for name in ("val/mAP50", "val/mIoU", "val/AP50/defect"):
        values = [float(row[name]) for row in rows if row.get(name)]
        if values and max(values) > max(values[: len(values) // 2], default=0) + MIN_GAIN:
            return True
        if values and name == "val/mAP50" and max(values) < MIN_SCORE:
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


def main(job_file: Path, run: Path, result: Path, parent: int) -> None:
    threading.Thread(target=_end_with, args=[psutil.Process(parent)], daemon=True).start()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("railzoo").setLevel(logging.INFO)
    try:
        outcome = run_trial(read_document(job_file, Trial, COMPARISON_FORMAT), run)
    except InputError as error:
        outcome = Outcome(error=str(error))
    except Exception as error:
        logging.exception("The run failed.")
        outcome = Outcome(error=f"{type(error).__name__}: {error}")
    if outcome:
        write_json(result, outcome)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:4]), int(sys.argv[4]))
