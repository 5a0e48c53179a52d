import json

import pytest
import wandb

import railzoo
from railzoo.api import tracking
from tests.tiny import NARROW


@pytest.fixture
def logged_out(tmp_path, monkeypatch):
    """No key anywhere, a server address on loopback, and no one to answer a prompt."""
    for name in ("HOME", "WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    for name in ("WANDB_API_KEY", "WANDB_MODE", "WANDB_IDENTITY_TOKEN_FILE", "NETRC"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("WANDB_BASE_URL", "http://127.0.0.1:9")
    yield
    wandb.teardown()


@pytest.mark.parametrize(("recipe", "marks"), [("rail/fast", "boxes2D"), ("bogie/b-unet", "mask")])
def test_a_run_is_logged_offline(recipe, marks, logged_out, tiny_set, tiny_trains, tmp_path):
    data = tiny_set if recipe == "rail/fast" else tiny_trains
    run = railzoo.fit(
        recipe, data, tmp_path / "run", NARROW[recipe] | {"trainer.max_steps": 2, "wandb": True}
    )
    (folder,) = run.glob("wandb/offline-run-*")
    log = next(folder.glob("*.wandb")).read_bytes()
    for expected in (b"val/mAP50", b"train/loss", b"batch_size", b"best.ckpt", b"val/examples"):
        assert expected in log
    assert list(folder.glob(f"files/media/**/{marks}/**/*.*"))


def test_a_table_is_logged(logged_out, tmp_path):
    tracking.log_table(tmp_path, ["model", "mAP50"], [["a", 0.5]])
    (table,) = tmp_path.glob("wandb/offline-run-*/files/media/table/*")
    assert json.loads(table.read_text())["data"] == [["a", 0.5]]
