"""Start training from a trained model, whose classes may differ."""

import logging

from torch import Tensor

from railzoo.core.card import DataSpec, PartSpec
from railzoo.core.errors import InputError
from railzoo.core.samples import class_ids
from railzoo.models import Network
from railzoo.tasks.checkpoints import read_checkpoint

log = logging.getLogger(__name__)


def warm_start(network: Network, spec: DataSpec | PartSpec, source: str, task: str) -> str:
    """Copy a checkpoint's weights into `network`. Returns what to record as the start."""
    checkpoint = read_checkpoint(source, task).stage(task)
    own, weights = network.state_dict(), dict(checkpoint.weights)
    for name in (name for name in own.keys() & weights.keys() if name.startswith("named.")):
        weights[name] = _by_name(own[name], spec.classes, weights[name], checkpoint.spec.classes)
    fitting = {
        name: value
        for name, value in weights.items()
        if name in own and own[name].shape == value.shape and not name.endswith("anchors")
    }
    taken, needed = (sum(value.numel() for value in each.values()) for each in (fitting, own))
    if taken < 0.9 * needed:
        raise InputError(
            f"{source}: holds another network than this recipe's. Use the recipe that trained it, "
            "or leave out --model.start_from."
        )
    if task == "detection" and checkpoint.spec.classes != spec.classes:
        log.info("The classes differ from %s's, so the head starts afresh.", source)
        fitting = {name: value for name, value in fitting.items() if not name.startswith("head.")}
    network.load_state_dict(fitting, strict=False)
    return f"a model trained on {checkpoint.card.training.get('data')}"


def _by_name(own: Tensor, classes: list[str], given: Tensor, known: list[str]) -> Tensor:
    """`own`, with the rows of the background and of each known class taken from `given`."""
    rows, theirs = own.reshape(1 + len(classes), -1).clone(), given.reshape(1 + len(known), -1)
    if rows.shape[1] != theirs.shape[1]:
        return given
    rows[0] = theirs[0]
    for row, index in enumerate(class_ids(classes, known), 1):
        if index >= 0:
            rows[row] = theirs[1 + index]
    return rows.view(own.shape)
