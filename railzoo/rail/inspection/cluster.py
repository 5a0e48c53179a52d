"""The same work on a Ray cluster, whose machines all see the frames at one path."""

import logging
from collections.abc import Callable, Iterator
from typing import Any

from railzoo.core.errors import InputError
from railzoo.core.parallel import in_order
from railzoo.io.files import is_video
from railzoo.rail.findings import FrameRecord
from railzoo.rail.inspection.frames import FrameJob, batches
from railzoo.rail.predictor import ExportedDetector

BATCH_FRAMES = 32
RETRIES = 5  # of a batch whose worker died

_jobs: dict[Any, FrameJob] = {}  # in each worker, so that the model is compiled once


def _examine_batch(job_ref: list[Any], names: list[str]) -> list[FrameRecord]:
    import ray

    if job_ref[0] not in _jobs:
        _jobs.clear()
        _jobs[job_ref[0]] = ray.get(job_ref[0])
    job = _jobs[job_ref[0]]
    if not job.root.is_dir():
        raise InputError(f"A Ray worker cannot see {job.root}. Mount it on every machine.")
    return list(map(job.examine, names))


def examine_on_ray(job: FrameJob, names: list[str], address: str) -> Iterator[FrameRecord]:
    """`address` is that of a running cluster, or `auto`."""
    if not isinstance(job.detector, ExportedDetector):
        raise InputError("Ray runs exported models. Run `railzoo export` first.")
    if any(map(is_video, names)):
        raise InputError("A video is read on one machine. Leave out --ray.")
    if address == "local":  # Ray would start a cluster that listens on the network
        raise InputError("--ray needs a running cluster. Without it, all local cores are used.")
    try:
        import ray
    except ImportError as error:
        raise InputError('Ray is not installed. In the clone: pip install ".[ray]"') from error
    connected_before = ray.is_initialized()
    try:
        if not connected_before:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        task = ray.remote(num_cpus=1, max_retries=RETRIES)(_examine_batch)
        job_ref = [ray.put(job)]  # in a list, or Ray would unpack the model for every batch
        collect: Callable[[Any], list[FrameRecord]] = ray.get
        ahead = 4 * max(1, int(ray.cluster_resources().get("CPU", 1)))
        for records in in_order(
            batches(names, BATCH_FRAMES), lambda batch: task.remote(job_ref, batch), collect, ahead
        ):
            yield from records
    except (ConnectionError, ray.exceptions.RayError) as error:
        cause = getattr(error, "cause", None) or error
        raise InputError(f"Ray at {address}: {cause} The same command resumes the run.") from error
    finally:
        if not connected_before:
            ray.shutdown()
