"""A setting that is given is used, refused or named: never dropped in silence."""

import builtins
import csv
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
import torch
import yaml
from lightning import Callback

import railzoo
from railzoo.cli.main import main
from railzoo.core.errors import InputError
from railzoo.engine.first_stage import segmenter_options
from railzoo.engine.options import as_flags, recipe_files
from railzoo.engine.recipes import Recipe
from railzoo.tasks import recording
from tests.tiny import NARROW

BRIEF = NARROW["rail/fast"] | {
    "data.epoch_crops": 24,
    "trainer.max_epochs": 1,
    "model.optimizer": "torch.optim.AdamW",
    "model.optimizer.lr": 1e-5,
}
OWN_DATA = """
from railzoo.data import DetectionData
class Halved(DetectionData):
    def samples(self, split):
        return super().samples(split)[::2]
"""


class Stop(Callback):
    def __init__(self, number: int):
        self.number = number

    def on_train_batch_end(self, *_):
        signal.raise_signal(self.number)


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture(scope="module")
def brief_run(tiny_set, tmp_path_factory):
    return railzoo.fit("rail/fast", tiny_set, tmp_path_factory.mktemp("brief") / "run", BRIEF)


@pytest.fixture
def run(brief_run, tmp_path):
    return shutil.copytree(brief_run, tmp_path / "run")


@pytest.fixture
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    sys.modules.pop("mine", None)


def test_a_resumed_run_uses_a_new_learning_rate(run):
    railzoo.fit(out=run, resume=True, options={"trainer.max_epochs": 3, "model.optimizer.lr": 0.01})
    first, second, _ = (float(row["lr"]) for row in rows_of(run / "metrics.csv"))
    assert first < 1e-5
    assert second == pytest.approx(0.01 * (0.01 + 0.99 * 0.25))  # the cosine, two thirds through


@pytest.mark.parametrize(
    "change", [{"model.network.neck.width": 8}, {"data.scale": 0.5}, {"data.split_seed": 1}]
)
def test_a_resumed_run_refuses_what_cannot_change(change, run):
    before = (run / "config.yaml").read_text()
    with pytest.raises(InputError, match=f"--{next(iter(change))} cannot change"):
        railzoo.fit(out=run, resume=True, options=change)
    assert (run / "config.yaml").read_text() == before


def test_a_recipe_that_a_resumed_run_overrules_is_named(run, tmp_path, capsys):
    (recipe := tmp_path / "edited.yaml").write_text("extends: rail/fast\ndata: {batch_size: 5}")
    assert main(["fit", f"--config={recipe}", f"--out={run}", "--resume"]) == 0
    said = capsys.readouterr().err
    assert "data.batch_size" in said
    assert "model.loss" not in said


def test_a_folder_with_accents_resumes_in_a_windows_locale(tiny_set, run, tmp_path, monkeypatch):
    data = shutil.copytree(tiny_set, tmp_path / "Görlitz–Łódź")
    config = run / "config.yaml"
    config.write_text(config.read_text().replace(str(tiny_set), str(data)), encoding="utf-8")

    def in_cp1252(file, mode="r", *args, open=builtins.open, **options):
        guessed = {} if "b" in mode or args else {"encoding": "cp1252"}
        return open(file, mode, *args, **guessed | options)

    monkeypatch.setattr(builtins, "open", in_cp1252)
    railzoo.fit(out=run, resume=True, options={"trainer.max_epochs": 2})
    assert yaml.safe_load(config.read_text("utf-8"))["data"]["init_args"]["root"] == str(data)


def test_a_log_that_is_open_in_a_spreadsheet_does_not_end_training(run, monkeypatch):
    def write_csv(path, *args, write=recording.write_csv):
        if path.name == "metrics.csv":
            raise PermissionError(13, "used by another process")
        write(path, *args)

    monkeypatch.setattr(recording, "write_csv", write_csv)
    railzoo.fit(out=run, resume=True, options={"trainer.max_epochs": 2})
    assert [len(rows_of(run / name)) for name in ("metrics.csv", "metrics-final.csv")] == [1, 2]


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGINT, 130)])
def test_a_stopped_fit_does_not_exit_0(number, status, tiny_set, tmp_path):
    stop = {"trainer.callbacks": f"{__name__}.Stop", "trainer.callbacks.number": int(number)}
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell may ignore it
    words = ["fit", f"--data.root={tiny_set}", f"--out={tmp_path}", *as_flags(BRIEF | stop)]
    with pytest.raises(SystemExit, match=f"^{status}$"):
        raise SystemExit(main(words))
    assert signal.signal(signal.SIGINT, handler) is signal.default_int_handler


