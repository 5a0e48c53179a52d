import json

import pytest
import wandb

import railzoo
from railzoo.engine import wandb as tracking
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


@pytest.mark.parametrize(
    ("options", "asked"),
    [
        (["--wandb", "--x=1"], True),
        (["--wandb=true"], True),
        (["--wandb", "false"], False),
        ([], False),
    ],
)
def test_every_way_of_asking_counts(options, asked):
    assert tracking.asks_for_wandb(options) is asked


def test_a_comparison_logs_its_table(logged_out, tiny_run, tmp_path):
    railzoo.compare({"mine": tiny_run}, None, tmp_path / "out", {"wandb": True}, noise=[])
    (table,) = tmp_path.glob("out/wandb/offline-run-*/files/media/table/*")
    assert [row[0] for row in json.loads(table.read_text())["data"]] == ["mine"]
