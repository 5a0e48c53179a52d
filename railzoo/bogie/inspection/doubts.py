"""A model that is unsure orders no action, and calls no part sound."""

import shlex
from collections.abc import Sequence
from statistics import median

from railzoo.bogie.findings import DOUBTFUL, SOUND, Fault, Unfamiliar
from railzoo.bogie.inspection.verdicts import Bogie

UNFAMILIAR_SHARE = 0.25  # if so many bogies are doubted, the rest are not to be trusted either


def judge_site(bogies: Sequence[Bogie], limit: float, video: str) -> Unfamiliar | None:
    """For a train that did pass: why the model cannot be relied on here, or None if it can.

    Args:
        limit: The least confidence in a bogie's parts that the model has where it is at home.
        video: What to give `railzoo adapt bogie`.
    """
    confidences = [bogie.confidence for bogie in bogies if not bogie.spoiled]
    doubted = sum(confidence < limit for confidence in confidences)
    if not bogies:
        why = "a train passed, and the model knew none of its bogies"
    elif doubted > UNFAMILIAR_SHARE * len(confidences):
        why = f"the model is unsure of {doubted} of {len(bogies)} bogies, so it orders no action"
    else:
        return None
    return Unfamiliar(
        reason=f"this site is unfamiliar: {why}",
        command=f"railzoo adapt bogie {shlex.quote(video)} --out site.onnx",
        confidence=round(median(confidences or [0]), 3),
        limit=limit,
    )


def cast_doubt(bogies: Sequence[Bogie], findings: Sequence[Fault]) -> None:
    """Mark the sound parts of `bogies`, and those of the `findings` that are on them, doubtful."""
    for part in (part for bogie in bogies for part in bogie.record.parts):
        if part.state == SOUND:
            part.state = DOUBTFUL
    numbers = {bogie.record.number for bogie in bogies}
    for finding in findings:
        if finding.bogie in numbers:
            finding.action = DOUBTFUL
