"""Examine one pass of a train."""

import time
from collections import defaultdict
from collections.abc import Iterator

from tqdm import tqdm

from railzoo.core.errors import InputError
from railzoo.core.examination import BogieRecord, Examination
from railzoo.inspection.frames import on_all_cores
from railzoo.io.video import Footage
from railzoo.rolling.album import Album
from railzoo.rolling.coverage import NOT_CHECKED, describe_train, not_inspected
from railzoo.rolling.following import SAME_BOGIE, Track, bogies_in, follow
from railzoo.rolling.judging import Judged, judge
from railzoo.rolling.likeness import oddities
from railzoo.rolling.numbering import vehicles
from railzoo.rolling.portraits import Portrait, portraits
from railzoo.rolling.rules import Rules
from railzoo.rolling.verdicts import Bogie, conclude
from railzoo.rolling.views import Chooser, Moment, View, look
from railzoo.runtime.parts import PartModel
from railzoo.vision.layouts import Fit, Pattern

COMPARED_AT_ONCE = 16  # like bogies, so that time and memory do not grow with the train


class Examiner:
    """Decoding, segmenting and judging overlap, and only a few views are in memory at a time."""

    def __init__(self, model: PartModel, footage: Footage, album: Album | None) -> None:
        if not model.card.spec.layouts:
            raise InputError(
                "This model knows no type of bogie: no training picture showed a whole one with "
                "three parts or more. Label such a picture, and train again."
            )
        self.model, self.album, self.chooser = model, album, Chooser(footage)
        self.patterns = list(Pattern.both_ways(model.card.spec.layouts))
        self.travels: list[tuple[int, float]] = []  # each view's index, and travel in frame pixels

    def run(self, rules: Rules, min_score: float, px_per_m: float | None) -> Examination:
        started, card = time.perf_counter(), self.model.card
        bogies = self._numbered(self._bogies())
        train = describe_train(self.chooser, bogies, px_per_m)
        findings = conclude(bogies, card.classes, train.direction == "right", min_score)
        for number, finding in enumerate(findings, 1):
            finding.id, finding.action = number, rules.action(finding.part, finding.label)
        axles = 0
        for record in (bogie.record for bogie in bogies):
            count = sum(part.name.casefold() == "wheel" for part in record.parts) or 2
            record.axles, axles = list(range(axles + 1, axles + count + 1)), axles + count
        unseen = list(not_inspected(self.chooser, train, bogies))
        unjudged = ["broken, hanging and dragging parts: the model has no classifier"]
        return Examination(
            status="incomplete" if unseen else "complete",
            source=self.chooser.footage.path.absolute().name,
            frames=self.chooser.footage.count,
            views=len(self.travels),
            seconds=round(time.perf_counter() - started, 4),
            model={
                "sha256": self.model.digest,
                "engine": self.model.engine_name,
                "classes": card.classes,
                "min_score": min_score,
                "trained_on": card.training.get("data"),
            },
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
                bar.total = self.chooser.footage.count or None
                bar.update(view.index + 1 - bar.n)
                self.travels.append((view.index, view.travel_px * view.zoom))
                if self.album:
                    self.album.add_view(view)
                yield view, fits

    def _judge(self, track: Track) -> tuple[Judged, list[Portrait]]:
        judged = judge(self.model, self.patterns, track)
        return judged, portraits(judged, self.model.card.classes)

    def _bogies(self) -> list[Bogie]:
        bogies: list[Bogie] = []
        waiting = defaultdict[str, list[tuple[Bogie, list[Portrait]]]](list)
        for judged, views in on_all_cores(self._judge, follow(self._views()), ahead=2):
            view, fit = judged.sightings[0].view, judged.sightings[0].fit
            along = (view.travel_px + view.size[0] / 2 - fit.middle) / view.size[0]
            length = fit.length / view.size[0]
            if any(abs(along - other.record.along) < SAME_BOGIE * length for other in bogies[-50:]):
                continue  # the train rolled back, and here it is again
            record = BogieRecord(
                type=judged.pattern.name,
                frame=view.name,
                seconds=round(view.seconds, 3),
                along=along,
                parts=[],
            )
            bogies.append(
                Bogie(record, length, judged.sureness, judged.pattern, judged.slots, judged.objects)
            )
            if self.album:
                self.album.add_bogie(judged)
            alike = waiting[record.type]
            alike.append((bogies[-1], views))
            if len(alike) >= 1.5 * COMPARED_AT_ONCE:
                _compare(alike[:COMPARED_AT_ONCE])
                del alike[:COMPARED_AT_ONCE]
        for alike in waiting.values():
            _compare(alike)
        return bogies

    def _numbered(self, bogies: list[Bogie]) -> list[Bogie]:
        way = -1 if self.chooser.motion.travel < 0 else 1
        for bogie in bogies:
            bogie.record.along = round(way * float(bogie.record.along), 3)
        bogies = sorted(bogies, key=lambda bogie: bogie.record.along)
        owners = vehicles([b.record.along for b in bogies], [b.length for b in bogies])
        for number, (bogie, vehicle) in enumerate(zip(bogies, owners, strict=True), 1):
            bogie.record.number, bogie.record.vehicle = number, vehicle
        return bogies


def _compare(alike: list[tuple[Bogie, list[Portrait]]]) -> None:
    for (bogie, _), odd in zip(alike, oddities([views for _, views in alike]), strict=True):
        bogie.oddities, bogie.record.compared_with = odd, 0 if odd is None else len(alike) - 1
