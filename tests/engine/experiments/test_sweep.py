import json
from importlib import metadata
from unittest.mock import Mock

import jsonschema
import pytest
import yaml
from wandb import wandb_agent

import railzoo
from railzoo.cli.main import build_parser
from railzoo.core.comparison import Outcome, Scores
from railzoo.core.errors import InputError
from railzoo.core.shipped import sweeps
from railzoo.engine.experiments.bench import Bench
from railzoo.engine.options import as_flags, recipe_files
from railzoo.engine.recipes import Recipe
from tests.tiny import NARROW


@pytest.mark.parametrize("name", sweeps())
def test_each_file_fits_wandbs_schema(name):
    try:
        schema = metadata.distribution("sweeps").locate_file("sweeps/config/schema.json")
    except metadata.PackageNotFoundError:
        pytest.skip("W&B's schema comes with `pip install --no-deps sweeps`")
    check = jsonschema.Draft7Validator(json.loads(schema.read_text()))
    plan = yaml.safe_load(sweeps()[name].read_text())
    check.validate(plan)
    assert not check.is_valid(plan | {"method": "guess"})


@pytest.mark.parametrize("name", sweeps())
def test_the_command_that_wandbs_agent_builds_sets_each_value(name, tmp_path, monkeypatch):
    plan, started = yaml.safe_load(sweeps()[name].read_text()), Mock()
    values = {
        key: p["values"][-1] if "values" in p else p["max"] for key, p in plan["parameters"].items()
    }
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.environ", {"SWEEP_DATA": "my data"})
    monkeypatch.setattr(wandb_agent, "AgentProcess", started)
    agent = Mock(
        _in_jupyter=False, _function=None, _sweep_command=plan["command"], _run_processes={}
    )
    args = {key: {"value": value} for key, value in (values | {"data.group": None}).items()}
    wandb_agent.Agent._command_run(agent, {"run_id": "a", "program": plan["program"], "args": args})
    monkeypatch.undo()

    _, program, *words = started.call_args.kwargs["command"]
    parsed, flags = build_parser().parse_known_args(words)
    cli = Recipe(recipe_files(parsed.recipe), as_flags(flags))
    assert (program, parsed.data, cli.config.wandb, cli.datamodule.group) == (
        "railzoo",
        "my data",
        True,
        None,
    )
    settings = {key.replace("init_args.", ""): value for key, value in cli.config.items()}
    for key, value in values.items():
        assert (parsed.recipe[-1] if key == "config" else settings[key]) == value


@pytest.mark.slow
def test_a_sweep_ends_in_a_comparison_on_validation_data(tiny_set, tmp_path):
    plan = {"method": "grid", "parameters": {"model.network.neck.width": {"values": [8, 16]}}}
    (tmp_path / "a.yaml").write_text(yaml.safe_dump(plan))
    options = {k: v for k, v in NARROW["rail/fast"].items() if "neck" not in k} | {"max_images": 24}
    done = railzoo.sweep(tmp_path / "a.yaml", tiny_set, tmp_path / "out", options)
    assert done.split == "val"
    assert done.entries[0].cost.parameters < done.entries[1].cost.parameters
    assert "2 model.network.neck.width=16" in (tmp_path / "out/comparison.md").read_text()


def test_bayes_closes_in_on_the_best_and_repeats_itself(tmp_path, monkeypatch):
    def run(_, job):
        rate = float(next(f for f in job.flags if "optimizer.lr" in f).partition("=")[2])
        rates.append(rate)
        assert "--wandb" not in job.flags
        return Outcome(scores={"clean": Scores({"mAP50": -abs(rate - 0.008)}, {})})

    rates = []
    monkeypatch.setattr(Bench, "run", run)
    monkeypatch.setattr(Bench, "report", Mock())
    for _ in range(2):
        railzoo.sweep("sweeps/hyperparameters", tmp_path, tmp_path / "out", count=30)
    assert rates[:30] == rates[30:]
    assert all(0.001 <= rate <= 0.01 for rate in rates)
    assert sum(rate > 0.005 for rate in rates[15:30]) >= 10  # by chance, 4 or 5


def test_a_sweep_may_not_choose_on_test(tmp_path):
    (tmp_path / "a.yaml").write_text(
        "{method: grid, metric: {name: test/mAP50}, parameters: {a: {value: 1}}}"
    )
    with pytest.raises(InputError, match="must be of validation"):
        railzoo.sweep(tmp_path / "a.yaml", tmp_path, tmp_path / "out")
