"""Other libraries' torchmetrics, which a task logs beside its own figures."""

import math
import warnings
from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import partial
from typing import Any

from torch import Tensor
from torchmetrics import Metric, MetricCollection

from railzoo.metrics import DetectionScore


def split_metrics(given: Any) -> tuple[Any, MetricCollection]:
    """What makes the `DetectionScore` from the class names, and copies of all other metrics."""
    if isinstance(given, MetricCollection | Mapping):
        return DetectionScore, MetricCollection(deepcopy(dict(given.items())), compute_groups=False)
    make, others = DetectionScore, []
    for each in given if isinstance(given, Sequence) else [given]:
        if type(each) is DetectionScore:
            make = partial(DetectionScore, rule=each.rule, level=each.level)  # type: ignore[assignment]
        elif isinstance(each, Metric):
            others.append(deepcopy(each))
        elif each is not None:
            make = each
    return make, MetricCollection(others, compute_groups=False)


def as_figures(metrics: MetricCollection) -> dict[str, float]:
    """What `metrics` compute, as numbers by name. One for each class is named `NAME/LABEL`."""
    computed = metrics.compute() if len(metrics) else {}
    classes = computed.pop("classes", None)  # the labels that MeanAveragePrecision met
    figures = {}
    for name, value in computed.items():
        if isinstance(value, Tensor) and value.numel() == 1:
            figures[name] = float(value)
        elif isinstance(value, Tensor) and value.ndim == 1:
            is_named = classes is not None and classes.shape == value.shape
            labels = classes.tolist() if is_named else range(len(value))
            by_label = zip(labels, value.tolist(), strict=True)
            figures |= {f"{name}/{label}": each for label, each in by_label if math.isfinite(each)}
        else:
            warnings.warn(
                f"{name} is a table or a curve, so it is not logged. "
                "Read it from `task.extra_metrics.compute()`.",
                stacklevel=1,
            )
    return figures
