"""Score any program's predictions with the metrics that score railzoo's models."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from railzoo.annotations.layouts import read_labelled
from railzoo.annotations.predictions import read_predictions
from railzoo.core.detections import Detections
from railzoo.core.errors import InputError
from railzoo.core.findings import check_min_score
from railzoo.core.masks import OBSTRUCTION, split_label
from railzoo.core.samples import SPLITS, Sample
from railzoo.core.shipped import DEFAULT_RECIPE
from railzoo.engine.options import Options, Recipes, as_flags, recipe_files
from railzoo.engine.quiet import contained
from railzoo.engine.recipes import Recipe
from railzoo.engine.results import ScoredSplit
from railzoo.engine.scoring import with_data
from railzoo.io.files import new_folder, unused
from railzoo.metrics.evaluation import Evaluation, ImageResult

log = logging.getLogger(__name__)

EVERY = "all"  # in place of a split
PART_RECIPE = "bogie/yolov2"  # scores parts as the bogie models are scored, faulty ones as `defect`
Predictions = dict[Path, Detections]


@contained()
def score(
    predictions: str | Path,
    data: str | Path | None = None,
    out: str | Path | None = None,
    options: Options = (),
    *,
    split: str | None = None,
    min_score: float | None = None,
    first_class: int | None = None,
    recipe: Recipes | None = None,
) -> dict[str, Any]:
    """Score predictions, write the figures, plots and gallery, and return those of `scores.json`.

    An image with no predictions counts as one on which nothing was found.

    Args:
        predictions: COCO results as JSON, or a folder of YOLO text files with confidences.
        data: The labelled images.
        out: A new folder. By default `runs/score`.
        options: Overrides, such as `{"model.metrics.rule": "ciou"}` or `{"data.group": "^.{6}"}`.
        split: `train`, `val`, `test` or `all`. By default the one that the predictions lie in; if
            they lie in several, the data's own test split, or else all images.
        min_score: The threshold for precision and recall. By default that of the best F1 on the
            validation images if they have predictions, and otherwise on the scored ones.
        first_class: The `category_id` of the first class, where the ids leave that open.
        recipe: Settings for data and metrics.
    """
    check_min_score(min_score)
    if split not in (None, EVERY, *SPLITS):
        raise InputError(f"--split is train, val, test or all, not {split}.")
    folder = new_folder(out or unused(Path("runs", "score")))
    cli = _open(data, as_flags(options), recipe)
    preds = read_predictions(predictions, cli.datamodule.labelled, split or "test", first_class)
    scored, chosen_on = _scored(cli, preds, split or _split_meant(cli, preds), min_score)
    if chosen_on == scored.split:
        log.warning(
            "The threshold was chosen on the scored images, which flatters all but the APs. Add "
            "--min-score, or predictions for the validation split."
        )
    scored.write_gallery(folder)
    return scored.write_scores(folder, threshold_chosen_on=chosen_on)


@contained()
def quick_score_predictions(
    predictions: str, data: str | None, split: str, flags: Sequence[str], results: Path
) -> dict[str, Any]:
    """The scores for a row of a comparison. It has only APs, unless val gave the threshold."""
    cli = _open(data, flags, None)
    preds = read_predictions(predictions, cli.datamodule.labelled, split)
    scored, chosen_on = _scored(cli, preds, split, None)
    if chosen_on != "val" or cli.datamodule.fold.count:  # a fold's val is another's test
        evaluation = scored.evaluation
        scored = replace(
            scored, figures=evaluation.average_precisions(), intervals=evaluation.intervals()
        )
    scored.write_predictions(results)
    return scored.scores()


def _open(data: str | Path | None, flags: Sequence[str], recipe: Recipes | None) -> Recipe:
    if not (recipe or data):
        raise InputError("No data given. Add --data.root with a folder of labelled images.")
    if not recipe:
        labels = [split_label(name) for name in read_labelled(data or "").classes]
        has_faults = any(condition or name == OBSTRUCTION for name, condition in labels)
        recipe = PART_RECIPE if has_faults else DEFAULT_RECIPE
    return Recipe(recipe_files(recipe), with_data(data, flags))


def _split_meant(cli: Recipe, preds: Predictions) -> str:
    data = cli.datamodule
    splits = {sample.split for sample in data.labelled.samples if sample.image in preds}
    if len(splits) == 1:
        return str(splits.pop())
    return "test" if read_labelled(data.root).split("test") or not splits else EVERY


def _scored(
    cli: Recipe, preds: Predictions, split: str, min_score: float | None
) -> tuple[ScoredSplit, str | None]:
    """With the split that the threshold was chosen on, unless it was given."""
    data = cli.datamodule
    samples = data.labelled.samples if split == EVERY else data.samples(split)
    if preds and not any(sample.image in preds for sample in samples):
        raise InputError(f"None of the predictions is for an image of the {split} split.")
    log.info(
        "%d of %d images have predictions", sum(s.image in preds for s in samples), len(samples)
    )
    evaluation, chosen_on = _evaluation(cli, preds, samples), None
    if min_score is None:
        val = data.labelled.split("val")
        chosen_on = "val" if split != EVERY and any(s.image in preds for s in val) else split
        basis = _evaluation(cli, preds, val) if chosen_on != split else evaluation
        min_score = basis.choose_threshold()
    figures = evaluation.figures(min_score), evaluation.intervals(min_score)
    return ScoredSplit(data, split, samples, evaluation, min_score, *figures), chosen_on


def _evaluation(cli: Recipe, preds: Predictions, samples: Sequence[Sample]) -> Evaluation:
    task: Any = cli.model
    metric = task.make_metrics(classes := cli.datamodule.labelled.classes)
    results = [
        ImageResult(preds.get(sample.image, Detections.of()), sample.target, sample.crowds, index)
        for index, sample in enumerate(samples)
    ]
    # pycocotools breaks ties of score by image id.
    if all(sample.coco and isinstance(sample.coco.image_id, int) for sample in samples):
        ids: list[Any] = [sample.coco and sample.coco.image_id for sample in samples]
        results.sort(key=lambda result: ids[result.index])
    return Evaluation(results, classes, metric.rule, metric.level)
