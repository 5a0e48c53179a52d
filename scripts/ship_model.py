"""Put a run's model in the package: in INT8 for inspection, and as bare weights to train on from.

python scripts/ship_model.py RUN
"""

import sys

import torch

import railzoo
from railzoo.core.card import CARD_KEY
from railzoo.core.shipped import RAIL_MODEL, RAIL_WEIGHTS
from railzoo.data.fetch import CREDIT
from railzoo.tasks.checkpoints import read_checkpoint

NOTES = {
    "terms": CREDIT,
    "limits": "Trained on rail400's dark line-scan frames. Fine-tune it for other cameras.",
    "card": "docs/model-card.md has its scores and the command that made it.",
}


def main(run: str) -> None:
    railzoo.export_model(run, RAIL_MODEL, int8=True, notes=NOTES, overwrite=True)
    stored = torch.load(read_checkpoint(run).path, weights_only=True)
    stored[CARD_KEY]["card"]["notes"] = NOTES
    torch.save({key: stored[key] for key in ("state_dict", CARD_KEY)}, RAIL_WEIGHTS)


if __name__ == "__main__":
    main(sys.argv[1])
