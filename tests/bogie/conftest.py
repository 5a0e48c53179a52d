import json

import pytest

import railzoo


@pytest.fixture(scope="session")
def bogie_model():
    return railzoo.load("shipped-bogie")


@pytest.fixture(scope="session")
def wagon(tmp_path_factory):
    """A video of one wagon with a fault on each bogie, and its truth."""
    folder = railzoo.simulate_bogie(
        tmp_path_factory.mktemp("wagon"), 1, 28, "freight", 1, 1, (640, 360), 30, 0, covers=0
    )
    return folder / "pass.mp4", json.loads((folder / "truth.json").read_text())
