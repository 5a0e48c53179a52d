"""Every shipped recipe, narrowed, and the example plug-in keep the contract."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from railzoo.core.shipped import recipes
from railzoo.testing import RecipeContract
from tests.tiny import NARROW

# Once narrowed, these differ from another recipe only in a setting or two.
VARIANTS = ("v5n", "v5s", "v5m", "v5l", "-paper", "bogie/yolov2-bifold", "bogie/rcnn", "-segmenter")

for name in recipes():
    settings = {"recipe": name, "options": NARROW[name], "bogies": name.startswith("bogie/")}
    if name.endswith(VARIANTS):
        settings["pytestmark"] = pytest.mark.slow
    globals()[f"Test[{name}]"] = type(f"Test[{name}]", (RecipeContract,), settings)


def test_an_installed_plugin_is_listed_and_keeps_the_contract(tmp_path):
    source = shutil.copytree(Path(__file__).parents[1] / "examples/plugin", tmp_path / "source")

    def python(*words):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        done = subprocess.run(
            [sys.executable, "-m", *words],
            env=environment,
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    python(
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--disable-pip-version-check",
        "--target=site",
        source,
    )
    listed = python("railzoo", "list")
    assert "example/dilated" in listed
    assert "railzoo_example.backbone.DilatedBackbone" in listed
    assert "3 passed" in python("pytest", source / "tests")
