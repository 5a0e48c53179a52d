"""Hold an exported graph to the networks that it was made from, on final detections."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from torch import nn

from railzoo.core.errors import InputError
from railzoo.core.jobs import job_for
from railzoo.metrics.evaluation import Evaluation, ImageResult
from railzoo.runtime.engines import ENGINES, runs_here

log = logging.getLogger(__name__)

MAX_CHANGE, MAX_INT8_LOSS = 0.005, 0.01  # of mAP50
MIN_AGREEMENT = 0.9


@dataclass(frozen=True)
class Pass:
    """One model's pass over the check images."""

    outputs: list[Any]  # of the networks, for each image
    evaluation: Evaluation
    seconds: float  # of CPU time, once it has started

    @property
    def map50(self) -> float:
        return self.evaluation.average_precisions().get("mAP50", 0.0)


class Exporter:
    """What the export of one job's models needs of that job. `Job.exporter` names a subclass.

    Args:
        card: The card that will go into the file.
        networks: Its stages in the order in which they run, on the CPU and in eval mode.
        data: A DataModule that has the card's classes and scale. With none, images are simulated.
    """

    agrees_on: str  # what `agreement` counts, for messages
    sets_threshold = False  # whether the card's threshold is chosen on the check's detections

    def __init__(self, card: Any, networks: Sequence[nn.Module], data: Any) -> None:
        self.card, self.networks, self.data = card, networks, data

    @property
    def classes(self) -> list[str]:
        """Those that `run` gives boxes of."""
        return list(self.card.classes)

    def graph(self) -> bytes:
        """The networks as ONNX, in INT8 if the card says so."""
        raise NotImplementedError

    def checks(self) -> Sequence[Any]:
        """The images to check on, in any form that `run` takes."""
        raise NotImplementedError

    def run(self, model: Any, check: Any) -> tuple[Any, ImageResult]:
        """What the job's predictor `model` makes of one check: raw outputs, and boxes."""
        raise NotImplementedError

    def agreement(self, reference: Pass, other: Pass) -> float:
        """The share of what either found that the other found too."""
        raise NotImplementedError


def passing_engines(exporter: Exporter, graph: bytes) -> dict[str, Pass]:
    """The engines on which `graph` finds what the networks find, fastest first; at least one."""
    card, checks = exporter.card, exporter.checks()
    job = job_for(card.task)
    assert job.torch_predictor is not None
    reference = _pass(exporter, job.torch_predictor(card, exporter.networks, "torch", b""), checks)
    passed, verdicts = {}, []
    for engine in (n for n in ENGINES if runs_here(n) and not (card.int8 and "bf16" in n)):
        result = _pass(exporter, job.predictor(card, graph, engine), checks)
        agreed, change = exporter.agreement(reference, result), result.map50 - reference.map50
        is_close = change >= -MAX_INT8_LOSS if card.int8 else abs(change) <= MAX_CHANGE
        if is_close and agreed >= MIN_AGREEMENT:
            passed[engine] = result
        verdicts.append(
            f"{engine}: mAP50 {result.map50:.4f} against {reference.map50:.4f}, "
            f"{agreed:.1%} of {exporter.agrees_on} alike"
        )
        log.info("%s%s", verdicts[-1], "" if engine in passed else "; not used")
    if not passed:
        fix = "Export without --int8." if card.int8 else "Inspect with the checkpoint."
        raise InputError(f"The export differs from its checkpoint ({'; '.join(verdicts)}). {fix}")
    return dict(sorted(passed.items(), key=lambda item: item[1].seconds))


def _pass(exporter: Exporter, model: Any, checks: Sequence[Any]) -> Pass:
    outputs, results, seconds = [], [], []
    for check in checks:
        started = time.process_time()  # the clock would also count what else the machine does
        output, result = exporter.run(model, check)
        seconds.append(time.process_time() - started)
        outputs.append(output)
        results.append(result)
    return Pass(outputs, Evaluation(results, exporter.classes), sum(seconds[1:]))
