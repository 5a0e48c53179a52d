"""Painted damage and blindness on real frames, and false alarms on the same frames untouched.

python -m benchmarks.damage painted 200 FOLDER...
python -m benchmarks.damage untouched FOLDER...

Each painted frame is inspected alone, so nothing is learnt from its neighbours. `untouched` uses
only what every release has, so it can be run with an earlier one.
"""

import sys
import tempfile
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

import railzoo
from benchmarks.painting import BLINDNESS, DAMAGE, broken

SEED = 2027
ON_A_SEAM = "break on a seam"
LISTED = 0.9  # of a blind stretch's lines
JOINT = "2"  # rail400's class


def frames_in(folders):
    return [path for folder in folders for path in sorted(Path(folder).glob("*.jpg"))]


def painted_cases(model, paths, painters, count):
    """Each painter's name and frame, the lines that it changed, and those of earlier findings."""
    rng = np.random.default_rng(SEED)
    for name, paint in islice(cycle(painters.items()), count):
        path = paths[rng.integers(len(paths))]
        frame, before = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), model.predict(path)
        rail, xyxy = before.rail, before.detections.xyxy
        frame = cv2.transpose(frame) if rail.sideways else frame
        head = round(rail.start * frame.shape[1]), round(rail.stop * frame.shape[1])
        yield name, *paint(frame, head, rng), xyxy[:, ::2] if rail.sideways else xyxy[:, 1::2]


def inspect(model, frames):
    with tempfile.TemporaryDirectory() as folder:
        for number, frame in enumerate(frames):
            cv2.imwrite(f"{folder}/f{number}.jpg", frame)
        return railzoo.inspect_rail(folder, model=model)


def shared_lines(a, b):
    return max(0, min(a[1], b[1]) - max(a[0], b[0]))


def findings_on(run, lines):
    def span(finding):
        return finding.along_px - finding.length_px / 2, finding.along_px + finding.length_px / 2

    return [finding for finding in run.findings if shared_lines(span(finding), lines)]


def is_listed(run, lines):
    if not run.coverage.inspected_px:
        return True
    listed = sum(shared_lines(entry.along_px, lines) for entry in run.not_inspected)
    return listed >= LISTED * (lines[1] - lines[0])


def damage_outcome(run, lines, earlier):
    """A defect must be 0.3 as long, or else is only "in part" if nothing was found there before."""
    labels = [
        finding.label
        for finding in findings_on(run, lines)
        if finding.label == "break"
        or (finding.defect and finding.length_px >= 0.3 * (lines[1] - lines[0]))
    ]
    if labels:
        return "break" if "break" in labels else "other defect"
    if is_listed(run, lines):
        return "not inspected"
    middles = [finding.along_px for finding in findings_on(run, lines) if finding.defect]
    fresh = any(not any(top <= middle <= bottom for top, bottom in earlier) for middle in middles)
    return "in part" if fresh else "missed"


def broken_midway(frame, head, rng):
    return broken(frame, head, rng, middle=len(frame) / 2)


def painted(count, *folders):
    model, paths, tally = railzoo.load(), frames_in(folders), {}
    painters = DAMAGE | {ON_A_SEAM: broken_midway}
    for name, frame, lines, earlier in painted_cases(model, paths, painters, int(count)):
        frames = np.array_split(frame, 2) if name == ON_A_SEAM else [frame]
        outcome = damage_outcome(inspect(model, frames), lines, earlier)
        tally.setdefault(name, Counter())[outcome] += 1
    report(tally)
    tally = {}
    for name, frame, lines, _ in painted_cases(model, paths, BLINDNESS, int(count)):
        run = inspect(model, [frame])
        outcomes = tally.setdefault(name, Counter())
        outcomes["listed" if is_listed(run, lines) else "missed"] += 1
        outcomes["taken for a break"] += any(f.label == "break" for f in findings_on(run, lines))
    report(tally)


def report(tally):
    for name, outcomes in [*tally.items(), ("all", sum(tally.values(), Counter()))]:
        print(f"{name:16}", dict(+outcomes))


def labelled_joints(path, length):
    """The middle line of each joint in a rail400 frame."""
    labels = Path(str(path.with_suffix(".txt")).replace("images", "labels"))
    rows = [line.split() for line in labels.read_text().splitlines()] if labels.exists() else []
    return [float(row[2]) * length for row in rows if row[0] == JOINT]


def untouched(*folders):
    run = railzoo.inspect_rail(folders, frames_in_order=True)
    unseen = Counter()
    for entry in run.not_inspected:
        unseen[entry.cause] += entry.along_px[1] - entry.along_px[0]
    lines = unseen.total() + sum(stop - start for start, stop in run.coverage.inspected_px)
    print(run.frames, "frames; not inspected:", f"{unseen.total() / lines:.2%}", dict(unseen))
    print("findings:", dict(Counter(finding.label for finding in run.findings)))
    joints = Counter()
    for path in frames_in(folders):
        for line in labelled_joints(path, lines / run.frames):
            here = {
                finding.label
                for finding in run.findings
                for box in finding.boxes
                if box.frame.endswith(path.name) and box.xyxy[1] <= line <= box.xyxy[3]
            }
            joints[", ".join(sorted(here)) or "nothing"] += 1
    print("labelled joints were reported as:", dict(joints))


if __name__ == "__main__":
    {"painted": painted, "untouched": untouched}[sys.argv[1]](*sys.argv[2:])
