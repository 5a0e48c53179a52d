"""Open a model of any job."""

from pathlib import Path
from typing import Any

from railzoo.core.devices import CPU
from railzoo.core.errors import InputError
from railzoo.core.jobs import DEFAULT_JOB, job_for, jobs
from railzoo.io.files import read_bytes
from railzoo.runtime.engines import choose_engine, read_card

MAX_MODEL_BYTES = 2 << 30


def load(
    model: Any = None,
    engine: str | None = None,
    trust: bool = False,
    *,
    device: str | None = None,
    job: str | None = None,
) -> Any:
    """Open an exported model, a run or a checkpoint, and return it ready to inspect.

    Args:
        model: A path; only a run or a checkpoint needs torch. By default, or as `shipped`, the
            shipped model of `job`; `shipped-bogie` names the bogie model. A model that is open
            already is returned as it is.
        engine: For an exported model. By default the fastest that this CPU has.
        trust: Let a checkpoint name network classes from outside railzoo.
        device: Where it runs, such as `cpu` or `cuda:1`. By default an exported model runs on
            the CPU, and a checkpoint on a CUDA device if there is one.
        job: `rail` or `bogie`, to refuse a model of another job.
    """
    if model is None or isinstance(model, str | Path):
        model = _open(_path_of(model or "shipped", job or DEFAULT_JOB), engine, trust, device)
    actual = job_for(model.card.task)
    if job not in (None, actual.name):
        raise InputError(
            f"This model {actual.model_does}, for `railzoo inspect {actual.name}` or `predict`. "
            f"`inspect {job}` needs one that {jobs()[job].model_does}: see `railzoo list`."
        )
    return model


def _path_of(model: str | Path, job: str) -> Path:
    named = {"shipped": jobs()[job]} | {f"shipped-{name}": each for name, each in jobs().items()}
    if str(model) in named:
        return named[str(model)].shipped_file(".onnx")
    return Path(model).expanduser()


def _open(path: Path, engine: str | None, trust: bool, device: str | None) -> Any:
    if not (path.is_dir() or path.suffix.lower() == ".ckpt"):
        graph = read_bytes(path, MAX_MODEL_BYTES)
        card = read_card(graph, path)
        chosen = choose_engine(card.engines, engine, path, device or CPU)
        return job_for(card.task).predictor(card, graph, chosen)
    if engine:
        raise InputError(f"{path}: --engine is for exported models. Run `railzoo export` first.")
    from railzoo.tasks.checkpoints import read_checkpoint
    from railzoo.tasks.predicting import checkpoint_model

    return checkpoint_model(read_checkpoint(path), trust, device)
