"""Start a network from a trained one, whose classes or channels may differ."""

import logging
from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn

from railzoo.core.detections import Array
from railzoo.core.errors import InputError
from railzoo.core.masks import DEFECT
from railzoo.core.samples import class_ids
from railzoo.models.checkpoint import Checkpoint
from railzoo.models.network import ClassRows

log = logging.getLogger(__name__)

MIN_TAKEN = 0.9  # of the weights; with fewer it is another network


def transfer_weights(network: nn.Module, checkpoint: Checkpoint, classes: Sequence[str]) -> None:
    """Copy a checkpoint's weights into `network`, whose classes are `classes`.

    Each class keeps what was learnt of it, by name. A new one starts as `defect` if that is known.
    """
    own, weights = network.state_dict(), dict(checkpoint.weights)
    known = checkpoint.card.classes
    sources = class_ids(classes, known)
    sources[sources < 0] = class_ids([DEFECT], known)[0]
    layouts = _class_rows(network, len(classes))
    for name in own.keys() & weights.keys():
        if layout := layouts.get(name.rpartition(".")[0]):
            weights[name] = _by_class(own[name], weights[name], layout, sources, len(known))
    stored_channels = (checkpoint.network_config or {}).get("init_args", {}).get("in_channels")
    if stored_channels not in (None, getattr(network, "in_channels", None)):
        weights = {
            name: _recoloured(own.get(name, value), value) for name, value in weights.items()
        }

    fitting = {name: v for name, v in weights.items() if name in own and own[name].shape == v.shape}
    taken, needed = (sum(value.numel() for value in each.values()) for each in (fitting, own))
    if taken < MIN_TAKEN * needed:
        raise InputError(
            f"{checkpoint.path}: holds another network than this recipe's. Use the recipe that "
            "trained it, or leave out --model.start_from."
        )
    if checkpoint.network_spec and not layouts and list(classes) != known:
        log.info("The classes differ from %s's, so the head starts afresh.", checkpoint.path)
        fitting = {name: value for name, value in fitting.items() if not name.startswith("head.")}
    if checkpoint.network_spec and checkpoint.spec.box_sizes != network.spec.box_sizes:  # type: ignore[union-attr]
        fitting = {name: value for name, value in fitting.items() if not name.endswith("anchors")}
    network.load_state_dict(fitting, strict=False)


def _class_rows(network: nn.Module, classes: int) -> dict[str, ClassRows]:
    """By the name of each layer that is marked, or is a segmenter's or classifier's `named`."""
    layouts = {}
    for name, layer in network.named_modules():
        if "class_rows" in vars(layer):
            layouts[name] = vars(layer)["class_rows"]
        elif name == "named" and isinstance(layer, nn.Conv2d | nn.Linear):
            width = len(layer.weight) // (1 + classes)
            layouts[name] = ClassRows(width, width)
    return layouts


def _by_class(own: Tensor, given: Tensor, layout: ClassRows, sources: Array, known: int) -> Tensor:
    """`own`, with the leading rows and those of each class that has a source taken from `given`."""
    leading, width, repeats = layout
    if given.shape != (repeats * (leading + known * width), *own.shape[1:]):
        return given
    rows, theirs = own.clone().unflatten(0, (repeats, -1)), given.unflatten(0, (repeats, -1))
    rows[:, :leading] = theirs[:, :leading]
    for label in np.flatnonzero(sources >= 0):
        start, their_start = leading + width * label, leading + width * sources[label]
        rows[:, start : start + width] = theirs[:, their_start : their_start + width]
    return rows.flatten(0, 1)


def _recoloured(own: Tensor, given: Tensor) -> Tensor:
    """A first convolution for grey as one for RGB, or the reverse, alike on grey images."""
    if given.ndim == own.ndim == 4 and own.shape[1] == 3 * given.shape[1]:
        return given.repeat_interleave(3, 1) / 3
    if given.ndim == own.ndim == 4 and given.shape[1] == 3 * own.shape[1]:
        return given.unflatten(1, (-1, 3)).sum(2)
    return given
