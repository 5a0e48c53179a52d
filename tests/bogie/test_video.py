"""Video as users bring it."""

import weakref
from fractions import Fraction

import av
import numpy as np
import pytest

import railzoo
from railzoo.bogie.inspection import run as examining
from railzoo.cli.main import main
from railzoo.core.errors import InputError
from railzoo.io.images import encode
from railzoo.io.video import VideoReader, write_video


def frames_of(video):
    return [shot.pixels(shot.size[0], True) for shot in VideoReader(video)]


def save(path, frames, codec="libx264", stamps=None, rotation=0):
    with av.open(path, "w") as container:
        options = {"preset": "ultrafast", "crf": "16"} if codec == "libx264" else {}
        stream = container.add_stream(codec, 30, options=options)
        coder = stream.codec_context
        coder.height, coder.width = frames[0].shape[:2]
        coder.bit_rate = 0 if options else 8_000_000
        if rotation:
            stream.set_display_rotation(rotation)
        for stamp, pixels in zip(stamps or range(len(frames)), frames, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts, frame.time_base = stamp, Fraction(1, 30)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def faults(run):
    return [(finding.bogie, finding.part, finding.label) for finding in run.findings]


def true_faults(target):
    return [(b["number"], f["part"], f["fault"]) for b in target["bogies"] for f in b["faults"]]


def as_folder(path, frames):
    path.mkdir()
    for index, pixels in enumerate(frames):
        (path / f"frame_{index}.jpg").write_bytes(encode(pixels, quality=95))
    return path


WAYS = {
    "MOV": lambda at, frames: save(at / "a ü.MOV", frames),
    "AVI": lambda at, frames: save(at / "a.avi", frames, "mpeg4"),
    "MKV with dropped frames": lambda at, frames: save(
        at / "a.mkv",
        [f for n, f in enumerate(frames) if n % 3],
        stamps=[n for n in range(len(frames)) if n % 3],
    ),
    "on its side": lambda at, frames: save(
        at / "a.mp4", [np.rot90(f) for f in frames], rotation=-90
    ),
    "mirrored": lambda at, frames: save(at / "a.mp4", [f[:, ::-1] for f in frames]),
    "folder": lambda at, frames: as_folder(at / "frames", frames),
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_saving_gives_the_same_findings(way, wagon, bogie_model, tmp_path):
    video, target = wagon
    source, fps = WAYS[way](tmp_path, frames_of(video)), 30 if way == "folder" else None
    run = railzoo.inspect_bogie(source, model=bogie_model, px_per_m=target["px_per_m"], fps=fps)
    assert faults(run) == true_faults(target)
    assert (run.train.direction == target["direction"]) == (way != "mirrored")
    assert run.train.speed_mps == pytest.approx(target["speed_mps"], rel=0.06)
    assert {gap.cause for gap in run.not_inspected} <= {"not visible"}


def test_slow_motion_takes_its_capture_rate(wagon, bogie_model):
    plain, fast = (
        railzoo.inspect_bogie(wagon[0], model=bogie_model, px_per_m=100, fps=fps).train
        for fps in (None, 60)
    )
    assert fast.speed_mps == pytest.approx(2 * plain.speed_mps, rel=0.03)
    assert fast.length_m == pytest.approx(plain.length_m, rel=0.15)


def test_a_train_that_halts_and_rolls_back_is_counted_once(wagon, bogie_model, tmp_path):
    frames, middle = frames_of(wagon[0]), wagon[1]["bogies"][0]["frame"] + 8
    halt = [frames[middle]] * 40
    order = (
        frames[:middle]
        + halt
        + frames[middle : middle - 12 : -1]
        + [frames[middle - 12]] * 40
        + frames[middle - 12 :]
    )
    assert faults(
        railzoo.inspect_bogie(save(tmp_path / "a.mp4", order), model=bogie_model)
    ) == true_faults(wagon[1])


def test_a_slowing_train_and_a_shaking_camera(bogie_model, tmp_path):
    railzoo.simulate_bogie(
        tmp_path, 1, 23, "freight", 2, 0, (640, 360), 24, 0, covers=0, stop_s=1, shake_px=3
    )
    run = railzoo.inspect_bogie(tmp_path / "pass.mp4", model=bogie_model)
    assert [(bogie.vehicle, bogie.axles) for bogie in run.bogies] == [
        (1, [1, 2]),
        (1, [3, 4]),
        (2, [5, 6]),
        (2, [7, 8]),
    ]
    assert -45 < run.train.camera_drift_px[0] < -15  # it drifted by 30


@pytest.mark.parametrize("damage", ["cut short", "garbled"])
def test_damage_keeps_the_findings_before_it(damage, wagon, bogie_model, tmp_path):
    path = save(tmp_path / ("a.mkv" if damage == "cut short" else "a.mp4"), frames_of(wagon[0]))
    whole = path.read_bytes()
    at = len(whole) // 2
    path.write_bytes(
        whole[:at]
        if damage == "cut short"
        else whole[:at] + b"\xff" * 40_000 + whole[at + 40_000 :]
    )
    run = railzoo.inspect_bogie(path, model=bogie_model)
    assert faults(run)[0] == true_faults(wagon[1])[0]
    assert run.not_inspected[0].cause == "unreadable"


@pytest.mark.parametrize("what", ["no train", "no bogie", "unreadable"])
def test_nothing_to_inspect_is_never_a_clean_bill(what, wagon, tmp_path):
    frames = frames_of(wagon[0])
    save(tmp_path / "a.mp4", [frames[0]] * 20 if what == "no train" else [f[:64] for f in frames])
    if what == "unreadable":
        (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.mp4")
    assert main(["inspect", "bogie", str(tmp_path / "a.mp4"), "--out", str(tmp_path / "out")]) == 3
    run = railzoo.read_findings(tmp_path / "out")
    assert [gap.cause for gap in run.not_inspected] == [what]
    assert run.train.direction == (wagon[1]["direction"] if what == "no bogie" else None)
    assert "Incomplete" in (tmp_path / "out/report.html").read_text()


def test_a_video_that_starts_mid_train_says_so(wagon, bogie_model, tmp_path):
    run = railzoo.inspect_bogie(
        save(tmp_path / "a.mp4", frames_of(wagon[0])[wagon[1]["bogies"][0]["frame"] :]),
        model=bogie_model,
    )
    assert (run.train.starts_mid_train, run.train.ends_mid_train, len(run.bogies)) == (
        True,
        False,
        2,
    )
    assert run.status == "incomplete"


def test_key_frames_are_written_to_label(wagon, tmp_path):
    paths = railzoo.key_frames(wagon[0], tmp_path / "keys", count=3)
    assert sorted((tmp_path / "keys").iterdir()) == paths
    assert len(paths) == 3
    with pytest.raises(InputError, match="not an empty folder"):
        railzoo.key_frames(wagon[0], tmp_path / "keys")


@pytest.mark.parametrize(
    ("clip", "direction", "speed"), [("day", "left", 21.53), ("night", "right", 22.7)]
)
@pytest.mark.slow
def test_real_trains_speed(clip, direction, speed, real_data, bogie_model):
    run = railzoo.inspect_bogie(real_data / f"trainbot/{clip}.mp4", model=bogie_model, px_per_m=50)
    assert (run.train.direction, run.status) == (direction, "incomplete")
    assert {finding.action for finding in run.findings} <= {"doubtful"}
    assert run.train.speed_mps == pytest.approx(speed, rel=0.03)


def test_real_wagons_are_counted(real_data, bogie_model):
    run = railzoo.inspect_bogie(real_data / "india-wagons", model=bogie_model)
    assert [bogie.vehicle for bogie in run.bogies] == [1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 8]
    assert len(run.findings) <= 1


def test_a_high_speed_video_skips_frames_and_keeps_their_numbers(tmp_path):
    levels = (np.full((64, 64, 3), 2 * n + 10, np.uint8) for n in range(90))
    texture = np.random.default_rng(0).integers(40, size=(64, 64, 1), dtype=np.uint8)
    write_video(tmp_path / "a.mp4", (level + texture for level in levels), 240, 1)
    every = [shot.pixels(64, False) for shot in VideoReader(tmp_path / "a.mp4")]
    shots = list(reader := VideoReader(tmp_path / "a.mp4", sparse=True))
    assert len(shots) < len(every) == reader.count == 90
    assert all((shot.pixels(64, False) == every[shot.index]).all() for shot in shots)
    assert not reader.problems


def test_a_hole_in_a_folder_is_reported(wagon, tmp_path):
    folder = as_folder(tmp_path / "frames", frames_of(wagon[0])[:20])
    for index in range(5, 15):
        (folder / f"frame_{index}.jpg").unlink()
    assert len(list(reader := VideoReader(folder))) == 10
    assert [(p.frame, p.reason) for p in reader.problems] == [
        ("frame_15.jpg", "frames are missing before this one")
    ]


@pytest.mark.slow
def test_no_more_frames_are_held_as_the_video_goes_on(wagon, bogie_model, tmp_path, monkeypatch):
    held, alive, look = [], weakref.WeakValueDictionary(), examining.look

    def counting(model, moment):
        view = look(model, moment)
        alive[view.index] = view.image
        held.append(len(alive))
        return view

    monkeypatch.setattr(examining, "look", counting)
    monkeypatch.setattr("railzoo.core.parallel.cores", lambda: 2)
    run = railzoo.inspect_bogie(
        save(tmp_path / "a.mp4", frames_of(wagon[0]) * 6), model=bogie_model
    )
    assert len(run.bogies) == 12
    assert max(held) < 45 < len(held) / 3
