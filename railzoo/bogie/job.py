"""Bogie inspection's entry in the table of jobs."""

from railzoo.core.jobs import Job, Lazy
from railzoo.core.shipped import WEIGHTS

JOB = Job(
    name="bogie",
    model_does="outlines parts",
    tasks=("segmentation", "classification"),
    card=Lazy("railzoo.bogie.card:PartCard"),
    predictor=Lazy("railzoo.bogie.predictor:bundle_model"),
    result=Lazy("railzoo.bogie.findings:Examination"),
    result_key="bogies",
    commands=Lazy("railzoo.bogie.commands:add_commands"),
    torch_predictor=Lazy("railzoo.tasks.predicting:part_predictor"),
    exporter=Lazy("railzoo.engine.export.bundles:BundleExporter"),
    predict=Lazy("railzoo.bogie.masks:predict_parts"),
    outputs=Lazy("railzoo.bogie.report.outputs:TRAIN_OUTPUTS"),
    review=Lazy("railzoo.bogie.report.review:write_labels"),
    shipped=WEIGHTS / "bogie-fast",
)
