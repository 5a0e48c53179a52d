"""Rail inspection's entry in the table of jobs."""

from railzoo.core.jobs import Job, Lazy
from railzoo.core.shipped import WEIGHTS

JOB = Job(
    name="rail",
    model_does="is a detector",
    tasks=("detection",),
    card=Lazy("railzoo.rail.card:ModelCard"),
    predictor=Lazy("railzoo.rail.predictor:ExportedDetector"),
    result=Lazy("railzoo.rail.findings:Inspection"),
    result_key="survey",
    commands=Lazy("railzoo.rail.commands:add_commands"),
    torch_predictor=Lazy("railzoo.tasks.predicting:rail_predictor"),
    exporter=Lazy("railzoo.engine.export.detectors:DetectorExporter"),
    predict=Lazy("railzoo.rail.api:inspect_rail"),
    outputs=Lazy("railzoo.rail.report.outputs:OUTPUTS"),
    recognises=Lazy("railzoo.rail.recognising:shows_a_rail"),
    review=Lazy("railzoo.rail.report.review:write_labels"),
    shipped=WEIGHTS / "rail-fast",
)
