import os
import shutil
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants as hub
from hypothesis import settings
from playwright.sync_api import sync_playwright

import railzoo
from railzoo.testing.tiny import write_tiny_set, write_tiny_trains
from tests.tiny import NARROW

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")
os.environ["HF_HUB_OFFLINE"] = "1"  # for child processes; this one has already read it
hub.HF_HUB_OFFLINE, hub.HF_HUB_CACHE = True, str(Path(__file__).with_name("no-cache"))
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("RAILZOO_DATA"):
        pytest.skip("RAILZOO_DATA does not name the folder of real data sets")
    return Path(os.environ["RAILZOO_DATA"])


@pytest.fixture(scope="session")
def tiny_set(tmp_path_factory):
    return write_tiny_set(tmp_path_factory.mktemp("data") / "tiny")


@pytest.fixture(scope="session")
def tiny_trains(tmp_path_factory):
    return write_tiny_trains(tmp_path_factory.mktemp("trains"))


@pytest.fixture(scope="session")
def tiny_run(tiny_set, tmp_path_factory):
    """A narrow `rail/fast`, trained just enough to find the tiny set's marks."""
    options = NARROW["rail/fast"] | {"trainer.max_epochs": 3, "data.epoch_crops": 1200}
    return railzoo.fit("rail/fast", tiny_set, tmp_path_factory.mktemp("runs") / "tiny", options)


@pytest.fixture(scope="session")
def track(tmp_path_factory):
    """A simulated run. Tests that change it take a copy."""
    return railzoo.simulate_rail(tmp_path_factory.mktemp("simulated") / "track", frames=24, seed=1)


@pytest.fixture(scope="session")
def shipped():
    return railzoo.load()


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture
def page(browser):
    """Any script error, dialog or request beyond the file fails the test."""
    page, events = browser.new_page(offline=True), []
    page.on("pageerror", events.append)
    page.on(
        "dialog",
        lambda dialog: (dialog.type != "beforeunload" and events.append(dialog), dialog.accept()),
    )
    page.on("request", lambda request: request.url.startswith("http") and events.append(request))
    yield page
    page.close()
    assert events == []
