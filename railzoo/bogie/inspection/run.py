"""Examine one pass of a train."""

import time
from collections import defaultdict, deque
from collections.abc import Iterator
from copy import copy
from dataclasses import replace

from tqdm import tqdm

from railzoo.bogie.findings import BogieRecord, Examination, Unseen
from railzoo.bogie.inspection.alignment import AlignedCrop, portraits
from railzoo.bogie.inspection.anomaly import anomalies
from railzoo.bogie.inspection.coverage import NOT_CHECKED, describe_train, not_inspected
from railzoo.bogie.inspection.judging import Judged, judge
from railzoo.bogie.inspection.numbering import vehicles
from railzoo.bogie.inspection.partial import PartialResultWriter
from railzoo.bogie.inspection.rules import Rules
from railzoo.bogie.inspection.tracking import SAME_BOGIE, Track, bogies_in, follow
from railzoo.bogie.inspection.verdicts import Bogie, conclude
from railzoo.bogie.inspection.views import KeyframeSelector, Moment, View, look
from railzoo.bogie.layouts import Fit, Pattern
from railzoo.bogie.predictor import PartModel
from railzoo.bogie.report.thumbnails import ThumbnailCache
from railzoo.core.card import WEAK_MODEL
from railzoo.core.errors import InputError
from railzoo.core.parallel import on_all_cores
from railzoo.io.video import VideoReader

COMPARED_AT_ONCE = 16  # like bogies, so that time and memory do not grow with the train
REMEMBERED = 50  # bogies, in case the train rolls back


class Examiner:
    """Decoding, segmenting and judging overlap, and only a few views are in memory at a time."""

    def __init__(
        self,
        model: PartModel,
        reader: VideoReader,
        album: ThumbnailCache | None,
        rules: Rules,
        min_score: float,
        px_per_m: float | None,
    ) -> None:
        if not model.card.spec.layouts:
            raise InputError(
                "This model knows no type of bogie: no training picture showed a whole one with "
                "three parts or more. Label such a picture, and train again."
            )
        self.model, self.album, self.chooser = model, album, KeyframeSelector(reader)
        self.rules, self.min_score, self.px_per_m = rules, min_score, px_per_m
        self.patterns = list(Pattern.both_ways(model.card.spec.layouts))
        self.travels: list[tuple[int, float]] = []  # each view's index, and travel in frame pixels

    def run(self, keeper: PartialResultWriter | None = None) -> Examination:
        self._started, bogies = time.perf_counter(), list[Bogie]()
        for bogie in self._bogies():
            bogies.append(bogie)
            if keeper:
                keeper.offer(len(bogies), lambda: self._examination(bogies, stopped=True))
        return self._examination(bogies)

    def _examination(self, passed: list[Bogie], stopped: bool = False) -> Examination:
        card, bogies = self.model.card, self._numbered(passed)
        train = describe_train(self.chooser, bogies, self.px_per_m)
        findings = conclude(bogies, card.classes, train.direction == "right", self.min_score)
        for number, finding in enumerate(findings, 1):
            finding.id, finding.action = number, self.rules.action(finding.part, finding.label)
        axles = 0
        for record in (bogie.record for bogie in bogies):
            count = sum(part.name.casefold() == "wheel" for part in record.parts) or 2
            record.axles, axles = list(range(axles + 1, axles + count + 1)), axles + count
        unseen = list(not_inspected(self.chooser, train, bogies))
        if stopped:
            reason = "the run was stopped, and bogies after this frame were not examined"
            unseen.append(Unseen(frame=passed[-1].record.frame, cause="stopped", reason=reason))
        if weakness := card.weakness():
            unseen.insert(0, Unseen(frame=0, cause=WEAK_MODEL, reason=weakness))
        unjudged = ["broken, hanging and dragging parts: the model has no classifier"]
        return Examination(
            status="incomplete" if unseen else "complete",
            source=self.chooser.reader.title,
            frames=self.chooser.reader.count,
            views=len(self.travels),
            seconds=round(time.perf_counter() - self._started, 4),
            model=card.described(self.model.digest, self.model.engine_name, self.min_score),
            train=train,
            bogies=[bogie.record for bogie in bogies],
            findings=findings,
            not_inspected=unseen,
            not_checked=NOT_CHECKED + unjudged * (self.model.classifier is None),
        )

    def _look(self, moment: Moment) -> tuple[View, list[Fit]]:
        view = look(self.model, moment)
        return view, bogies_in(view, self.patterns)

    def _views(self) -> Iterator[tuple[View, list[Fit]]]:
        with tqdm(unit="frame", delay=1, disable=None) as bar:
            for view, fits in on_all_cores(self._look, self.chooser):
                bar.total = self.chooser.reader.count or None
                bar.update(view.index + 1 - bar.n)
                self.travels.append((view.index, view.travel_px * view.zoom))
                if self.album:
                    self.album.add_view(view)
                yield view, fits

    def _judge(self, track: Track) -> tuple[Judged, list[AlignedCrop]]:
        judged = judge(self.model, self.patterns, track)
        return judged, portraits(judged, self.model.card.classes)

    def _bogies(self) -> Iterator[Bogie]:
        """Each when it has passed. Its oddities are filled in once enough like ones have."""
        recent = deque[float](maxlen=REMEMBERED)
        waiting = defaultdict[str, list[tuple[Bogie, list[AlignedCrop]]]](list)
        for judged, views in on_all_cores(self._judge, follow(self._views()), ahead=2):
            view, fit = judged.observations[0].view, judged.observations[0].fit
            along = (view.travel_px + view.size[0] / 2 - fit.middle) / view.size[0]
            length = fit.length / view.size[0]
            if any(abs(along - other) < SAME_BOGIE * length for other in recent):
                continue  # the train rolled back, and here it is again
            record = BogieRecord(
                type=judged.pattern.name,
                frame=view.name,
                seconds=round(view.seconds, 3),
                along=along,
                parts=[],
            )
            bogie = Bogie(
                record, length, judged.confidence, judged.pattern, judged.slots, judged.objects
            )
            recent.append(along)
            if self.album:
                self.album.add_bogie(judged)
            alike = waiting[record.type]
            alike.append((bogie, views))
            if len(alike) >= 1.5 * COMPARED_AT_ONCE:
                _compare(alike[:COMPARED_AT_ONCE])
                del alike[:COMPARED_AT_ONCE]
            yield bogie
        for alike in waiting.values():
            _compare(alike)

    def _numbered(self, passed: list[Bogie]) -> list[Bogie]:
        """Copies, in the train's order."""
        bogies = [replace(bogie, record=copy(bogie.record)) for bogie in passed]
        way = -1 if self.chooser.motion.travel < 0 else 1
        for bogie in bogies:
            bogie.record.along = round(way * float(bogie.record.along), 3)
        bogies = sorted(bogies, key=lambda bogie: bogie.record.along)
        owners = vehicles([b.record.along for b in bogies], [b.length for b in bogies])
        for number, (bogie, vehicle) in enumerate(zip(bogies, owners, strict=True), 1):
            bogie.record.number, bogie.record.vehicle = number, vehicle
        return bogies


def _compare(alike: list[tuple[Bogie, list[AlignedCrop]]]) -> None:
    for (bogie, _), odd in zip(alike, anomalies([views for _, views in alike]), strict=True):
        bogie.anomalies, bogie.record.compared_with = odd, 0 if odd is None else len(alike) - 1
