"""Fit the bogie model to one trackside camera, or pre-label its footage."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from railzoo.bogie.api import inspect_bogie
from railzoo.bogie.card import PartCard
from railzoo.bogie.site.axles import Teacher
from railzoo.bogie.site.lessons import read_camera, read_lessons, write_lessons
from railzoo.bogie.site.outcome import (
    MIN_BOGIES,
    Adaptation,
    how_to_mend,
    model_problems,
    summary,
    teacher_problems,
    type_records,
)
from railzoo.bogie.site.overview import overview
from railzoo.bogie.site.site import Site, study_site
from railzoo.core.errors import InputError, NotInspectable
from railzoo.engine.adapt.student import confidence_limit, fit_student, site_card
from railzoo.engine.adapt.teacher import Dinov2Teacher
from railzoo.engine.export.exporting import export_model
from railzoo.engine.export.graph import with_card
from railzoo.io.files import new_folder, write_bytes
from railzoo.io.images import write_image
from railzoo.io.video import VideoReader

log = logging.getLogger(__name__)

MIN_IMAGES = 200
OVERVIEW = "overview.jpg"


def adapt_bogie(
    videos: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    labels: str | Path | None = None,
    teacher: str | Path | Teacher | None = None,
    fps: float | None = None,
    max_images: int = 6000,
    overwrite: bool = False,
) -> Adaptation:
    """Make a model for one camera from its own videos, and a picture of what it learnt.

    It has failed if the result has `problems`. The model, if there is one, and the picture are
    then kept as `.failed.onnx` and `.failed.jpg`, so that an earlier model keeps its own picture.

    Args:
        videos: Of passing trains, or folders of their frames. The first sets the viewpoint.
        out: The ONNX file to write. The picture goes beside it, as a JPEG.
        labels: A folder of `railzoo.label_bogie`. The bogies outlined in its `types` are taught.
        teacher: A folder with the teacher's weights. By default they come from the hub, once.
        fps: The rate of capture, for slow motion that is stored slower, and for a folder.
        max_images: The budget of training.
        overwrite: Replace `out` and its picture.
    """
    target = Path(out).expanduser()
    if target.suffix.lower() != ".onnx" or target.is_dir():
        raise InputError(f"{target}: --out must be an .onnx file.")
    failed = target.with_suffix(".failed.onnx")
    for path in (target, target.with_suffix(".jpg"), failed, failed.with_suffix(".jpg")):
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Choose another --out, or add --overwrite.")
    sources = [videos] if isinstance(videos, str | Path) else videos
    if not sources or max_images < MIN_IMAGES:
        raise InputError(f"Give a video, and a --max-images of {MIN_IMAGES} or more.")
    readers = [VideoReader(source, fps, sparse=True) for source in sources]
    folder = Path(labels).expanduser() if labels else None
    camera = read_camera(folder) if folder else None
    target.parent.mkdir(parents=True, exist_ok=True)  # a folder that cannot be made fails now

    opened = _open(teacher)
    lessons = read_lessons(folder, opened) if folder else []
    try:
        site = study_site(readers, opened, camera, lessons)
    except NotInspectable as error:
        return _gave_up(error, readers)
    result = Adaptation(types=type_records(site), problems=list(teacher_problems(site)))
    advice = how_to_mend(folder, None if result.problems else max_images)
    if len(site.bogies) >= MIN_BOGIES:
        model = _train_and_try(site, result, max_images, fps)
        result.out = failed if result.problems else target
        write_bytes(result.out, model)
    else:
        failed.unlink(missing_ok=True)  # it would pass for the model of the new picture
    picture = (failed if result.problems else target).with_suffix(".jpg")
    return _finish(site, result, picture, advice)


def label_bogie(
    video: str | Path,
    out: str | Path,
    count: int = 10,
    *,
    teacher: str | Path | Teacher | None = None,
    fps: float | None = None,
) -> Adaptation:
    """Write the labels that `adapt_bogie` would learn from, for LabelMe and CVAT.

    Correct the one bogie of each type in `out/types`, and give `out` to it as `labels`.

    Args:
        video: Of a passing train, or a folder of its frames.
        out: A new folder.
        count: How many whole frames to pre-label as well, in `out/frames`.
        teacher: A folder with the teacher's weights. By default they come from the hub, once.
        fps: The rate of capture, for slow motion that is stored slower, and for a folder.
    """
    if count < 1:
        raise InputError("--count must be at least 1.")
    readers, folder = [VideoReader(video, fps, sparse=True)], new_folder(out)
    try:
        site = study_site(readers, _open(teacher))
    except NotInspectable as error:
        return _gave_up(error, readers)
    write_lessons(site, folder, count)
    result = Adaptation(out=folder, types=type_records(site), problems=list(teacher_problems(site)))
    advice = f"Outline one bogie of each missed type on a picture of the train in {folder}/types."
    return _finish(site, result, folder / OVERVIEW, advice)


def _open(teacher: str | Path | Teacher | None) -> Teacher:
    return teacher if callable(teacher) else Dinov2Teacher(teacher)


def _train_and_try(site: Site, result: Adaptation, max_images: int, fps: float | None) -> bytes:
    """The model. `result` gains its examination of each video, and what is amiss in them."""
    log.info("Training on %d bogies", len(site.bogies))
    with TemporaryDirectory(prefix="railzoo-adapt-") as work, _warnings_only():
        run, path = fit_student(site, Path(work), max_images), Path(work, "site.onnx")
        card = site_card(cast(PartCard, export_model(run, path)), site)
        write_bytes(path, with_card(path.read_bytes(), card))
        for footage in site.footage:
            result.examinations.append(inspect_bogie(footage.reader.path, model=path, fps=fps))
            result.problems += model_problems(site, footage, result.examinations[-1])
        card.min_confidence = confidence_limit(result.examinations)
        return with_card(path.read_bytes(), card)


@contextmanager
def _warnings_only() -> Iterator[None]:
    """Training would name a folder that is about to go, and scores against a model's labels."""
    logger = logging.getLogger("railzoo")
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        yield
    finally:
        logger.setLevel(level)


def _gave_up(error: NotInspectable, readers: Sequence[VideoReader]) -> Adaptation:
    unread = [f"{each.title}: {p.reason}" for each in readers for p in each.problems[:1]]
    result = Adaptation(problems=[*unread, str(error)])
    log.warning(
        "%s\nShow whole wheels of a moving train to a camera that stands still.", summary(result)
    )
    return result


def _finish(site: Site, result: Adaptation, picture: Path, advice: str) -> Adaptation:
    write_image(picture, overview(site, result.problems))
    result.picture = picture
    if result.problems:
        log.warning("%s\n%s", summary(result), advice)
    else:
        log.info("%s", summary(result))
    return result
