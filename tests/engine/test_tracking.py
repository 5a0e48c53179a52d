import json
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import wandb

import railzoo
from railzoo.engine import wandb as tracking
from tests.tiny import NARROW

RUN = {"id": "r", "name": "r", "project": {"name": "railzoo", "entity": {"name": "someone"}}}


@pytest.fixture
def requests(tmp_path, monkeypatch):
    """What a W&B server on loopback was sent. There is no key, and no one to answer a prompt."""
    sent = []

    class Server(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            sent.append(self.path.encode() + body)
            names = json.loads(body).get("variables") or {} if "graphql" in self.path else {}
            files = [{"name": n, "uploadUrl": f"{address}/{n}"} for n in names.get("files", [])]
            data = {
                "upsertBucket": {"bucket": RUN},
                "createRunFiles": {"runID": "r", "uploadHeaders": [], "files": files},
                "viewer": {"id": "u", "entity": "someone", "username": "someone"},
            }
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"data": data}).encode())

        do_PUT = do_POST

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Server)
    address = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    for name in ("HOME", "WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    for name in ("WANDB_API_KEY", "WANDB_MODE", "WANDB_IDENTITY_TOKEN_FILE", "NETRC"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)  # W&B would ask it for the image
    monkeypatch.setenv("WANDB_BASE_URL", address)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(socket, "gethostname", lambda: "depot-laptop")
    monkeypatch.setattr(wandb, "run", None)  # a disabled run stays there
    monkeypatch.chdir(tmp_path)
    yield sent
    wandb.teardown()
    server.shutdown()


@pytest.fixture
def logged_in(requests, monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", "0" * 40)


@pytest.mark.parametrize("command", ["offline", "disabled"])
def test_wandbs_own_switch_keeps_a_logged_in_user_offline(command, logged_in, requests, tmp_path):
    subprocess.run([sys.executable, "-m", "wandb", command], check=True, capture_output=True)
    with tracking.start_run(tmp_path / "run", "run", {}) as run:
        run.log({"loss": 1})
    assert requests == []


def test_an_online_run_says_nothing_of_the_machine(logged_in, requests, tmp_path):
    with tracking.start_run(tmp_path / "run", "run", {"root": str(tmp_path / "rails")}) as run:
        run.log({"loss": 1})
    sent = b"".join(requests).decode()
    assert "rails" in sent
    assert "loss" in sent
    for private in ("depot-laptop", "requirements.txt", "wandb-metadata", tmp_path, sys.prefix):
        assert str(private) not in sent


@pytest.mark.parametrize(("recipe", "marks"), [("rail/fast", "boxes2D"), ("bogie/b-unet", "mask")])
def test_a_run_is_logged_offline(recipe, marks, requests, tiny_set, tiny_trains, tmp_path):
    data = tiny_set if recipe == "rail/fast" else tiny_trains
    run = railzoo.fit(
        recipe, data, tmp_path / "run", NARROW[recipe] | {"trainer.max_steps": 2, "wandb": True}
    )
    (folder,) = run.glob("wandb/offline-run-*")
    log = next(folder.glob("*.wandb")).read_bytes()
    for expected in (b"val/mAP50", b"train/loss", b"batch_size", b"best.ckpt", b"val/examples"):
        assert expected in log
    assert list(folder.glob(f"files/media/**/{marks}/**/*.*"))
    assert b"depot-laptop" not in log
    assert not list(folder.glob("files/requirements.txt"))
    (model,) = tmp_path.glob("home/artifacts/staging/*")
    assert str(tmp_path).encode() not in model.read_bytes()
    assert railzoo.load(model.rename(tmp_path / "sent.ckpt")).card == railzoo.load(run).card
    assert requests == []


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


def test_a_comparison_logs_its_table(requests, tiny_run, tmp_path):
    railzoo.compare({"mine": tiny_run}, None, tmp_path / "out", {"wandb": True}, noise=[])
    (table,) = tmp_path.glob("out/wandb/offline-run-*/files/media/table/*")
    assert [row[0] for row in json.loads(table.read_text())["data"]] == ["mine"]
