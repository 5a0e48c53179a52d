"""Put a run's model in the package: exported for inspection, and as bare weights to train on from.

python scripts/ship_model.py RUN
"""

import sys

import torch

import railzoo
from railzoo.core.card import CARD_KEY
from railzoo.core.shipped import BOGIE_MODEL, BOGIE_WEIGHTS, RAIL_MODEL, RAIL_WEIGHTS
from railzoo.data.fetch import PUBLIC
from railzoo.models.checkpoint import read_checkpoint

CARD = "docs/model-card.md has its scores and the command that made it."
RAIL_NOTES = {
    "terms": PUBLIC["rail400"]().credit,
    "limits": (
        "Its real frames are all rail400's. On other cameras it cannot tell dirt from defects."
    ),
    "card": CARD,
}
BOGIE_NOTES = {
    "terms": f"Trained on simulated trains and india-wagons. {PUBLIC['india-wagons']().credit}",
    "limits": "No real fault has been tested. Fine-tune it for each site.",
    "card": CARD,
}


def main(run: str) -> None:
    checkpoint = read_checkpoint(run)
    rail = checkpoint.card.task == "detection"
    model, weights, notes = (
        (RAIL_MODEL, RAIL_WEIGHTS, RAIL_NOTES)
        if rail
        else (BOGIE_MODEL, BOGIE_WEIGHTS, BOGIE_NOTES)
    )
    railzoo.export_model(run, model, int8=rail, notes=notes, overwrite=True)
    stored = torch.load(checkpoint.path, weights_only=True)
    stored[CARD_KEY]["card"]["notes"] = notes
    torch.save({key: stored[key] for key in ("state_dict", CARD_KEY)}, weights)


if __name__ == "__main__":
    main(sys.argv[1])
