"""`inspect bogie` on a real RTSP stream and on a watched folder, as a command of its own.

python -m benchmarks.live_trains FOLDER [latency] [idle] [soak] [kills] [--size WxH] [--fps N]

It needs mediamtx on the PATH. Three simulated trains are made in FOLDER unless they are there.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

import av
import numpy as np
import psutil

import railzoo
from railzoo.bogie.live.records import timestamp_of
from railzoo.io.video import VideoReader, write_video
from tests.bogie.live.camera import Camera, join_passes

GAP_S, IDLE_S, SERVER_KILLS = 4, 30, 5
BOGIES, HALF_BOGIE_M = 12, 1.5
BARE = """import av, sys
container = av.open(sys.argv[1], options={"rtsp_transport": "tcp"})
container.streams.video[0].codec_context.thread_type = "AUTO"
print("Watching", file=sys.stderr, flush=True)
for frame in container.decode(video=0): pass"""


class Footage:
    """Three trains as one video and as files cut from it, with the findings of the files."""

    def __init__(self, folder, size, fps):
        self.folder, self.size, self.fps, self.video = folder, size, fps, folder / "track.mp4"
        if not (folder / "starts.json").exists():
            railzoo.simulate_bogie(
                folder / "trains", 3, 7100, "freight", 2, 0.7, size, fps, 0, covers=0
            )
            starts = join_passes(sorted(folder.glob("trains/*/pass.mp4")), self.video, GAP_S, fps)
            (folder / "starts.json").write_text(json.dumps(starts))
        self.starts = json.loads((folder / "starts.json").read_text())
        self.truths = [
            json.loads(p.read_text()) for p in sorted(folder.glob("trains/*/truth.json"))
        ]
        self.frames = self.starts[-1] + self.truths[-1]["frames"] + round(GAP_S * fps)
        self.passes = [folder / f"{n}.mp4" for n in range(len(self.starts))]
        for path, start, truth in zip(self.passes, self.starts, self.truths, strict=True):
            if not path.exists():
                copy_frames(self.video, path, (start // fps - 1) * fps, start + truth["frames"])

    @cached_property
    def expected(self):
        if not (kept := self.folder / "files.json").exists():
            kept.write_text(json.dumps([faults(railzoo.inspect_bogie(p)) for p in self.passes]))
        return json.loads(kept.read_text())

    def out(self, name):
        shutil.rmtree(self.folder / name, ignore_errors=True)
        return self.folder / name

    def spans(self, camera):
        """Each train that was sent: which it is, and when its first and last frames were."""
        for offset in range(0, len(camera.sent), self.frames):
            for n, (start, truth) in enumerate(zip(self.starts, self.truths, strict=True)):
                if (last := offset + start + truth["frames"]) < len(camera.sent):
                    yield n, camera.sent[offset + start], camera.sent[last]


def copy_frames(video, path, key_frame, end):
    """Without coding them again, which would tip findings that lie near the threshold."""
    with av.open(video) as source, av.open(path, "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in islice(source.demux(video=0), key_frame, end):
            packet.stream = stream
            target.mux(packet)


def faults(run):
    return sorted([finding.bogie, finding.part, finding.label] for finding in run.findings)


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def results(out):
    return [railzoo.read_findings(path) for path in sorted(out.glob("*/findings.json"))]


@contextmanager
def running(log, *words):
    """A child process, and a function that tells whether it has begun to watch."""
    with log.open("w") as file, subprocess.Popen([sys.executable, *words], stderr=file) as child:
        try:
            yield child, lambda: "Watching" in log.read_text()
        finally:
            child.terminate()


def inspecting(source, out):
    words = "-m", "railzoo", "inspect", "bogie", source, "--out", out, "--watch"
    return running(out.with_suffix(".log"), *words)


def wait_until(condition, limit_s=600):
    until = time.time() + limit_s
    while not condition() and time.time() < until:
        time.sleep(0.05)


def cpu_s(child):
    return sum(psutil.Process(child.pid).cpu_times()[:2])


def check_feed(out):
    """How many findings of the passes' results the feed lacks, and how many it has too many."""
    fed = Counter((line["pass"], line["id"]) for line in lines(out / "findings.jsonl"))
    paths = out.glob("*/findings.json")
    kept = Counter((p.parent.name, f.id) for p in paths for f in railzoo.read_findings(p).findings)
    return f"{(kept - fed).total()} of {kept.total()} findings lost, {(fed - kept).total()} doubled"


