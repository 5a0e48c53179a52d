"""A wheel and a git address, each installed away from the checkout, carry all that they need."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import railzoo

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_it_runs_the_demo_and_a_shipped_recipe(way, tiny_set, tmp_path):
    def run(*words):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        done = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    source = f"git+{ROOT.as_uri()}"
    if way == "wheel":
        run("git", "clone", ROOT, "clone")
        run(*PIP, "wheel", *OFFLINE, "./clone")
        shutil.rmtree(tmp_path / "clone")
        (source,) = tmp_path.glob("*.whl")
    run(*PIP, "install", *OFFLINE, "--target=site", source)
    places = "import railzoo.recipes as r, railzoo as z; print(*r.__path__, z.__file__)"
    assert run(sys.executable, "-c", places).count(str(tmp_path / "site")) == 2

    run("site/bin/railzoo", "demo")
    assert railzoo.read_findings(tmp_path / "railzoo-demo/train").findings
    run("site/bin/railzoo", "fit", "-c", "rail/yolov5n", "--data.root", tiny_set, "--max_images=24")
    assert railzoo.load(tmp_path / "runs/yolov5n").card.classes == ["defect", "dirt"]
