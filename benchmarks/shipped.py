"""Time the shipped models for `railzoo list`, and write railzoo/weights/speeds.json.

The figure is frames for each second of CPU time, from a JPEG file to boxes or judged parts.

    python -m benchmarks.shipped RAIL400/images/val INDIA_WAGONS
"""

import argparse
import time
from pathlib import Path

import railzoo
from railzoo.core.jobs import job_for
from railzoo.core.shipped import WEIGHTS
from railzoo.engine.listing import SPEEDS
from railzoo.io.documents import write_json

FRAMES, PASSES = 40, 3


def frames_per_cpu_second(model, folder):
    images, seconds = sorted(folder.rglob("*.jpg"))[:FRAMES], []
    for _ in range(PASSES):
        started = time.process_time()
        for image in images:
            model.predict(image)
        seconds.append(time.process_time() - started)
    return round(len(images) / min(seconds), 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rail", type=Path)
    parser.add_argument("bogie", type=Path)
    folders, speeds = vars(parser.parse_args()), {}
    for path in sorted(WEIGHTS.glob("*.onnx")):
        model = railzoo.load(path)
        speeds[model.digest] = frames_per_cpu_second(model, folders[job_for(model.card.task).name])
        print(path.name, speeds[model.digest])
    write_json(SPEEDS, speeds)