def test_a_run_is_scored_with_its_own_class_and_metric(tiny_set, working_folder):
    Path("mine.py").write_text(OWN_DATA)
    own = {"data": "mine.Halved", "model.metrics.rule": "ciou", "model.metrics.level": 0.7}
    run = railzoo.fit("rail/fast", tiny_set, "run", own | BRIEF)
    del sys.modules["mine"]
    with pytest.raises(InputError, match=r"mine\.Halved.*--trust"):
        railzoo.test(run)
    scores = railzoo.test(run, trust=True)
    assert (scores["frames"], scores["rule"], scores["level"]) == (3, "ciou", 0.7)
    assert "mAP70" in scores["figures"]
    alone = railzoo.test(shutil.copy(run / "checkpoints/best.ckpt", "alone.ckpt"), tiny_set)
    assert (alone["frames"], alone["rule"], alone["level"]) == (6, "ciou", 0.7)


@pytest.mark.parametrize("metrics", ["mine.Score", {"class_path": "mine.Score"}])
def test_a_strangers_run_imports_nothing(metrics, run, working_folder):
    Path("mine.py").write_text("open('imported', 'w')")
    config = yaml.safe_load((run / "config.yaml").read_text())
    config["model"]["init_args"]["metrics"] = metrics
    (run / "config.yaml").write_text(yaml.safe_dump(config))
    with pytest.raises(InputError, match="--trust"):
        railzoo.test(run)
    assert not Path("imported").exists()


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import not_installed", r"No module named 'not_installed' \(.*mine.py, line 1\)"),
        ("\n1 / 0", r"ZeroDivisionError.*mine.py, line 2"),
        ("def (", r"SyntaxError.*mine.py, line 1"),
        ("", "no attribute 'Neck'"),
        (None, "No module named 'mine'"),
    ],
)
def test_a_class_that_cannot_be_imported_shows_why(code, message, working_folder):
    if code is not None:
        Path("mine.py").write_text(code)
    Path("my.yaml").write_text("extends: rail/fast\nmodel: {network: {neck: mine.Neck}}")
    with pytest.raises(InputError, match=message):
        railzoo.fit("my.yaml", ".")


def test_the_segmenter_gets_what_the_stages_share(tmp_path):
    (recipe := tmp_path / "my.yaml").write_text("extends: bogie/fast\ndata: {augment: {edits: 0}}")
    shared = {"wandb": True, "trainer.gradient_clip_val": 2.0, "data.crop": [64, 32]}
    flags = as_flags(shared | {"max_images": 100, "model.optimizer.lr": 0.5})
    options = segmenter_options(Recipe([recipe], flags), flags)
    assert (shared | {"max_images": 70, "data.augment.edits": 0}).items() <= options.items()
    first = Recipe(recipe_files("bogie/b-unet-paper"), as_flags(options)).settings()
    assert (first["data.width"], first["data.augment.edits"]) == (424, 0)
    assert first["data.epoch_images"] != 3000
    assert first["model.optimizer.lr"] != 0.5


def test_a_fast_dev_run_is_one_step_of_each_stage(tiny_trains, tmp_path):
    options = NARROW["bogie/fast"] | {"trainer.fast_dev_run": True, "max_images": 10_000}
    run = railzoo.fit("bogie/fast", tiny_trains, tmp_path / "run", options)
    for log in ("metrics.csv", "segmenter/metrics.csv"):
        assert [row["step"] for row in rows_of(run / log)] == ["1"]


def test_a_call_leaves_the_process_as_it_was_and_names_unused_flags(run, capsys, monkeypatch):
    monkeypatch.delenv("PL_GLOBAL_SEED", raising=False)
    state, path, environment = torch.get_rng_state(), list(sys.path), dict(os.environ)
    assert main(["validate", f"--out={run}", "--data.scale=0.5"]) == 0
    assert "Not used, since the model is trained already: --data.scale." in capsys.readouterr().err
    assert torch.equal(torch.get_rng_state(), state)
    assert (sys.path, dict(os.environ)) == (path, environment)


def test_a_recipe_may_bring_its_own_checkpoints_bar_and_logger(tiny_set, tmp_path):
    def stock(path, **arguments):
        return {"class_path": f"lightning.pytorch.{path}", "init_args": arguments}

    saver = stock("callbacks.ModelCheckpoint", dirpath=str(tmp_path), filename="mine")
    own = {
        "trainer.callbacks": [saver, stock("callbacks.TQDMProgressBar")],
        "trainer.logger": stock("loggers.CSVLogger", save_dir=str(tmp_path), name="log"),
    }
    run = railzoo.fit("rail/fast", tiny_set, tmp_path / "run", BRIEF | own)
    assert sorted(path.name for path in run.glob("checkpoints/*")) == ["best.ckpt", "last.ckpt"]
    assert railzoo.load(tmp_path / "mine.ckpt").card.classes == railzoo.load(run).card.classes
    assert "val/mAP50" in rows_of(tmp_path / "log/version_0/metrics.csv")[0]