def blind_times(out, *causes):
    """Of those causes alone: a repeated empty scene is rightly listed as frozen, and at length."""
    listed = (line for line in lines(out / "blind.jsonl") if line["cause"] in causes)
    return [(timestamp_of(line["start"]), timestamp_of(line["end"])) for line in listed]


def check_trains(footage, camera, out):
    """Each train that was sent must have its files' findings, or touch a time with no stream."""
    blind, runs, counts = blind_times(out, "outage", "not running"), results(out), Counter()
    for n, first, last in footage.spans(camera):
        own = [
            r for r in runs if any(first - 1 < timestamp_of(b.time) < last + 1 for b in r.bogies)
        ]
        if any(faults(r) == footage.expected[n] and len(r.bogies) == 4 for r in own):
            counts["same as its file"] += 1
        else:
            counts[
                "in a blind time" if any(a < last and first < b for a, b in blind) else "WRONG"
            ] += 1
    return dict(counts)


def latency(footage, _):
    out, judged, counts = footage.out("latency"), [], {}
    with Camera(footage.folder) as camera, inspecting(camera.url, out) as (_, is_watching):
        playing = camera.play(footage.video, ready=is_watching)
        while playing.is_alive() or (len(judged) < BOGIES and time.time() < camera.sent[-1] + 600):
            for path in [*out.glob("*/unfinished.json"), *out.glob("*/findings.json")]:
                with suppress(FileNotFoundError):
                    counts[path.parent] = len(json.loads(path.read_text())["bogies"])
            judged += [time.time()] * (sum(counts.values()) - len(judged))
            time.sleep(0.1)
        wait_until(lambda: len(results(out)) == 3, 60)
    left = []
    for start, truth in zip(footage.starts, footage.truths, strict=True):
        to_edge_s = (footage.size[0] / 2 / truth["px_per_m"] + HALF_BOGIE_M) / truth["speed_mps"]
        left += [camera.sent[start + bogie["frame"]] + to_edge_s for bogie in truth["bogies"]]
    waits = np.subtract(judged, left)
    print(f"first verdict: median {np.median(waits):.1f} s, at most {waits.max():.1f} s")
    print("stream:", check_trains(footage, camera, out), [run.status for run in results(out)])


def idle(footage, _):
    """The empty scene with sensor noise, at the simulator's bit rate."""
    scene = next(iter(VideoReader(footage.passes[0]))).pixels(footage.size[0], True)
    rng, noisy, video = np.random.default_rng(0), footage.folder / "n.mp4", footage.folder / "i.mp4"
    frames = (scene + rng.normal(0, 3, (*scene.shape[:2], 1)) for _ in range(footage.fps))
    write_video(noisy, (frame.clip(0, 255).astype(np.uint8) for frame in frames), footage.fps, 1)
    join_passes([noisy], video, 0, footage.fps, bits_per_pixel=0.07)
    with (
        Camera(footage.folder) as camera,
        inspecting(camera.url, footage.out("idle")) as (ours, is_watching),
    ):
        camera.play(video, ready=lambda: False)
        wait_until(is_watching)
        with running(footage.folder / "bare.log", "-c", BARE, camera.url) as (bare, is_decoding):
            wait_until(is_decoding)
            time.sleep(5)
            before = cpu_s(ours), cpu_s(bare)
            time.sleep(IDLE_S)
            after = cpu_s(ours), cpu_s(bare)
    used = np.subtract(after, before) / IDLE_S
    print(f"idle: {used[0]:.3f} of a core, bare decoding {used[1]:.3f}: {used[0] / used[1]:.2f}×")


