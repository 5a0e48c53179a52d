import json
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import msgspec
import pytest

import railzoo
from railzoo.core.errors import InputError
from railzoo.rail.inspection import live


@pytest.fixture
def paths(track):
    return sorted((track / "images").iterdir())[:12]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "frames").mkdir()
    return tmp_path / "frames"


@contextmanager
def watching(folder, model, **options):
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        arguments = folder, folder.parent / "out", model
        run = pool.submit(railzoo.inspect_rail, *arguments, watch=True, stop=stop, **options)
        try:
            yield run
        finally:
            stop.set()


def result_at(out, frames):
    """The stored result, once it has that many frames."""
    deadline = time.monotonic() + 120
    while not ((out / "findings.json").exists() and railzoo.read_findings(out).frames == frames):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return railzoo.read_findings(out)


def feed(out):
    return [json.loads(line) for line in (out / "findings.jsonl").read_text().splitlines()]


def as_feed(inspection):
    return json.loads(msgspec.json.encode(sorted(inspection.findings, key=lambda f: f.id)))


def test_a_watch_waits_for_a_half_written_frame_and_goes_on_when_restarted(paths, folder, shipped):
    out, finished = folder.parent / "out", railzoo.inspect_rail(paths, model=shipped)
    with watching(folder, shipped) as run:
        for path in paths[:5]:
            shutil.copy(path, folder)
        (folder / paths[5].name).write_bytes(paths[5].read_bytes()[:30_000])
        so_far = result_at(out, 5)
        assert (so_far.status, so_far.not_inspected) == ("watching", [])
        shutil.copy(paths[5], folder)
        result_at(out, 6)
        with pytest.raises(InputError, match="Another run"):
            railzoo.inspect_rail(folder, out, shipped, overwrite=True)
    assert run.result().status == "complete"
    (folder / paths[0].name).unlink()  # cleared away once it was inspected
    for path in paths[6:]:
        shutil.copy(path, folder)
    with watching(folder, shipped) as run:
        result_at(out, 12)
    assert (run.result().findings, run.result().coverage) == (finished.findings, finished.coverage)
    assert feed(out) == as_feed(finished) != []


def test_a_frame_that_comes_late_takes_its_place(paths, folder, shipped):
    with watching(folder, shipped, mm_per_px_along=0.8, report=False) as run:
        for path in paths[:2] + paths[3:6]:
            shutil.copy(path, folder)
        assert len(result_at(folder.parent / "out", 5).not_inspected) == 1
        shutil.copy(paths[2], folder)
        result_at(folder.parent / "out", 6)
    finished = railzoo.inspect_rail(folder, model=shipped, mm_per_px_along=0.8)
    assert (run.result().findings, run.result().status) == (finished.findings, "complete")


def test_cleared_frames_keep_their_findings(paths, folder, shipped):
    out = folder.parent / "out"
    with watching(folder, shipped, report=False) as run:
        for path in paths[:2] + paths[3:8]:
            shutil.copy(path, folder)
        result_at(out, 7)
        for path in folder.iterdir():
            path.unlink()
        shutil.copy(paths[2], folder)
        result_at(out, 8)
    finished = railzoo.inspect_rail(paths[:8], model=shipped)
    assert (run.result().findings, run.result().status) == (finished.findings, "complete")

    (folder / paths[2].name).unlink()
    shutil.copy(paths[9], folder / paths[0].name)  # the camera was restarted
    with pytest.raises(InputError, match="count anew"), watching(folder, shipped) as run:
        run.result()
    assert railzoo.read_findings(out).findings == finished.findings


def test_a_reader_who_leaves_gets_the_rest_later_and_hears_of_outdated_lines(
    paths, folder, shipped
):
    for path in paths[:8]:
        shutil.copy(path, folder)
    finished = railzoo.inspect_rail(folder, model=shipped)
    (stop := threading.Event()).set()

    def findings():
        out = folder.parent / "out"
        return railzoo.iter_rail(folder, out, shipped, watch=True, stop=stop, report=False)

    taken = [next(first := findings())]
    first.close()
    taken += findings()
    assert sorted(f.id for f in taken) == sorted(f.id for f in finished.findings)

    (folder / taken[0].boxes[0].frame).write_text("no picture")
    list(findings())
    assert "lacks" in railzoo.read_findings(folder.parent / "out").warnings[-1]


def test_frames_that_outrun_the_machine_are_named_and_never_dropped(
    paths, folder, shipped, monkeypatch
):
    for name, value in {"BATCH_FRAMES": 4, "BEHIND_S": 1e-6, "GRACE_S": 0}.items():
        monkeypatch.setattr(live, name, value)
    for path in paths:
        shutil.copy(path, folder)
    stop = threading.Event()
    monkeypatch.setattr(live.log, "warning", lambda *words: (said.append(words[1]), stop.set()))
    said = []
    result = railzoo.inspect_rail(folder, model=shipped, watch=True, stop=stop)
    assert "8 are waiting" in said[0]
    assert [(g.frame, g.cause) for g in result.not_inspected] == [
        (path.name, "stopped") for path in paths[4:]
    ]


def test_python_can_iterate_over_findings(paths, shipped):
    findings = list(railzoo.iter_rail(paths, model=shipped))
    assert findings == railzoo.inspect_rail(paths, model=shipped).findings != []


@pytest.mark.slow
def test_twenty_kills_lose_and_double_nothing(track, folder, shipped):
    out, rng, originals = folder.parent / "out", random.Random(0), sorted(track.glob("images/*"))
    command = [sys.executable, "-m", "railzoo", "inspect", "rail", folder, "--out", out, "--watch"]
    count = 0
    for kill in range(21):
        with subprocess.Popen(command, stderr=subprocess.PIPE) as child:
            assert child.stderr.readline().startswith(b"Watching")
            for _ in range(rng.randrange(5, 25)):
                shutil.copy(originals[count % len(originals)], folder / f"{count}.jpg")
                count += 1
                time.sleep(rng.uniform(0, 0.1))
            if kill == 20:
                result_at(out, count)
            child.send_signal(signal.SIGKILL if kill < 20 else signal.SIGTERM)
            child.communicate()
    finished = railzoo.inspect_rail(folder, model=shipped)
    assert (child.returncode, railzoo.read_findings(out).findings) == (0, finished.findings)
    assert feed(out) == as_feed(finished)
