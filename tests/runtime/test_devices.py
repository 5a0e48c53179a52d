"""There is no GPU in the tests: these show that one is asked for, recorded, or refused."""

import onnxruntime
import pytest
import torch

import railzoo
from railzoo.cli.main import main
from railzoo.core.jobs import jobs
from railzoo.runtime.engines import CUDA
from railzoo.tasks.devices import usable_device

CHECKPOINT = jobs()["rail"].shipped_file(".ckpt")


@pytest.fixture
def cuda_sessions(monkeypatch):
    """ONNX Runtime claims CUDA, and notes the providers that it is given."""
    asked = []

    class Session(onnxruntime.InferenceSession):
        def __init__(self, graph, options, providers):
            asked.append(providers)
            super().__init__(graph, options, providers[-1:])

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA])
    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    return asked


def test_the_device_is_used_and_recorded(cuda_sessions, track, tmp_path, monkeypatch):
    monkeypatch.setattr(onnxruntime.InferenceSession, "get_providers", lambda _: [CUDA])
    frame = min((track / "images").iterdir())
    main(["inspect", "rail", str(frame), "--device=cuda:1", f"--out={tmp_path}", "--no-report"])
    model = railzoo.read_findings(tmp_path).model
    assert (model["engine"], model["device"]) == ("onnxruntime", "cuda:1")
    assert cuda_sessions[0][0] == (CUDA, {"device_id": 1, "use_tf32": 0})


def test_a_gpu_that_does_not_start_is_not_replaced_by_the_cpu(cuda_sessions):
    with pytest.raises(railzoo.InputError, match="could not start it"):
        railzoo.load(device="cuda")


@pytest.mark.parametrize("model", ["shipped", "shipped-bogie", CHECKPOINT])
@pytest.mark.parametrize("device", ["tpu", "gpu:99", "cuda:x"])
def test_a_device_that_is_not_there_is_refused(model, device):
    with pytest.raises(railzoo.InputError, match=f"--device {device}"):
        railzoo.load(model, device=device)


def test_a_checkpoint_stays_on_the_cpu_when_asked(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 2)
    assert [usable_device(name) for name in (None, "CUDA:1")] == ["cuda:0", "cuda:1"]
    assert railzoo.load(CHECKPOINT, device="cpu").engine_name == "torch-cpu"
