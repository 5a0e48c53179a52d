"""Trains from a real RTSP server on loopback."""

import json
import logging
import shutil
import threading
import time

import numpy as np
import pytest

import railzoo
from railzoo.bogie.findings import Examination
from railzoo.bogie.live.blindness import BLANK, RESTLESS, STUCK, Blindness
from railzoo.bogie.live.cutting import TrainCutter
from railzoo.bogie.live.records import timestamp_of
from railzoo.cli.main import main
from railzoo.core.errors import InputError
from railzoo.io.video.stream import (
    MAX_BACKLOG_BYTES,
    Connection,
    Loss,
    StreamReader,
    check_url,
    public_name,
)
from tests.bogie.live.camera import PASSWORD, Camera, join_passes
from tests.bogie.scenes import SCENERY, as_frames, noisy, passing


@pytest.fixture
def camera(tmp_path):
    if not shutil.which("mediamtx"):
        pytest.skip("mediamtx is not on the PATH: conda-forge has it")
    with Camera(tmp_path) as camera:
        yield camera


@pytest.fixture(scope="module")
def footage(wagon, tmp_path_factory):
    path = tmp_path_factory.mktemp("footage") / "track.mp4"
    join_passes([wagon[0]], path, 2)
    return path


def faults(run):
    return [(finding.bogie, finding.part, finding.label) for finding in run.findings]


def test_trains_and_an_outage(camera, footage, wagon, bogie_model, tmp_path, caplog):
    caplog.set_level(logging.INFO, "railzoo")
    logging.getLogger("railzoo").addHandler(caplog.handler)
    out, events, stop = tmp_path / "out", [], threading.Event()
    (deadline := threading.Timer(120, stop.set)).start()
    camera.play(footage, 3, 2, lambda: "Watching" in caplog.text)
    for event in railzoo.iter_bogie(camera.url, out, bogie_model, stop=stop):
        events.append(event)
        trains = [each for each in events if isinstance(each, Examination)]
        if event in trains and len(trains) == 2:
            camera.kill()
            killed = time.time()
            camera.start()
            camera.play(footage, 3, 1, lambda: caplog.text.count("Watching") == 2)
        elif len(trains) == 3:
            stop.set()
    deadline.cancel()
    logging.getLogger("railzoo").removeHandler(caplog.handler)

    expected = railzoo.inspect_bogie(wagon[0], model=bogie_model)
    assert [faults(run) for run in trains] == [faults(expected)] * 3
    assert not any(run.train.starts_mid_train or run.train.ends_mid_train for run in trains)
    outage = events[events.index(trains[1]) + 1]
    assert timestamp_of(outage.start) <= killed <= timestamp_of(outage.end)
    fed = [json.loads(line) for line in (out / "findings.jsonl").read_text().splitlines()]
    assert [(line["bogie"], line["part"], line["label"]) for line in fed] == faults(expected) * 3
    assert railzoo.read_findings(out / fed[0]["pass"]) == trains[0]
    written = b"".join(path.read_bytes() for path in out.rglob("*.*"))
    assert PASSWORD not in caplog.text + written.decode()


def test_a_wrong_password_is_refused_and_not_shown(camera, tmp_path, capsys):
    url = camera.url.replace(PASSWORD, "wr0ng")
    assert main(["inspect", "bogie", url, "--out", str(tmp_path / "out")]) == 2
    with pytest.raises(SystemExit):
        main(["inspect", "bogie", "a.mp4", "--out", "out", url])
    with pytest.raises(InputError) as refusal:
        railzoo.inspect_bogie(url)
    said = capsys.readouterr().err
    assert "password" in said
    assert "wr0ng" not in said + str(refusal.value)
    assert ",,not running," in (tmp_path / "out/not_inspected.csv").read_text()
    assert "Blind since" in (tmp_path / "out/index.html").read_text()


def test_a_stream_that_outruns_its_reader_is_a_loss(camera, footage, monkeypatch):
    monkeypatch.setattr("railzoo.io.video.stream.MAX_BACKLOG_BYTES", 1000)
    camera.play(footage, 3, 100)
    items = iter(StreamReader(camera.url, None, threading.Event(), patient=False))
    connection = next(item for item in items if isinstance(item, Connection))
    time.sleep(1)
    list(connection)
    loss = next(items)
    assert (type(loss), loss.cause) == (Loss, "overrun")
    items.close()


def test_a_backlog_within_its_limit_does_not_put_off_reconnecting(monkeypatch):
    reader = StreamReader("rtsp://camera", None, stop := threading.Event(), patient=True)
    tries = [None, Loss("outage", "the stream ended")]
    monkeypatch.setattr(reader, "_connect", tries.pop)
    monkeypatch.setattr(reader, "_received", 0.9 * MAX_BACKLOG_BYTES)
    (deadline := threading.Timer(10, stop.set)).start()
    list(reader)
    deadline.cancel()
    assert tries == []


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://admin:p@ss@camera.local:554/main", "rtsp://camera.local:554"),
        ("rtsp://10.0.0.2/user=admin_password=pass_channel=1", "rtsp://10.0.0.2"),
        ("http://[::1]:80?pwd=pass", "http://[::1]:80"),
        ("http://camera/video?pwd=p@ss", "http://…"),
        ("rtsp://admin:pass/main", "rtsp://…"),
    ],
)
def test_an_address_is_shown_without_its_secrets(url, shown):
    assert public_name(url) == shown


@pytest.mark.parametrize("password", ["Qx#7", "Qx/7", "Qx?7", "12#Qx", "Qx@a#7"])
def test_a_password_that_would_be_misread_is_refused_with_its_spelling(password):
    with pytest.raises(InputError, match="%23") as refusal:
        check_url(f"rtsp://admin:{password}@camera/main")
    assert "Qx" not in str(refusal.value)
    for sound in ("admin:p@ss@camera/main", "a:b%23@camera:554/x@y", "[::1]:80/x?to=a@b", "camera"):
        check_url(f"rtsp://{sound}")


@pytest.mark.parametrize("step", [1, 12, 60])
def test_a_train_is_noticed_with_the_empty_scene_before_it(step):
    images = [SCENERY] * 100 + passing(step)
    lead = next(filter(None, TrainCutter(as_frames(images))))
    assert (images[lead[0].index] == SCENERY).all()


def test_a_stream_with_no_train_says_when_it_showed_nothing():
    snow = [noisy(128, 60) for _ in range(60)]
    images = [SCENERY] * 60 + [np.zeros_like(SCENERY)] * 60 + [SCENERY] * 60 + snow + [SCENERY] * 60
    cutter = TrainCutter(as_frames(images))
    assert not any(cutter)
    assert [(problem.reason, problem.seconds) for problem in cutter.blindness.problems] == [
        (BLANK, pytest.approx((2, 4), abs=0.6)),
        (RESTLESS, pytest.approx((6, 8), abs=0.6)),
    ]


@pytest.mark.parametrize(("noise", "expected"), [(0, (STUCK, 10)), (1, None)])
def test_a_camera_that_repeats_one_picture_for_minutes_is_blind(noise, expected):
    blindness = Blindness()
    for seconds in range(0, 400, 10):
        blindness.check(SCENERY + noisy(4, noise), seconds)
    assert blindness.ongoing == expected
