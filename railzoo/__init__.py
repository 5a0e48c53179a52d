"""A model zoo for railway inspection. The public functions are imported when first used."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from railzoo.bogie.api import inspect_bogie as inspect_bogie
    from railzoo.bogie.keyframes import key_frames as key_frames
    from railzoo.bogie.live.api import iter_bogie as iter_bogie
    from railzoo.bogie.live.records import BlindTime as BlindTime
    from railzoo.bogie.simulate.passes import simulate_bogie as simulate_bogie
    from railzoo.core.errors import InputError as InputError
    from railzoo.data.fetch import fetch as fetch
    from railzoo.data.painted_faults import induce_faults as induce_faults
    from railzoo.engine.adapt.api import adapt_bogie as adapt_bogie
    from railzoo.engine.adapt.api import label_bogie as label_bogie
    from railzoo.engine.checking import check_data as check_data
    from railzoo.engine.demo import demo as demo
    from railzoo.engine.experiments.comparing import compare as compare
    from railzoo.engine.experiments.sweeping import sweep as sweep
    from railzoo.engine.export.exporting import export_model as export_model
    from railzoo.engine.external import score as score
    from railzoo.engine.listing import list_recipes as list_recipes
    from railzoo.engine.predicting import predict as predict
    from railzoo.engine.scoring import test as test
    from railzoo.engine.scoring import validate as validate
    from railzoo.engine.training import fit as fit
    from railzoo.io.findings import read_findings as read_findings
    from railzoo.models.factory import create_model as create_model
    from railzoo.models.factory import list_models as list_models
    from railzoo.rail.api import inspect_rail as inspect_rail
    from railzoo.rail.api import iter_rail as iter_rail
    from railzoo.rail.labelling import label_rail as label_rail
    from railzoo.rail.simulate.runs import simulate_rail as simulate_rail
    from railzoo.rail.survey.api import diff as diff
    from railzoo.rail.survey.description import Survey as Survey
    from railzoo.report.review import labels_from_review as labels_from_review
    from railzoo.runtime.loading import load as load

__version__ = "0.3.0"

# These libraries report home unless told otherwise before they are imported. OpenVINO heeds its
# variable only from openvino-telemetry 2026.5, which is why that is a requirement.
os.environ.setdefault("OPENVINO_TELEMETRY_OPTOUT", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")

_HOMES = {
    "BlindTime": "bogie.live.records",
    "InputError": "core.errors",
    "Survey": "rail.survey.description",
    "adapt_bogie": "engine.adapt.api",
    "check_data": "engine.checking",
    "compare": "engine.experiments.comparing",
    "create_model": "models.factory",
    "demo": "engine.demo",
    "diff": "rail.survey.api",
    "export_model": "engine.export.exporting",
    "fetch": "data.fetch",
    "fit": "engine.training",
    "induce_faults": "data.painted_faults",
    "inspect_bogie": "bogie.api",
    "inspect_rail": "rail.api",
    "iter_rail": "rail.api",
    "iter_bogie": "bogie.live.api",
    "key_frames": "bogie.keyframes",
    "label_rail": "rail.labelling",
    "label_bogie": "engine.adapt.api",
    "labels_from_review": "report.review",
    "list_models": "models.factory",
    "list_recipes": "engine.listing",
    "load": "runtime.loading",
    "predict": "engine.predicting",
    "read_findings": "io.findings",
    "score": "engine.external",
    "simulate_bogie": "bogie.simulate.passes",
    "simulate_rail": "rail.simulate.runs",
    "sweep": "engine.experiments.sweeping",
    "test": "engine.scoring",
    "validate": "engine.scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"railzoo has no {name!r}. It has {', '.join(_HOMES)}.")
    return getattr(import_module(f"railzoo.{_HOMES[name]}"), name)
