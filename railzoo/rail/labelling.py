"""Choose the frames of a run that are most worth labelling, and pre-label them."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from railzoo.annotations.prelabels import PreLabel, PreLabelledImage, write_prelabels
from railzoo.core.errors import InputError
from railzoo.io.files import is_video, new_folder
from railzoo.rail.findings import FrameRecord
from railzoo.rail.inspection.frames import FrameJob, examine_here
from railzoo.rail.inspection.sources import Frames, frame_file, list_frames, read_frames
from railzoo.rail.predictor import RailDetector
from railzoo.runtime.loading import load

log = logging.getLogger(__name__)

DOUBTFUL = 0.4  # of the threshold: the weakest box that makes a frame worth a look
SURE_MARK, CLEAN_FRAME = 0.4, 0.02  # their worth, beside 1 for a box right at the threshold


def label_rail(
    frames: Frames,
    out: str | Path,
    count: int = 20,
    model: RailDetector | str | Path | None = None,
    head_px: float | None = None,
) -> list[Path]:
    """Write the frames most worth labelling, with the model's boxes, and return their paths.

    They are those with many marks and with doubtful ones, spread over the run. Correct them in
    LabelMe or CVAT; `fit` then reads the folder.

    Args:
        frames: A folder of frames, a video, or a list of them.
        out: A new folder.
        count: How many frames to choose.
        model: See `railzoo.load`.
        head_px: The head's width in the frames, if it is misjudged.
    """
    if count < 1:
        raise InputError(f"--count is {count}. It must be at least 1.")
    folder, (root, files) = new_folder(out), list_frames(frames)
    detector: RailDetector = load(model, job="rail")
    threshold, classes = detector.card.threshold, detector.card.classes
    job = FrameJob(detector, root, DOUBTFUL * threshold, head_px)

    worths, labels, unusable = [], {}, []
    for record in tqdm(examine_here(job, files), unit="frame", delay=1, disable=None):
        if record.problem:
            unusable.append(f"{record.name} ({record.problem[0]})")
        else:
            worths.append(frame_worth(record, threshold))
            labels[record.name] = _prelabels(record, classes, threshold)
    if not labels:
        raise InputError(f"{root}: no frame shows a rail to label: {', '.join(unusable[:5])}.")
    if unusable:
        log.warning("%d frames were passed over: %s", len(unusable), ", ".join(unusable[:5]))

    names = list(labels)
    chosen = {names[index]: labels[names[index]] for index in choose_spread(worths, count)}
    paths = write_prelabels(folder, _images(root, chosen), classes)
    log.info(
        "%d of %d frames are pre-labelled in %s. Correct them in LabelMe or CVAT, then train with "
        "`railzoo fit --model.start_from shipped`.",
        len(paths),
        len(names),
        folder,
    )
    return paths


def frame_worth(record: FrameRecord, threshold: float) -> float:
    """How much a model would learn from this frame's labels: most from what it doubts."""
    scores = np.array([score for rail in record.rails for _, score, _ in rail.boxes])
    worths = np.interp(scores, [DOUBTFUL * threshold, threshold, 1], [0, 1, SURE_MARK])
    return CLEAN_FRAME + float(np.sqrt(worths.sum()))  # one crowded frame is not many


def choose_spread(worths: Sequence[float], count: int) -> list[int]:
    """Indices of the `count` worthiest frames, in order. Each makes its neighbours worth less."""
    count = min(count, len(worths))
    places, reach = np.arange(len(worths)), len(worths) / count / 2
    novelty, chosen = np.ones(len(worths)), []
    for _ in range(count):
        chosen.append(int(np.argmax(novelty * worths)))
        novelty = np.minimum(novelty, np.abs(places - chosen[-1]) / reach)
    return sorted(chosen)


def _prelabels(record: FrameRecord, classes: list[str], threshold: float) -> list[PreLabel]:
    boxes = (box for rail in record.rails for box in rail.boxes)
    return [
        PreLabel(label, xyxy)
        for label, score, xyxy in boxes
        if score >= threshold and label in classes
    ]


def _images(root: Path, labels: dict[str, list[PreLabel]]) -> Iterator[PreLabelledImage]:
    for name, image in read_frames(root, labels):
        file = frame_file(root, name)
        yield PreLabelledImage(name, image.rgb() if is_video(file) else file, labels[name])
