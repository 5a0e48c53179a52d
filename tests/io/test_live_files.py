import os
import signal

import pytest

from railzoo.core.errors import InputError
from railzoo.core.stopping import stop_on_signals
from railzoo.io.feed import append_lines, recover_lines
from railzoo.io.output import locked, replacing
from railzoo.io.watching import FolderWatcher


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_second_run_is_refused_and_nothing_is_left_behind(tmp_path):
    with locked(tmp_path / "a/b"), pytest.raises(InputError, match="Another run"):
        locked(tmp_path / "a/b").__enter__()
    assert contents(tmp_path) == {}


def test_old_results_go_only_once_the_new_ones_are_whole(tmp_path):
    old = {"findings.json": "old", "report.html": "old", "notes.txt": "mine"}
    for name, text in old.items():
        (tmp_path / name).write_text(text)

    def write(disk_is_full):
        with locked(tmp_path), replacing(tmp_path, ["findings.json", "report.html"]) as staging:
            (staging / "findings.json").write_text("new")
            if disk_is_full:
                raise OSError("full")

    with pytest.raises(OSError, match="full"):
        write(True)
    assert contents(tmp_path) == old
    write(False)
    assert contents(tmp_path) == {"findings.json": "new", "notes.txt": "mine"}


@pytest.mark.parametrize("torn", [b'{"id": 2', b'{"id": 2}'])
def test_a_feed_goes_on_after_a_line_that_was_cut_short(tmp_path, torn):
    path = tmp_path / "feed.jsonl"
    path.write_bytes(b'{"id": 1}\n' + torn)
    assert list(recover_lines(path)) == [{"id": 1}]
    append_lines(path, [{"id": 2}])
    assert path.read_text() == '{"id": 1}\n{"id": 2}\n'


def test_a_damaged_line_costs_none_of_those_after_it(tmp_path):
    (path := tmp_path / "feed.jsonl").write_text(text := '{"id": 1}\n\noops\n{"id": 2}\n')
    with pytest.raises(InputError, match="line 3"):
        list(recover_lines(path))
    assert path.read_text() == text


def test_a_name_that_is_used_again_is_given_again(tmp_path):
    (root := tmp_path / "in").mkdir()
    names, watcher = [f"{n}.ts" for n in range(300)], FolderWatcher(root, {".ts"}, 0)
    for name in names:
        (root / name).write_text("x")
    assert watcher.poll() == names
    (root / "0.ts").write_text("anew")
    (root / "1.ts").unlink()
    assert watcher.poll(last_call=True) == ["0.ts"]
    (root / "1.ts").write_text("x")
    assert watcher.poll(last_call=True) == ["1.ts"]


def test_a_file_is_given_once_and_only_when_it_has_stopped_growing(tmp_path, monkeypatch):
    now = [100.0]
    monkeypatch.setattr("railzoo.io.watching.time.monotonic", lambda: now[0])
    watcher = FolderWatcher(tmp_path, {".jpg"}, 1, ignore=tmp_path / "out")
    for name in ("a/10.JPG", "a/2.jpg", "out/3.jpg", "a/._4.jpg", "a/5.txt", "a/6.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x")
    assert watcher.poll() == []
    (tmp_path / "a/6.jpg").write_text("xx")
    for settled in (["a/2.jpg", "a/10.JPG"], ["a/6.jpg"], []):
        now[0] += 1
        assert watcher.poll() == settled


def test_the_first_signal_asks_and_the_second_interrupts():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    with stop_on_signals() as stop:
        os.kill(os.getpid(), signal.SIGTERM)
        assert stop.is_set()
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
