"""A model zoo for railway inspection. The public functions are imported when first used."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from railzoo.api.checking import check_data as check_data
    from railzoo.api.demonstration import demo as demo
    from railzoo.api.examining import inspect_bogie as inspect_bogie
    from railzoo.api.inspecting import inspect_rail as inspect_rail
    from railzoo.api.labelling import key_frames as key_frames
    from railzoo.api.loading import load as load
    from railzoo.api.scoring import predict as predict
    from railzoo.api.scoring import test as test
    from railzoo.api.scoring import validate as validate
    from railzoo.api.surveys import diff as diff
    from railzoo.api.surveys import read_findings as read_findings
    from railzoo.api.training import fit as fit
    from railzoo.core.errors import InputError as InputError
    from railzoo.data.fetch import fetch as fetch
    from railzoo.data.induced import induce_faults as induce_faults
    from railzoo.experiments.comparing import compare as compare
    from railzoo.experiments.sweeping import sweep as sweep
    from railzoo.export.exporting import export_model as export_model
    from railzoo.simulate.passes import simulate_bogie as simulate_bogie
    from railzoo.simulate.runs import simulate_rail as simulate_rail
    from railzoo.survey.description import Survey as Survey
    from railzoo.survey.review import labels_from_review as labels_from_review

__version__ = "0.2.0"

# These libraries report home unless told otherwise before they are imported.
os.environ.setdefault("OPENVINO_TELEMETRY_OPTOUT", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
# OpenCV would print a line for each camera's own TIFF tag. Its failures are reported by railzoo.
os.environ.setdefault("OPENCV_LOG_LEVEL", "FATAL")

_HOMES = {
    "InputError": "core.errors",
    "Survey": "survey.description",
    "check_data": "api.checking",
    "compare": "experiments.comparing",
    "demo": "api.demonstration",
    "diff": "api.surveys",
    "export_model": "export.exporting",
    "fetch": "data.fetch",
    "fit": "api.training",
    "induce_faults": "data.induced",
    "inspect_bogie": "api.examining",
    "inspect_rail": "api.inspecting",
    "key_frames": "api.labelling",
    "labels_from_review": "survey.review",
    "load": "api.loading",
    "predict": "api.scoring",
    "read_findings": "api.surveys",
    "simulate_bogie": "simulate.passes",
    "simulate_rail": "simulate.runs",
    "sweep": "experiments.sweeping",
    "test": "api.scoring",
    "validate": "api.scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"railzoo has no {name!r}. It has {', '.join(_HOMES)}.")
    return getattr(import_module(f"railzoo.{_HOMES[name]}"), name)
