"""Start training from a trained model, whose classes may differ."""

import logging

from railzoo.core.card import DataSpec
from railzoo.core.errors import InputError
from railzoo.models import Detector
from railzoo.tasks.checkpoints import read_checkpoint

log = logging.getLogger(__name__)


def warm_start(network: Detector, spec: DataSpec, source: str) -> str:
    """Copy a checkpoint's weights into `network`. Returns what to record as the start."""
    checkpoint = read_checkpoint(source)
    own = network.state_dict()
    fitting = {
        name: value
        for name, value in checkpoint.weights.items()
        if name in own and own[name].shape == value.shape and not name.endswith("anchors")
    }
    if sum(value.numel() for value in fitting.values()) < 0.9 * sum(
        v.numel() for v in own.values()
    ):
        raise InputError(
            f"{source}: holds another network than this recipe's. Use the recipe that trained it, "
            "or leave out --model.start_from."
        )
    if checkpoint.spec.classes != spec.classes:
        log.info("The classes differ from %s's, so the head starts afresh.", source)
        fitting = {name: value for name, value in fitting.items() if not name.startswith("head.")}
    network.load_state_dict(fitting, strict=False)
    return f"a model trained on {checkpoint.card.training.get('data')}"
