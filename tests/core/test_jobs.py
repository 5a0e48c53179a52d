"""A third job is one new package: no file of railzoo names it."""

import json
import sys
import textwrap

import onnx
import pytest

import railzoo
from railzoo.cli.main import main
from railzoo.core.jobs import jobs

LAMPS = {
    "job.py": """
        from railzoo.core.jobs import Job, Lazy
        JOB = Job(
            name="lamp",
            model_does="reads signal lamps",
            tasks=("aspect",),
            card=Lazy("lamps.api:LampCard"),
            predictor=Lazy("lamps.api:LampReader"),
            result=Lazy("lamps.api:Reading"),
            result_key="lit",
            commands=Lazy("lamps.commands:add_commands"),
        )
        """,
    "commands.py": """
        from railzoo.core.commands import add_inspection_flags, calling
        def add_commands(commands):
            parser = commands.add("inspect lamp", "is a signal lit?")
            parser.add_argument("level", type=float)
            add_inspection_flags(parser)
            parser.set_defaults(call=calling("lamps.api:inspect_lamp"))
        """,
    "api.py": """
        from pathlib import Path
        import msgspec, numpy, railzoo
        from railzoo.core.card import Card
        from railzoo.io.documents import write_json
        from railzoo.runtime.engines import start_graph
        class LampCard(Card, kw_only=True):
            colour: str
        class Reading(msgspec.Struct):
            lit: list[str]
        class LampReader:
            def __init__(self, card, graph, engine):
                self.card, self.graph = card, start_graph(engine, graph)
        def inspect_lamp(level, out, model):
            reader = railzoo.load(model, job="lamp")
            (score,) = reader.graph(numpy.float32([level]))
            lit = [reader.card.colour] if score[0] > reader.card.threshold else []
            write_json(Path(out, "findings.json"), Reading(lit))
        """,
}


@pytest.fixture
def lamp_model(tmp_path):
    model = onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["": 18]> g (float[1] x) => (float[1] y) {y = Sigmoid(x)}'
    )
    card = {"format": 1, "task": "aspect", "threshold": 0.8, "colour": "red"}
    onnx.helper.set_model_props(model, {"railzoo": json.dumps(card | {"engines": ["onnxruntime"]})})
    onnx.save(model, tmp_path / "lamp.onnx")
    return tmp_path / "lamp.onnx"


@pytest.fixture
def lamps(tmp_path, monkeypatch):
    files = {f"lamps/{name}": textwrap.dedent(text) for name, text in LAMPS.items()}
    files["lamps-1.dist-info/METADATA"] = "Name: lamps\nVersion: 1\n"
    files["lamps-1.dist-info/entry_points.txt"] = "[railzoo.jobs]\nlamp = lamps.job:JOB\n"
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    jobs.cache_clear()
    yield
    jobs.cache_clear()
    for name in [name for name in sys.modules if name.split(".")[0] == "lamps"]:
        del sys.modules[name]


@pytest.mark.parametrize(("level", "lit"), [("2", ["red"]), ("1", [])])
def test_a_third_job_inspects_and_is_read_back(level, lit, lamps, lamp_model, tmp_path):
    assert main(["inspect", "lamp", level, "--model", str(lamp_model), "--out", str(tmp_path)]) == 0
    assert railzoo.read_findings(tmp_path).lit == lit


def test_help_imports_only_a_jobs_declaration_and_commands(lamps, capsys):
    with pytest.raises(SystemExit):
        main(["inspect", "--help"])
    assert "is a signal lit?" in capsys.readouterr().out
    assert "lamps.api" not in sys.modules


def test_its_model_is_sent_to_its_own_command(lamps, lamp_model):
    with pytest.raises(railzoo.InputError, match="reads signal lamps, for `railzoo inspect lamp"):
        railzoo.load(lamp_model, job="rail")


def test_a_model_of_a_job_that_is_not_installed_says_so(lamp_model):
    with pytest.raises(railzoo.InputError, match="'aspect', which no installed job runs"):
        railzoo.load(lamp_model)
