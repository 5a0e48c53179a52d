"""The settings that a classifier's recipe hands to the segmenter that is trained before it."""

import logging
from collections.abc import Sequence
from inspect import signature
from typing import Any

import yaml

from railzoo.data import SegmentationData, TripletData
from railzoo.engine.options import flag_names, flattened, is_below
from railzoo.engine.recipes import Recipe

log = logging.getLogger(__name__)

SHARED_MODEL = ("start_from", "bf16", "classes", "metrics", "min_confidence")
SHARED = (
    *("seed_everything", "wandb", "fold", "trainer"),
    *(f"model.{name}" for name in SHARED_MODEL),
    *(f"data.{name}" for name in signature(SegmentationData).parameters),
)
# Each stage's recipe has its own; only a flag sets both.
OF_EACH_STAGE = ("default_epochs", "data.batch_size", "data.epoch_images")
OF_THE_CLASSIFIER = (
    "model.network",
    "model.loss",
    "model.optimizer",
    "model.scheduler",
    "model.lr",
)


def segmenter_options(cli: Recipe, flags: Sequence[str]) -> dict[str, Any]:
    """Overrides for the segmenter's recipe, from the classifier's `cli` that `flags` made.

    They are every shared setting that a flag names or that is not at its default, the segmenter's
    share of the budget, and last `--segmenter.options`.
    """
    named, settings = flag_names(flags), cli.settings()
    unusual = flattened(yaml.safe_load(cli.parser.dump(cli.config, skip_default=True)))
    options = {
        name: value
        for name, value in settings.items()
        if (is_below(name, named) and is_below(name, (*SHARED, *OF_EACH_STAGE)))
        or (name in unusual and is_below(name, SHARED) and not is_below(name, OF_EACH_STAGE))
    }
    options = {
        name: value for name, value in options.items() if not is_below(name, ["trainer.max_time"])
    }
    images, seconds = cli.budget(cli.first_share())
    options |= {"max_images": images} if images else {}
    options |= {"trainer.max_time": {"seconds": seconds}} if seconds else {}
    own = [f"--{name}" for name in named if is_below(name, OF_THE_CLASSIFIER)]
    own += [type(cli.datamodule).__name__] if type(cli.datamodule) is not TripletData else []
    if own:
        log.info("For the classifier alone: %s. See --segmenter.options.", ", ".join(own))
    return options | dict(cli.config.segmenter.options)
