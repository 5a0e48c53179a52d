"""The manual's commands and examples run as they are written, with a shorter budget."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path
from types import ModuleType

import msgspec
import pytest

import railzoo
from railzoo.bogie.inspection.rules import DEFAULT_RULES
from railzoo.cli.main import main
from railzoo.engine.options import as_flags
from tests.tiny import NARROW

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(
        rf"```{language}\n(.*?)```",
        re.sub(r"max_images \d+", "max_images 24", text.replace("00:00:07:00", "00:00:00:08")),
        re.S,
    )


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.strip().splitlines())
    return [shlex.split(line)[1:] for line in lines]


@pytest.fixture
def workplace(tmp_path, monkeypatch, track, tiny_set, tiny_trains):
    monkeypatch.chdir(tmp_path)
    Path("my-data").symlink_to(tiny_set)
    Path("site").symlink_to(tiny_trains)
    Path("pass.mp4").symlink_to(tiny_trains / "train/pass.mp4")
    Path("frames").symlink_to(track / "images")
    Path("my-frames").mkdir()
    shutil.copy(tiny_set / "images/test/test0.png", "my-frames/frame_000003.jpg")


def test_training_on_your_own_data(workplace):
    for words in commands("your-data.md"):
        assert main(words) == 0, words
    assert railzoo.read_findings("inspection").findings


def test_python_example(workplace, capsys):
    exec(blocks("python.md", "python")[0], {})
    assert "'defect'" in capsys.readouterr().out


def test_lightning_examples(workplace, capsys):
    def run(code):
        exec(code.replace("max_epochs=5", "max_steps=3"), {})

    for code in (*blocks("../README.md", "python"), *blocks("python.md", "python")[-2:]):
        run(code)
    shown = capsys.readouterr().out
    assert "[{'boxes': tensor(" in shown
    assert shown.endswith("tensor(1.)\n")


def test_tutorial(workplace, monkeypatch):
    monkeypatch.setitem(sys.modules, "tutorial", script := ModuleType("tutorial"))
    exec("\n".join(blocks("tutorial.md", "python")).replace("epochs=5", "steps=20"), vars(script))
    assert isinstance(script.task.network.neck, script.SumNeck)
    assert railzoo.load("mine.onnx").card.threshold == script.task.threshold
    assert script.inspection.frames == 1


def test_bogies(workplace):
    for words in commands("bogies.md"):
        assert main(words) in (0, 3 * (words[0] == "inspect")), words
    assert len(railzoo.read_findings("site-examination").bogies) == 2
    assert blocks("bogies.md", "csv") == [DEFAULT_RULES.read_text()]


@pytest.mark.slow
def test_comparing(workplace):
    Path("predictions.json").symlink_to("comparison/jobs/rail-fast-0/predictions.json")
    for words in commands("comparing.md"):
        assert main([*words, "--max_images=24"]) == 0, words
    assert Path("scored/mistakes.png").is_file()
    assert Path("sweep/comparison.html").is_file()


def test_surveys_and_reports(workplace):
    Path("survey.yaml").write_text(blocks("surveys.md", "yaml")[0])
    Path("table.csv").write_text(blocks("surveys.md", "csv")[0])
    later = railzoo.inspect_rail("frames", "november", survey="survey.yaml", positions="table.csv")
    findings = [found | {"verdict": "accepted"} for found in msgspec.to_builtins(later.findings)]
    Path("review.json").write_text(json.dumps({"format": 1, "classes": [], "findings": findings}))
    for words in commands("surveys.md") + commands("reports.md"):
        assert main(words) == 0, words
    assert {
        finding.code for finding in railzoo.read_findings("may").findings if finding.defect
    } == {"227"}
    assert Path("november/diff/changes.csv").is_file()


@pytest.mark.parametrize(
    "flags", re.findall(r"\| `(--.*)` \|", (ROOT / "docs/recipes.md").read_text("utf-8"))
)
def test_each_swap_trains_and_reloads(flags, tiny_set, tiny_trains, tmp_path):
    words = flags.split()
    if bogies := words[0] == "--config":
        narrow = {k: v for k, v in NARROW[words[1]].items() if not k.startswith("model.network")}
        narrow |= {"segmenter.options": {}} if "--segmenter.source" in words else {}
    else:
        narrow = NARROW["rail/fast"]
    if "resnet18" in flags:
        words += [f"--model.network{'' if bogies else '.backbone'}.pretrained=false"]
    data = tiny_trains if bogies else tiny_set
    brief = [*as_flags(narrow), "--trainer.max_steps=1"]
    assert main(["fit", f"--data.root={data}", f"--out={tmp_path}", *brief, *words]) == 0
    assert ("wheel" if bogies else "dirt") in railzoo.load(tmp_path).card.classes


def test_links_lead_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text("utf-8")
        ):
            assert (page.parent / target).exists(), (page, target)
            if anchor:
                assert f"# {anchor.replace('-', ' ')}\n" in (page.parent / target).read_text(
                    "utf-8"
                ).lower().replace("'", "")
