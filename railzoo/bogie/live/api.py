"""Examine many trains, and keep the index of their passes."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

from railzoo.bogie.findings import Examination
from railzoo.bogie.inspection.assembly import Settings
from railzoo.bogie.inspection.consist import consist_of
from railzoo.bogie.inspection.rules import read_rules
from railzoo.bogie.live.index import INDEX
from railzoo.bogie.live.logbook import PASSES, Logbook
from railzoo.bogie.live.records import BlindTime
from railzoo.bogie.live.service import Service
from railzoo.bogie.live.streams import StreamWatch
from railzoo.bogie.live.videos import examine_videos, watch_videos
from railzoo.bogie.predictor import PartModel
from railzoo.core.errors import InputError
from railzoo.core.stopping import stop_on_signals
from railzoo.io.files import VIDEO_SUFFIXES, find_files
from railzoo.io.images import IMAGE_SUFFIXES
from railzoo.io.output import locked
from railzoo.io.video.reader import check_fps
from railzoo.io.video.stream import check_url, is_url
from railzoo.runtime.loading import load

log = logging.getLogger(__name__)


def iter_bogie(
    sources: str | Path | Sequence[str | Path],
    out: str | Path,
    model: PartModel | str | Path | None = None,
    *,
    watch: bool = False,
    stop: threading.Event | None = None,
    px_per_m: float | None = None,
    fps: float | None = None,
    min_score: float = 0.5,
    rules: str | Path | None = None,
    consist: str | Path | None = None,
    report: bool = True,
    annotate: bool = False,
    overwrite: bool = False,
) -> Iterator[Examination | BlindTime]:
    """Yield each train's `Examination` once it is on disk, and each `BlindTime` of a stream.

    The work is done as it is iterated. Arguments that are not listed are `inspect_bogie`'s.

    Args:
        sources: Videos, folders of videos and folders of one train's frames; or one stream's URL.
        out: It gets a folder for each pass, `index.html`, `passes.csv` and `findings.jsonl`. A
            later run into it goes on from there.
        watch: Keep examining the videos that arrive in one folder. For a stream, keep trying one
            that has never answered.
        stop: Set it to end a watch or a stream. Without it, Ctrl-C and SIGTERM do.
        consist: As for one train, or a folder of such files, each named as its video is.
        overwrite: Examine videos again that `out` already holds.
    """
    given = [sources] if isinstance(sources, str | Path) else list(sources)
    folder, url = Path(out).expanduser(), next(filter(is_url, given), None)
    if len(given) != 1 and (url or watch or not given):
        raise InputError("Give videos, or else one stream, or one folder to watch.")
    if url and annotate:
        raise InputError("--annotate needs a video file: a stream's frames are not kept.")
    if url:
        check_url(str(url))
    check_fps(fps)
    consist_of(consist, "")  # a list that cannot be read is refused now
    paths = [] if url else _paths(given, folder, watch)
    predictor: PartModel = load(model, job="bogie")
    settings = Settings(predictor, read_rules(rules, predictor.card.classes), min_score, px_per_m)
    stopping = stop_on_signals(stop) if url or watch else nullcontext(stop or threading.Event())
    with locked(folder), stopping as asked:
        logbook = Logbook(folder)
        service = Service(
            logbook, settings, consist, fps, report, annotate, overwrite, watch, asked
        )
        yield from logbook.recover()
        with logbook.running(watching=bool(url or watch)):
            if url:
                yield from StreamWatch(str(url), service)
            elif watch:
                yield from watch_videos(paths[0], service)
            else:
                yield from examine_videos(paths, service)
    log.info("Passes: %d, in %s", len(logbook.passes), (folder / INDEX).absolute())


def is_one_train(sources: Sequence[str], out: str) -> bool:
    """Whether they are one video or one folder of frames, and `out` holds no index to add it to."""
    if len(sources) > 1 or is_url(sources[0]) or (Path(out).expanduser() / PASSES).exists():
        return False
    path = Path(sources[0]).expanduser()
    return not (path.is_dir() and find_files(path, VIDEO_SUFFIXES))


def _paths(sources: Sequence[str | Path], out: Path, watch: bool) -> list[Path]:
    """Each pass's video or folder of frames; or the one folder to watch."""
    paths = []
    for source in (Path(source).expanduser() for source in sources):
        if not (source.is_dir() if watch else source.exists()):
            raise InputError(f"{source}: no such {'folder' if watch else 'video or folder'}.")
        if source.resolve() == out.resolve():
            raise InputError(f"{source} would be mixed with its results. Choose another --out.")
        inside = find_files(source, VIDEO_SUFFIXES) if source.is_dir() else []
        videos = [path for path in inside if not _is_result(path, source, out)]
        if watch and not videos and find_files(source, IMAGE_SUFFIXES):
            raise InputError(
                f"{source}: it holds frames, but --watch takes a video of each train. Without "
                "--watch, a folder of frames is examined as one train."
            )
        paths += [source] if watch else videos or [source]
    return list(dict.fromkeys(paths))


def _is_result(path: Path, source: Path, out: Path) -> bool:
    """Whether it is an annotated video, in an output folder that lies within the source."""
    within = out.resolve()
    return within.is_relative_to(source.resolve()) and path.resolve().is_relative_to(within)
