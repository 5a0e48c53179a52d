"""The how-to for a new site, on real video, with ten model-labelled key frames of its first third.

python -m benchmarks.new_site CONTAINER_TRAIN.mp4 OUT
"""

import json
import sys
from pathlib import Path

import railzoo
from railzoo.io.video import VideoReader, write_video

LABELS = Path(__file__).with_name("container-train.json")


def main(video, out):
    out = Path(out)
    if not (out / "site.onnx").exists():
        for frame in railzoo.key_frames(video, out / "site", count=10, stop=3.4):
            frame.with_suffix(".json").write_text(
                json.dumps(json.loads(LABELS.read_text())[frame.name])
            )
        options = {"model.start_from": "shipped", "max_images": 6000}
        railzoo.export_model(
            railzoo.fit("bogie/fast", out / "site", out / "run", options), out / "site.onnx"
        )
        write_video(
            out / "mirrored.mp4",
            (s.pixels(898, True)[:, ::-1].copy() for s in VideoReader(video)),
            59.94,
            0.3,
        )
    for model in ("shipped", out / "site.onnx"):
        for source in (video, out / "mirrored.mp4"):
            run = railzoo.inspect_bogie(source, out / "inspection", model, overwrite=True)
            print(
                Path(model).name,
                Path(source).name,
                len(run.bogies),
                "bogies, moving",
                run.train.direction,
            )
            print("  findings:", [(f.bogie, f.part, f.label, f.score) for f in run.findings])
            print("  not inspected:", [gap.reason for gap in run.not_inspected])


if __name__ == "__main__":
    main(*sys.argv[1:])
