"""Commands connect to nothing, print no library's warnings, and in the field need no torch."""

import json
import os
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import timm
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from safetensors.torch import save_file

import railzoo
from railzoo.engine.options import as_flags
from tests.tiny import NARROW

# Any attempt ends the process before it is made, so no library can catch it.
PROGRAM = """
import json, os, socket, sys
def refuse(event, details):
    if event == "socket.connect" and details[0].family == socket.AF_UNIX:
        return  # torch's pipe to its own loader process
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print(event, details, file=sys.stderr, flush=True)
        os._exit(9)
sys.addaudithook(refuse)
commands, absent = json.loads(sys.argv[1])
sys.modules.update(dict.fromkeys(set(absent) - set(sys.modules)))
from railzoo.cli.main import main
from railzoo.core.process import configure_process
configure_process()
for words in commands:
    assert main(words) in ((2,) if words[0] == "fit" and absent else (0, 3)), words
"""


def run(commands, folder, absent=(), **variables):
    environment = {
        name: value
        for name, value in os.environ.items()
        if not re.match("HF_|.*_proxy$", name, re.I)
    }
    given = json.dumps([[list(map(str, words)) for words in commands], list(absent)])
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, given],
        cwd=folder,
        env=environment | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert not re.search(r"warn|site-packages|tip:|\[[WE]\d* ", done.stderr + done.stdout, re.I), (
        done.stderr
    )
    return done.stderr


def with_dependencies(lines):
    wanted = [
        each
        for each in map(Requirement, lines)
        if not each.marker or each.marker.evaluate({"extra": ""})
    ]
    return {canonicalize_name(each.name) for each in wanted}.union(
        *(with_dependencies(metadata.requires(each.name) or []) for each in wanted)
    )


def test_the_field_install_runs_the_demo(tmp_path):
    listed = (Path(__file__).parents[1] / "requirements-field.txt").read_text().splitlines()[1:]
    opencv = metadata.packages_distributions()["cv2"]  # any build of it will do
    listed = [line for line in listed if not line.startswith("opencv")] + opencv
    installed = with_dependencies(listed) | {"railzoo"}
    absent = [
        module
        for module, owners in metadata.packages_distributions().items()
        if not installed & set(map(canonicalize_name, owners))
    ]
    assert {"torch", "matplotlib"} <= set(absent)
    said = run([["demo"], ["diff", "railzoo-demo", "railzoo-demo"], ["fit"]], tmp_path, absent)
    assert "the field install lacks" in said
    assert str(tmp_path / "railzoo-demo/report.html") in said
    rail, train = (
        railzoo.read_findings(tmp_path / "railzoo-demo" / each) for each in ("", "train")
    )
    assert [gap.cause for gap in rail.not_inspected] == ["glare"]
    assert sum(finding.defect for finding in rail.findings) > 10
    target = json.loads((tmp_path / "railzoo-demo/train/truth.json").read_text())["bogies"]
    assert len(train.bogies) == len(target)
    assert [f.bogie for f in train.findings] == [b["number"] for b in target for _ in b["faults"]]


def test_training_with_cached_weights_connects_to_nothing(tiny_set, tiny_trains, tmp_path):
    name, commit = "test_resnet.r160_in1k", "0" * 40
    cache = tmp_path / f"hub/models--timm--{name}"
    for folder in ("refs", f"snapshots/{commit}"):
        (cache / folder).mkdir(parents=True)
    (cache / "refs/main").write_text(commit)
    save_file(timm.create_model(name).state_dict(), cache / f"snapshots/{commit}/model.safetensors")
    brief = {"trainer.max_steps": 2}
    cached = (
        NARROW["rail/ssd"]
        | brief
        | {"model.network.backbone.name": name, "model.network.backbone.pretrained": True}
    )
    commands = [
        ["list"],
        ["data", "check", tiny_set],
        [
            "fit",
            "--config",
            "rail/ssd",
            "--data.root",
            tiny_set,
            "--out",
            "rail",
            *as_flags(cached),
        ],
        ["test", "--out", "rail"],
        ["export", "rail", "--out", "rail.onnx"],
        [
            "fit",
            "--config",
            "bogie/fast",
            "--data.root",
            tiny_trains,
            "--out",
            "bogie",
            *as_flags(NARROW["bogie/fast"] | brief),
        ],
        ["inspect", "bogie", tiny_trains / "train/pass.mp4", "--model", "bogie", "--out", "seen"],
    ]
    run(commands, tmp_path, HF_HUB_CACHE=str(tmp_path / "hub"), HF_ENDPOINT="http://127.0.0.1:9")
    assert railzoo.load(tmp_path / "rail").card.training["start"] == name
