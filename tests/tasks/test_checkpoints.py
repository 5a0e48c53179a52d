import pytest
import torch

import railzoo
from railzoo.core.errors import InputError
from railzoo.tasks import DetectionTask
from railzoo.tasks.checkpoints import BEST


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (self.path, "w")


def rewritten(run, path, change):
    stored = torch.load(run / BEST, weights_only=True)
    change(stored["railzoo"])
    torch.save(stored, path)
    return path


@pytest.mark.parametrize(
    "named",
    [
        "logging.FileHandler",
        "railzoo.models.heads.kmeans",
        "railzoo.models.backbones.MobileNetV3Features",
    ],
)
def test_a_checkpoint_cannot_name_code_to_run(tiny_run, tmp_path, named):
    part = {"class_path": named, "init_args": {}}
    path = rewritten(
        tiny_run,
        tmp_path / "a.ckpt",
        lambda entry: entry["network"]["init_args"].update(backbone=part),
    )
    with pytest.raises(InputError, match="not one of railzoo's parts"):
        railzoo.load(path)
    with pytest.raises(InputError, match="not one of railzoo's parts"):
        DetectionTask.load_from_checkpoint(path)


def test_stored_settings_cannot_name_code_to_run(tiny_run, tmp_path):
    stored, log = torch.load(tiny_run / BEST, weights_only=True), tmp_path / "ran"
    loss = {"class_path": "logging.FileHandler", "init_args": {"filename": str(log)}, "built": True}
    stored["hyper_parameters"]["loss"] = loss
    torch.save(stored, tmp_path / "a.ckpt")
    assert (
        type(DetectionTask.load_from_checkpoint(tmp_path / "a.ckpt").loss).__name__ == "CentreLoss"
    )
    assert not log.exists()


def test_a_pickle_runs_nothing(tmp_path):
    torch.save({"railzoo": Touch(str(tmp_path / "ran"))}, tmp_path / "a.ckpt")
    with pytest.raises(InputError, match="not a checkpoint"):
        railzoo.load(tmp_path / "a.ckpt")
    assert not (tmp_path / "ran").exists()


def test_a_later_format_asks_for_an_upgrade(tiny_run, tmp_path):
    path = rewritten(tiny_run, tmp_path / "a.ckpt", lambda entry: entry["card"].update(format=3))
    with pytest.raises(InputError, match="Upgrade railzoo"):
        railzoo.load(path)
