"""What the passes of one run have in common."""

import hashlib
import logging
import threading
from dataclasses import dataclass, replace
from pathlib import Path

from railzoo.bogie.inspection.assembly import Settings
from railzoo.bogie.inspection.consist import consist_of
from railzoo.bogie.inspection.run import Examiner
from railzoo.bogie.live.logbook import Logbook
from railzoo.bogie.report.thumbnails import ThumbnailCache
from railzoo.core.errors import InputError
from railzoo.io.video import FrameSource

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Service:
    """The logbook, and the arguments of `railzoo.iter_bogie`."""

    logbook: Logbook
    settings: Settings
    consist: str | Path | None
    fps: float | None
    report: bool
    annotate: bool
    overwrite: bool
    watch: bool
    stop: threading.Event

    def settings_for(self, name: str, video: str = "VIDEO") -> Settings:
        """The consist is read anew for each pass, so that it can be changed between trains."""
        try:
            consist = consist_of(self.consist, name)
        except InputError as error:  # no reason to let the train go by
            log.warning("%s The vehicles of %s are not named.", error, name)
            consist = None
        return replace(self.settings, consist=consist, video=video)

    def examiner(self, source: FrameSource, settings: Settings, live: bool = False) -> Examiner:
        return Examiner(source, settings, ThumbnailCache() if self.report else None, live)

    def digest(self, settings: Settings) -> str:
        """Of all that decides a video's result."""
        decisive = (
            *(settings.model.digest, settings.rules.rows, settings.consist),
            *(float(n or 0) for n in (settings.min_score, settings.px_per_m, self.fps)),
        )
        return hashlib.sha256(repr(decisive).encode()).hexdigest()[:16]
