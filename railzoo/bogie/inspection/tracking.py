"""Find bogies in each view, and follow them from view to view."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from railzoo.bogie.inspection.views import View
from railzoo.bogie.layouts import Fit, Pattern, fit_pattern
from railzoo.core.detections import Detections

MAX_IN_VIEW, KEPT_VIEWS = 8, 7
SAME_BOGIE = 0.45  # of its length: how far from where the motion puts it a bogie may be found
LEFT_S = 0.4  # unseen for so long, with its middle beyond the far edge
SURE_FIT = 0.55  # enough for a bogie that only one view shows


@dataclass(frozen=True)
class Observation:
    view: View
    fit: Fit

    @property
    def off_centre(self) -> float:
        width = self.view.size[0]
        return abs(self.fit.middle - width / 2) + width * self.view.panned


@dataclass
class Track:
    """One bogie's views, in order. Those furthest from the middle are dropped."""

    observations: list[Observation] = field(default_factory=list)

    @property
    def central(self) -> Observation:
        return min(self.observations, key=lambda observation: observation.off_centre)

    def add(self, observation: Observation) -> None:
        last = self.observations[-1:]
        if (
            last
            and abs(last[0].fit.middle - observation.fit.middle) < 0.02 * observation.view.size[0]
        ):
            self.observations.pop()  # the train stands, and this is the same view again
        self.observations.append(observation)
        if len(self.observations) > KEPT_VIEWS:
            self.observations.pop(int(np.argmax([s.off_centre for s in self.observations[:-1]])))

    def miss(self, view: View, fit: Fit | None = None) -> float:
        """How far `fit` lies from where the motion puts this bogie, against how far it may."""
        last = self.observations[-1]
        moved = view.travel_px - last.view.travel_px
        expected = last.fit.middle + moved
        if fit is None:
            return abs(expected - view.size[0] / 2) / (0.7 * view.size[0] + last.fit.length / 2)
        return abs(fit.middle - expected) / (
            SAME_BOGIE * self.central.fit.length + 0.3 * abs(moved)
        )

    def has_left(self, view: View) -> bool:
        """For a view that does not show it. Behind a train's last bogie the motion soon ends."""
        last, width = self.observations[-1], view.size[0]
        expected = last.fit.middle + view.travel_px - last.view.travel_px
        has_crossed = self.central.off_centre < width / 4 and not 0 < expected < width
        return self.miss(view) > 1 or (has_crossed and view.seconds - last.view.seconds > LEFT_S)

    @property
    def real(self) -> bool:
        best = max(self.observations, key=lambda observation: observation.fit.quality).fit
        return len(self.observations) > 1 or (best.quality >= SURE_FIT and best.shown.mean() > 0.4)


def bogies_in(view: View, patterns: Sequence[Pattern]) -> list[Fit]:
    """The best fit takes its stretch of the picture, and the search goes on in the rest."""
    fits: list[Fit] = []
    parts: Detections = view.parts.boxes
    while len(fits) < MAX_IN_VIEW and (
        candidates := [f for p in patterns if (f := fit_pattern(p, parts, view.size))]
    ):
        best = max(candidates, key=lambda fit: fit.support * min(fit.quality, SURE_FIT))
        if all(
            abs(best.middle - other.middle) > 0.4 * (best.length + other.length) for other in fits
        ):
            fits.append(best)
        outside = np.abs(parts.centres[:, 0] - best.middle) > best.length / 2
        outside[best.members[best.members >= 0]] = False
        parts = parts[outside]
    return fits


def follow(views: Iterable[tuple[View, list[Fit]]]) -> Iterator[Track]:
    """Each bogie once it has left the picture."""
    tracks: list[Track] = []
    for view, fits in views:
        free = list(tracks)
        for fit in fits:
            track = min(free, key=lambda each: each.miss(view, fit), default=None)
            if track and track.miss(view, fit) < 1:
                free = [other for other in free if other is not track]
            else:
                tracks.append(track := Track())
            track.add(Observation(view, fit))
        gone = [id(track) for track in free if track.has_left(view)]
        yield from (track for track in tracks if id(track) in gone and track.real)
        tracks = [track for track in tracks if id(track) not in gone]
    yield from (track for track in tracks if track.real)
