import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import railzoo


@pytest.fixture
def cluster(monkeypatch, tmp_path):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps Ray on loopback
    # Even with statistics off, a head node asks cloud metadata services where it runs, unless
    # this file says so. The process that would ask is not needed here either.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    monkeypatch.setenv("HOME", str(tmp_path))
    ray = pytest.importorskip("ray")
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
    assert not ray._private.ray_constants.ENABLE_RAY_CLUSTER
    context = ray.init("local", num_cpus=2, include_dashboard=False, object_store_memory=100 << 20)
    assert context.address_info["node_ip_address"] == "127.0.0.1"
    yield context.address_info["address"]
    ray.shutdown()


def busy_workers():
    """Our cluster's workers that are examining frames, by the title that Ray gives them."""
    import psutil

    for process in psutil.Process().children(recursive=True):
        try:
            if "_examine_batch" in " ".join(process.cmdline()):
                yield process.pid
        except psutil.Error:
            continue


@pytest.mark.slow
def test_ray_gives_the_local_findings_though_a_worker_is_killed(cluster, track, shipped, tmp_path):
    originals = sorted((track / "images").iterdir())
    (tmp_path / "frames").mkdir()
    for index in range(360):
        Path(tmp_path, f"frames/{index}.jpg").symlink_to(originals[index % len(originals)])
    journal = tmp_path / "out/unfinished.jsonl"
    with ThreadPoolExecutor() as pool:
        run = pool.submit(
            railzoo.inspect_rail,
            tmp_path / "frames",
            tmp_path / "out",
            shipped,
            ray=cluster,
            report=False,
        )
        victim = None
        while not (victim or run.done()):
            victim = (
                next(busy_workers(), None)
                if journal.exists() and journal.stat().st_size > 5000
                else None
            )
        os.kill(victim, signal.SIGKILL)
    local = railzoo.inspect_rail(tmp_path / "frames", model=shipped)
    assert run.result().findings == local.findings != []
    assert run.result().coverage == local.coverage
