"""Make the network of a recipe by its name."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from jsonargparse import ArgumentError, ArgumentParser

from railzoo.core.card import DataSpec
from railzoo.core.errors import InputError
from railzoo.core.samples import numbered_classes
from railzoo.core.shipped import WEIGHTS, find_recipe, recipes
from railzoo.io.files import read_yaml
from railzoo.io.recipes import recipe_layers
from railzoo.models.checkpoint import Checkpoint, read_checkpoint
from railzoo.models.classifiers import PartClassifier
from railzoo.models.config import working_folder_importable
from railzoo.models.detector import Detector
from railzoo.models.segmenters import Segmenter
from railzoo.models.transfer import transfer_weights

DetectorFactory = Callable[[int, int, DataSpec], Detector]
SegmenterFactory = Callable[[int, int], Segmenter]
ClassifierFactory = Callable[[int, int], PartClassifier]

# A segmenter's trained weights lie in the checkpoint of the classifier that follows it.
FIRST_STAGE_OF = {"bogie/fast-segmenter": "bogie/fast", "bogie/b-unet": "bogie/b-mhac"}


def list_models(pretrained: bool = False) -> list[str]:
    """The names that `create_model` takes: every recipe's, those of plug-ins too.

    Args:
        pretrained: Only those that have trained weights.
    """
    return [name for name in recipes() if not pretrained or _weights_file(name).is_file()]


def create_model(
    model_name: str | Path,
    pretrained: bool = False,
    num_classes: int | None = None,
    in_channels: int | None = None,
    **options: Any,
) -> Any:
    """Make a recipe's network, as a plain `nn.Module`. Nothing is downloaded.

    For a backbone's ImageNet weights, call the result's `load_pretrained()`.

    Args:
        model_name: One of `list_models()`, or the path of a recipe.
        pretrained: With railzoo's trained weights, in eval mode. A task that is given it takes
            over their class names, scale and threshold.
        num_classes: For a segmenter with the background, and for a classifier with "no part".
            Needed unless `pretrained`. Another count than the weights' starts the classes afresh.
        in_channels: 1 for grey, 3 for RGB. By default 1 for a detector, and otherwise 3.
        options: Further arguments of the network's class, such as `neck=MyNeck`, and of its
            parts by dotted name, such as `**{"neck.width": 32}`.
    """
    file = find_recipe(model_name)
    counts = {"num_classes": num_classes, "in_channels": in_channels}
    counts = {key: value for key, value in counts.items() if value is not None}
    if pretrained:
        if options:
            raise InputError(f"Trained weights fit only their own network. Leave out {[*options]}.")
        return _pretrained(_weights_for(model_name, file), counts)
    if num_classes is None:
        raise InputError(
            f"create_model({str(model_name)!r}) needs num_classes, or pretrained=True."
        )
    dotted = {key: value for key, value in options.items() if "." in key}
    direct = {key: value for key, value in options.items() if key not in dotted}
    return _network_factory(recipe_layers(file), dotted)(**counts, **direct)


def _weights_file(name: str) -> Path:
    return WEIGHTS / f"{FIRST_STAGE_OF.get(name, name).replace('/', '-')}.ckpt"


def _weights_for(name: str | Path, file: Path) -> Checkpoint:
    trained = list_models(pretrained=True)
    for known in (known for known in trained if find_recipe(known) == file):
        checkpoint = read_checkpoint(_weights_file(known))
        return checkpoint.stage("segmentation") if known in FIRST_STAGE_OF else checkpoint
    raise InputError(f"{name} has no trained weights. These have: {', '.join(trained)}.")


def _pretrained(checkpoint: Checkpoint, counts: dict[str, Any]) -> Any:
    factory, classes = checkpoint.factory(), checkpoint.card.classes
    more = (
        counts.get("num_classes", factory.keywords["num_classes"]) - factory.keywords["num_classes"]
    )
    classes = numbered_classes(len(classes) + more) if more else classes
    if spec := checkpoint.network_spec:
        counts = counts | {"spec": DataSpec(classes, spec.plan, spec.box_sizes)}
    network = factory(**counts)
    transfer_weights(network, checkpoint, classes)
    network.source = replace(checkpoint, weights={})
    return network.eval()


def _network_factory(layers: Sequence[Path], options: dict[str, Any]) -> Any:
    """Each layer's `model.network`, laid over the one before as `railzoo fit` does it."""
    parser = ArgumentParser(exit_on_error=False)
    parser.add_argument("--network", type=DetectorFactory | SegmenterFactory | ClassifierFactory)
    models = [read_yaml(layer).get("model") or {} for layer in layers]
    networks = [model.get("init_args", model).get("network") for model in models]
    settings = [{"network": network} for network in networks if network]
    if not settings:
        raise InputError(f"{layers[-1]}: names no network. Add `model.network` to it.")
    for key, value in options.items():
        for name in reversed(["network", *key.split(".")]):
            value = {name: value}
        settings.append(value)
    config = None
    try:
        # jsonargparse warns that version 5, which setup.cfg rules out, drops inherited settings.
        quiet = warnings.catch_warnings(action="ignore", category=DeprecationWarning)
        with working_folder_importable(), quiet:
            for setting in settings:
                config = parser.parse_object(setting, config)
            return parser.instantiate(config).network
    except ArgumentError as error:
        raise InputError(f"{layers[-1]}: {error}") from error