def soak(footage, args):
    """Three trains every `--every` seconds. The server is down for 2 s at random times."""
    out, rounds = footage.out("soak"), round(args.minutes * 60 / args.every)
    idle_s, lasts_s = args.every - footage.frames // footage.fps, rounds * args.every / args.speed
    rng, killed, memory = random.Random(0), [], []
    with Camera(footage.folder) as camera, inspecting(camera.url, out) as (child, is_watching):
        playing = camera.play(footage.video, args.speed, rounds, is_watching, idle_s)
        wait_until(is_watching)
        due = [time.time() + lasts_s * (n + rng.uniform(0.2, 0.7)) / 5 for n in range(SERVER_KILLS)]
        while playing.is_alive():
            time.sleep(0.2)
            memory.append(psutil.Process(child.pid).memory_info().rss >> 20)
            if due and time.time() > due[0]:
                camera.kill()
                time.sleep(1)
                killed.append(time.time())
                time.sleep(1)
                camera.start()
                del due[0]
    blind = blind_times(out, "outage")
    listed = sum(any(start <= at <= end for start, end in blind) for at in killed)
    print(f"soak: {listed} of {len(killed)} outages listed;", check_trains(footage, camera, out))
    print("  peak MB in each fifth:", [int(part.max()) for part in np.array_split(memory, 5)])
    print(" ", check_feed(out))


def kills(footage, args):
    """Each kill comes at random within `--within` seconds of the CPU's work on the input."""
    rng = random.Random(0)

    def kill_often(source, out, before_each=lambda _: None):
        for number in range(args.kills):
            before_each(number)
            with inspecting(source, out) as (child, is_watching):
                wait_until(is_watching)
                due = cpu_s(child) + rng.uniform(0, args.within)
                wait_until(lambda due=due: cpu_s(child) > due, 3 * args.within)
                child.kill()

    out = footage.out("killed-stream")
    with Camera(footage.folder) as camera:
        camera.play(footage.video, times=10_000, ready=(out / "seen_until.txt").exists)
        kill_often(camera.url, out)
        with inspecting(camera.url, out) as (_, is_watching):
            wait_until(is_watching)
            sent = list(camera.sent)
            time.sleep(1)
    camera.sent = sent
    print("stream killed:", check_trains(footage, camera, out), check_feed(out))

    out, arriving = footage.out("killed-watch"), footage.out("arriving")
    arriving.mkdir()

    def arrive(number):
        if number % 3 == 0:
            shutil.copy(footage.passes[number // 3 % 3], arriving / f"{number // 3}.mp4")

    kill_often(arriving, out, arrive)
    count = len(list(arriving.iterdir()))
    with inspecting(arriving, out) as (_, is_watching):
        wait_until(lambda: is_watching() and len(results(out)) == count)
    same = sum(faults(run) == footage.expected[n % 3] for n, run in enumerate(results(out)))
    print(f"watch killed: {len(results(out))} passes of {count}, {same} the same;", check_feed(out))


if __name__ == "__main__":
    steps = {step.__name__: step for step in (latency, idle, soak, kills)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("steps", nargs="*", default=list(steps))
    parser.add_argument("--size", default="1920x1080")
    parser.add_argument("--fps", type=int, default=60)
    parser.add_argument("--minutes", type=float, default=60, help="of footage in the soak")
    parser.add_argument("--every", type=int, default=360)
    parser.add_argument("--speed", type=float, default=2, help="at which the soak is played")
    parser.add_argument("--kills", type=int, default=20, help="of each live mode")
    parser.add_argument("--within", type=float, default=5)
    given = parser.parse_args()
    trains = Footage(given.folder.absolute(), tuple(map(int, given.size.split("x"))), given.fps)
    for name in given.steps:
        steps[name](trains, given)
