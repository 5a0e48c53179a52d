"""Reading video as cameras and editors save it."""

from datetime import UTC, datetime
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from railzoo.io.video import VideoReader
from railzoo.io.video.timing import frame_counter, frame_times, start_time

TS_PACKET = 188
SCENE = cv2.blur(np.random.default_rng(0).integers(256, size=(64, 400), dtype=np.uint8), (3, 3))


def save(path, codec="libx264", options=None, aspect=1, metadata=None):
    """90 frames of a sliding texture, with a key frame every 30."""
    own_tags = {"movflags": "use_metadata_tags"} if metadata else {}
    with av.open(path, "w", options=own_tags) as container:
        container.metadata.update(metadata or {})
        options = {"g": "30", "sc_threshold": "0" if codec == "libx264" else "1e9"} | (
            options or {}
        )
        stream = container.add_stream(codec, 30, options=options, width=96, height=64)
        stream.codec_context.bit_rate = 300_000
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        for n in range(90):
            frame = av.VideoFrame.from_ndarray(SCENE[:, 3 * n : 3 * n + 96].copy(), "gray")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def packet_places(path):
    with av.open(path) as container:
        return [packet.pos for packet in container.demux(video=0) if packet.size]


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_a_capture_that_starts_between_key_frames_is_sound(codec, tmp_path):
    path = save(tmp_path / "a.ts", codec)
    path.write_bytes(path.read_bytes()[packet_places(path)[10] :])
    assert len(list(reader := VideoReader(path))) == 60
    assert not reader.problems


def test_an_open_gop_trimmed_without_recoding_is_sound(tmp_path):
    whole = save(tmp_path / "a.mp4", options={"x264-params": "open-gop=1:b-adapt=0"})
    with av.open(whole) as source, av.open(tmp_path / "b.mkv", "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        packets = [packet for packet in source.demux(video=0) if packet.size]
        second_key = [n for n, packet in enumerate(packets) if packet.is_keyframe][1]
        for packet in packets[second_key:]:
            packet.stream = stream
            target.mux(packet)
    assert len(list(reader := VideoReader(tmp_path / "b.mkv"))) == 60
    assert not reader.problems


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_a_lost_packet_costs_only_the_frames_that_it_spoils(codec, tmp_path):
    path = save(tmp_path / "a.ts", codec, {"bf": "0"})
    sound = [frame.pixels(96, False) for frame in VideoReader(path)]
    whole, at = path.read_bytes(), packet_places(path)[40] + TS_PACKET
    path.write_bytes(whole[:at] + whole[at + TS_PACKET :])
    frames = {round(30 * frame.seconds): frame for frame in VideoReader(path)}
    assert {*range(38), *range(60, 90)} <= set(frames)
    assert all((frame.pixels(96, False) == sound[n]).all() for n, frame in frames.items())
    assert len(list(reader := VideoReader(path, spoiled=True))) >= 89
    assert [problem.seconds for problem in reader.problems] == [pytest.approx((1.3, 2), abs=0.07)]


def test_pixels_are_made_square(tmp_path):
    frame = next(iter(VideoReader(save(tmp_path / "a.mp4", aspect=Fraction(4, 3)))))
    assert frame.size == (128, 64)
    assert frame.pixels(64, True).shape == (32, 64, 3)


def test_only_one_field_of_an_interlaced_frame_is_shown(tmp_path):
    combed = np.zeros((64, 96), np.uint8)
    combed[::2, 16:32] = combed[1::2, 48:64] = 255
    with av.open(tmp_path / "a.mkv", "w") as container:
        options = {"x264-params": "tff=1", "crf": "5"}
        stream = container.add_stream("libx264", 30, options=options, width=96, height=64)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(combed, "gray")))
        container.mux(stream.encode())
    row = next(iter(VideoReader(tmp_path / "a.mkv"))).pixels(48, False)[16]
    assert (row[12] > 240, row[28] < 15) == (True, True)


@pytest.mark.parametrize(
    ("stated", "fps", "rate"), [(120, None, 120), (33, None, 30), (120, 60, 60)]
)
def test_a_phone_states_its_capture_rate(stated, fps, rate, tmp_path):
    path = save(tmp_path / "a.mp4", metadata={"com.android.capture.fps": f"{stated:f}"})
    assert list(VideoReader(path, fps))[-1].seconds == pytest.approx(89 / rate)


@pytest.mark.parametrize(
    ("names", "counter", "times"),
    [
        ("img0059_10_23_11_917_917711 img0060_10_23_12_017_17430", [59, 60], [0, 0.1]),
        ("cam2_23-59-59.950_7 cam2_00-00-00.050_9", [7, 9], [0, 0.1]),
        ("4_1706711101917 5_1706711102017", [4, 5], [0, 0.1]),
        ("102311_001 102311_002", [1, 2], None),
        ("b a", None, None),
    ],
)
def test_frames_are_counted_and_timed_by_their_names(names, counter, times):
    files = [f"{name}.jpg" for name in names.split()]
    for read, expected in ((frame_counter(files), counter), (frame_times(files), times)):
        assert read is None if expected is None else read == pytest.approx(expected)


def test_the_start_is_told_by_metadata_then_by_the_name_then_by_the_file(tmp_path):
    (named := tmp_path / "VID_20260131_142501.mp4").touch()
    (plain := tmp_path / "a.mp4").touch()
    stated = {"creation_time": "2026-02-01T08:00:00.000000Z"}
    assert start_time(named, stated) == (datetime(2026, 2, 1, 8, tzinfo=UTC), "metadata")
    unset = {"creation_time": "1970-01-01T00:00:00Z"}
    assert start_time(named, unset) == (datetime(2026, 1, 31, 14, 25, 1), "name")
    start, clock = start_time(plain, {}, 10)
    assert (plain.stat().st_mtime - start.timestamp(), clock) == (pytest.approx(10), "file time")
