"""Examine one pass of a train."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

from railzoo.bogie.findings import BogieRecord, Examination
from railzoo.bogie.inspection.alignment import AlignedCrop, aligned_crops
from railzoo.bogie.inspection.anomaly import anomalies
from railzoo.bogie.inspection.assembly import Settings, assemble
from railzoo.bogie.inspection.ends import with_ends
from railzoo.bogie.inspection.judging import Judged, judge
from railzoo.bogie.inspection.partial import PartialResultWriter
from railzoo.bogie.inspection.tracking import SAME_BOGIE, Track, bogies_in, follow
from railzoo.bogie.inspection.verdicts import Bogie
from railzoo.bogie.inspection.views import KeyframeSelector, Moment, View, look
from railzoo.bogie.layouts import Fit, Pattern
from railzoo.bogie.report.thumbnails import ThumbnailCache
from railzoo.bogie.site.source import SiteSource
from railzoo.core.parallel import on_all_cores
from railzoo.io.video import FrameSource

COMPARED_AT_ONCE = 16  # like bogies, so that time and memory do not grow with the train
REMEMBERED = 50  # bogies, in case the train rolls back

Item = TypeVar("Item")
Result = TypeVar("Result")


class Examiner:
    """Examines the train in `source`, with only a few views in memory at a time.

    Args:
        thumbnails: Is given the pictures for a report.
        live: Finish each view before the next frame is read, so that no verdict waits for frames
            that are still to come. Otherwise decoding, segmenting and judging overlap.
    """

    def __init__(
        self,
        source: FrameSource,
        settings: Settings,
        thumbnails: ThumbnailCache | None = None,
        live: bool = False,
    ) -> None:
        self.settings, self.model = settings, settings.model
        viewpoint = self.model.card.viewpoint
        self.site = SiteSource(source, viewpoint) if viewpoint else None
        self.selector = KeyframeSelector(self.site or source)
        self.thumbnails, self.live = thumbnails, live
        self.patterns = list(Pattern.both_ways(self.model.card.spec.layouts))
        self.travels: list[tuple[int, float]] = []  # each view's index, and travel in frame pixels
        self.passed: list[Bogie] = []

    def run(self, writer: PartialResultWriter | None = None) -> Examination:
        """Read the source to its end. `writer` is offered the result so far after each bogie."""
        self._started = time.perf_counter()
        for bogie in self._bogies():
            self.passed.append(bogie)
            if writer:
                writer.offer(len(self.passed), lambda: self._examination(stopped=True), self.live)
        return self._examination()

    def _examination(self, stopped: bool = False) -> Examination:
        run = assemble(self.passed, self.selector, self.settings, stopped)
        run.views, run.seconds = len(self.travels), round(time.perf_counter() - self._started, 4)
        if self.site:
            self.site.move_boxes_to_frames(run)
        return run

    def _map(
        self, work: Callable[[Item], Result], items: Iterable[Item], ahead: int = 0
    ) -> Iterator[Result]:
        return map(work, items) if self.live else on_all_cores(work, items, ahead)

    def _look(self, moment: Moment) -> tuple[View, list[Fit]]:
        view = look(self.model, moment)
        return view, bogies_in(view, self.patterns)

    def _views(self) -> Iterator[tuple[View, list[Fit]]]:
        moments = with_ends(self.selector, self.site) if self.site else self.selector
        with tqdm(unit="frame", delay=1, disable=self.live or None) as bar:
            for view, fits in self._map(self._look, moments):
                bar.total = self.selector.source.count or None
                bar.update(view.index + 1 - bar.n)
                if not view.panned:
                    self.travels.append((view.index, view.travel_px * view.zoom))
                if self.thumbnails:
                    self.thumbnails.add_view(view)
                yield view, fits

    def _judge(self, track: Track) -> tuple[Judged, list[AlignedCrop]]:
        judged = judge(self.model, self.patterns, track)
        return judged, aligned_crops(judged, self.model.card.classes)

    def _bogies(self) -> Iterator[Bogie]:
        """Each when it has passed. Its anomalies are filled in once enough like ones have."""
        recent = deque[float](maxlen=REMEMBERED)
        waiting = defaultdict[str, list[tuple[Bogie, list[AlignedCrop]]]](list)
        for judged, crops in self._map(self._judge, follow(self._views()), ahead=2):
            bogie = _summary(judged)
            if any(abs(bogie.record.along - other) < SAME_BOGIE * bogie.length for other in recent):
                continue  # the train rolled back, and here it is again
            recent.append(bogie.record.along)
            if self.thumbnails:
                self.thumbnails.add_bogie(judged)
            alike = waiting[bogie.record.type]
            alike.append((bogie, crops))
            if len(alike) >= 1.5 * COMPARED_AT_ONCE:
                _compare(alike[:COMPARED_AT_ONCE])
                del alike[:COMPARED_AT_ONCE]
            yield bogie
        for alike in waiting.values():
            _compare(alike)


def _summary(judged: Judged) -> Bogie:
    """What is kept of a bogie: no pixels."""
    view, fit = judged.observations[0].view, judged.observations[0].fit
    views = [observation.view for observation in judged.observations]
    record = BogieRecord(
        type=judged.pattern.name,
        frame=view.name,
        seconds=round(view.seconds, 3),
        along=(view.travel_px + view.size[0] / 2 - fit.middle) / view.size[0],
        confidence=round(judged.confidence, 3),
        parts=[],
    )
    return Bogie(
        record=record,
        length=fit.length / view.size[0],
        confidence=judged.confidence,
        pattern=judged.pattern,
        slots=judged.slots,
        objects=judged.objects,
        seconds={each.name: each.seconds for each in views},
        spoiled=any(each.spoiled for each in views),
    )


def _compare(alike: list[tuple[Bogie, list[AlignedCrop]]]) -> None:
    for (bogie, _), odd in zip(alike, anomalies([crops for _, crops in alike]), strict=True):
        bogie.anomalies, bogie.record.compared_with = odd, 0 if odd is None else len(alike) - 1
