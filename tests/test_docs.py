"""The manual's commands and examples run as they are written, with a shorter budget."""

import json
import re
import shlex
import shutil
from pathlib import Path

import msgspec
import pytest

import railzoo
from railzoo.api.recipes import as_flags
from railzoo.cli.main import main
from tests.tiny import NARROW

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text.replace("00:00:07:00", "00:00:00:08"), re.S)


def commands(page):
    return [shlex.split(line)[1:] for block in blocks(page, "sh") for line in block.splitlines()]


@pytest.fixture
def workplace(tmp_path, monkeypatch, track, tiny_set):
    monkeypatch.chdir(tmp_path)
    Path("my-data").symlink_to(tiny_set)
    Path("frames").symlink_to(track / "images")
    Path("my-frames").mkdir()
    shutil.copy(tiny_set / "images/test/test0.png", "my-frames/frame_000003.jpg")


def test_training_on_your_own_data(workplace):
    for words in commands("your-data.md"):
        assert main(words) == 0, words
    assert railzoo.read_findings("inspection").findings


def test_python_example(workplace, capsys):
    exec(blocks("recipes.md", "python")[0], {})
    assert "'defect'" in capsys.readouterr().out


def test_surveys(workplace):
    Path("survey.yaml").write_text(blocks("surveys.md", "yaml")[0])
    Path("table.csv").write_text(blocks("surveys.md", "csv")[0])
    later = railzoo.inspect_rail("frames", "november", survey="survey.yaml", positions="table.csv")
    findings = [found | {"verdict": "accepted"} for found in msgspec.to_builtins(later.findings)]
    Path("review.json").write_text(json.dumps({"format": 1, "classes": [], "findings": findings}))
    for words in commands("surveys.md"):
        assert "--ray" in words or main(words) == 0, words
    assert {
        finding.code for finding in railzoo.read_findings("may").findings if finding.defect
    } == {"227"}
    assert Path("november/diff/changes.csv").is_file()


@pytest.mark.parametrize(
    "flags", re.findall(r"\| `(--.*)` \|", (ROOT / "docs/recipes.md").read_text("utf-8"))
)
def test_each_swap_trains_and_reloads(flags, tiny_set, tmp_path):
    words = flags.split()
    if "TimmBackbone" in words:
        words += ["--model.network.backbone.pretrained=false"]
    brief = [*as_flags(NARROW["rail/fast"]), "--trainer.max_steps=1"]
    assert main(["fit", f"--data.root={tiny_set}", f"--out={tmp_path}", *brief, *words]) == 0
    assert railzoo.load(tmp_path).card.classes == ["defect", "dirt"]


def test_links_lead_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text("utf-8")
        ):
            assert (page.parent / target).exists(), (page, target)
            if anchor:
                assert (
                    f"# {anchor.replace('-', ' ')}\n"
                    in (page.parent / target).read_text("utf-8").lower()
                )
