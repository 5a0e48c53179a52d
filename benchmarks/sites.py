"""`railzoo adapt bogie` on real trains. Models and videos are kept in OUT, and used again.

python -m benchmarks.sites DATA OUT counts|faults|faults-before|outlines [SITE...]

counts         bogies, axles and findings after adapting, also on the mirrored video; and its time
faults         faults that are painted through the freight videos after adapting
faults-before  the same, with a model that is adapted on the first painted video of each site
outlines       part IoU on ten model-labelled frames of container-train, adapted on its other half
"""

import json
import sys
import time
from collections import Counter
from functools import cache
from pathlib import Path

import cv2
import numpy as np

import railzoo
from benchmarks.new_site import LABELS
from benchmarks.painted_trains import paint_video
from railzoo.bogie.site.perspective import warped
from railzoo.bogie.site.site import study_site
from railzoo.bogie.site.viewpoint import VIEW_SIZE
from railzoo.engine.adapt.teacher import Dinov2Teacher
from railzoo.io.video import VideoReader, write_video

SITES = {
    "container-train": "container-train/pass.mp4",
    "open-wagons": "open-wagons/pass.mp4",
    "locomotives": "locomotives",
}
PAINTED = {"container-train": (9, 9, 8), "open-wagons": (6, 6, 6, 6)}  # faults in each video
teacher = cache(Dinov2Teacher)


def adapted(video, model):
    if not model.exists() and not model.with_suffix(".failed.onnx").exists():
        started = time.perf_counter(), time.process_time()
        result = railzoo.adapt_bogie(video, model, teacher=teacher(), overwrite=True)
        wall, cpu = time.perf_counter() - started[0], time.process_time() - started[1]
        print(f"{model.name}: {wall:.0f} s, {cpu:.0f} s of CPU; problems: {result.problems}")
    return railzoo.load(model if model.exists() else model.with_suffix(".failed.onnx"))


def copied(video, path, change=lambda image: image, start=0):
    """Its frames from `start` on, changed. A folder's keep their names, which hold their times."""
    if not path.exists():
        frames = (frame for frame in VideoReader(video) if frame.index >= start)
        images = ((f.name, np.ascontiguousarray(change(f.pixels(f.size[0], True)))) for f in frames)
        if video.is_dir():
            path.mkdir()
            for name, image in images:
                cv2.imwrite(str(path / name), image[..., ::-1])
        else:
            fps = cv2.VideoCapture(str(video)).get(cv2.CAP_PROP_FPS)
            write_video(path, (image for _, image in images), fps, 0.3)
    return path


def counts(name, video, out):
    model = adapted(video, out / f"{name}.onnx")
    mirrored = copied(video, out / f"{name}-mirrored{video.suffix}", np.fliplr)
    for source in (video, mirrored):
        run = railzoo.inspect_bogie(source, model=model)
        findings = [(f.bogie, f.part, f.label, f.action) for f in run.findings]
        axles = sum(len(bogie.axles) for bogie in run.bogies)
        print(f"{name}, {source.name}: {len(run.bogies)} bogies, {axles} axles, {findings}")


def painted(name, video, out):
    """Each video with its faults."""
    truths = out / f"{name}-painted.json"
    paths = [out / f"{name}-painted-{n}.mp4" for n in range(len(PAINTED[name]))]
    if not truths.exists():
        site = study_site([VideoReader(video)], teacher())
        each = enumerate(zip(PAINTED[name], paths, strict=True))
        truths.write_text(json.dumps([paint_video(site, k, n, path) for n, (k, path) in each]))
    return list(zip(paths, json.loads(truths.read_text()), strict=True))


def score_faults(name, model, videos):
    found, every, false = Counter(), Counter(), []
    for path, truth in videos:
        run = railzoo.inspect_bogie(path, model=model)
        times, faulty = np.array([bogie.seconds for bogie in run.bogies]), set()
        for fault, seconds in truth:
            apart = np.abs(times - seconds)
            is_counted = apart.min() < np.median(np.diff(times)) / 4
            faulty.add(number := 1 + int(apart.argmin()) if is_counted else None)
            every[fault] += 1
            found[fault] += any(finding.bogie == number for finding in run.findings)
        false += [(f.bogie, f.part, f.label) for f in run.findings if f.bogie not in faulty]
    by_kind = ", ".join(f"{fault} {found[fault]}/{every[fault]}" for fault in sorted(every))
    print(f"{name}: {found.total()} of {every.total()} ({by_kind}); on sound bogies: {false}")


def faults(name, video, out):
    score_faults(name, adapted(video, out / f"{name}.onnx"), painted(name, video, out))


def faults_before(name, video, out):
    first = painted(name, video, out)[:1]
    score_faults(name, adapted(first[0][0], out / f"{name}-painted.onnx"), first)


def outlines(name, video, out):
    """Pixels are pooled over the frames, within the part of each that the view shows."""
    half = copied(video, out / f"{name}-half.mp4", start=315)
    model, labels = adapted(half, out / f"{name}-half.onnx"), json.loads(LABELS.read_text())
    classes, viewpoint, shared, either = (
        model.card.classes,
        model.card.viewpoint,
        Counter(),
        Counter(),
    )
    for frame in VideoReader(video):
        if entry := labels.get(f"frame_{frame.index:06d}.jpg"):
            preds = model.segment(warped(frame, viewpoint.to_view, VIEW_SIZE))[0]
            target, matrix = (
                np.zeros_like(preds),
                viewpoint.to_view @ np.diag([1, 1, frame.size[0]]),
            )
            shapes = [(s["label"], np.float32([s["points"]])) for s in entry["shapes"]]
            for label, points in sorted(shapes, key=lambda s: -np.ptp(s[1][0], axis=0).prod()):
                corners = cv2.perspectiveTransform(points, matrix) - 0.5
                cv2.fillPoly(target, corners.round().astype(np.int32), 1 + classes.index(label))
            for number, part in enumerate(classes, 1):
                shared[part] += ((preds == number) & (target == number)).sum()
                either[part] += ((preds == number) | (target == number)).sum()
    ious = {part: round(float(shared[part] / either[part]), 3) for part in +shared}
    print(f"{name}: IoU {ious}, mean {np.mean(list(ious.values())):.3f}")


def main(data, out, part, *names):
    parts = {
        "counts": (counts, SITES),
        "faults": (faults, PAINTED),
        "faults-before": (faults_before, PAINTED),
        "outlines": (outlines, ["container-train"]),
    }
    (measure, every), folder = parts[part], Path(out)
    folder.mkdir(parents=True, exist_ok=True)
    for name in names or every:
        measure(name, Path(data, SITES[name]), folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
