"""Keep each rail's identity from frame to frame, by its place across the picture."""

from dataclasses import dataclass
from itertools import combinations

from railzoo.rail.findings import RailRecord
from railzoo.rail.survey.odometer import Link, Place

SIDES = {False: ("left", "right"), True: ("top", "bottom")}  # by whether rails lie sideways


@dataclass
class _Track:
    middle: float  # where it was last seen, in pixels across
    latest: int = -2  # the count of that frame
    steady: int = 0  # frames in which it was where it had been
    since_px: float = 0  # where it began to be so in every frame, beside another rail
    in_a_row: bool = False  # that has lasted over two frames that share no rail


class RailTracker:
    """Numbers rails from 1 as they first appear, and across the picture within one frame."""

    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._frames = self._joined_frames = self._last_shared = 0
        self._sideways = False

    def assign(self, rails: list[RailRecord], place: Place) -> dict[int, RailRecord]:
        """A frame's rails by number."""
        joined = place.link in (Link.TOUCHES, Link.OVERLAPS)
        # Every overlapping frame that shows some lookalike finds it again, so it must outlast them.
        far_px = place.length_px * (2 if place.filmed else 1)
        self._frames, self._joined_frames = self._frames + 1, self._joined_frames + joined
        self._sideways = rails[0].sideways
        middles = [sum(rail.head) / 2 for rail in rails]
        owners = self._nearest_in_order(middles)
        numbered = {}
        for at, (rail, middle) in enumerate(zip(rails, middles, strict=True)):
            if at not in owners:
                owners[at] = len(self._tracks)
                self._tracks.append(_Track(middle))
            track = self._tracks[owners[at]]
            steady = abs(middle - track.middle) <= rail.head[1] - rail.head[0]
            again = joined and track.latest == self._last_shared == self._frames - 1
            if not (steady and again and len(rails) > 1):
                track.since_px = place.start_px
            track.steady += steady
            track.in_a_row |= abs(place.start_px - track.since_px) >= far_px
            track.middle, track.latest = middle, self._frames
            numbered[owners[at] + 1] = rail
        if len(rails) > 1:
            self._last_shared = self._frames
        return numbered

    def sides(self) -> dict[int, str]:
        """The side of the picture for each number, if the run has several rails; else nothing.

        A second head that comes and goes, as among unrelated photos, is not a rail of the run.
        """
        share = 1 / 4 if self._joined_frames >= self._frames / 2 else 1 / 2
        lasting = [
            (track.middle, number)
            for number, track in enumerate(self._tracks, 1)
            if track.in_a_row or track.steady > share * self._frames
        ]
        if len(lasting) < 2:
            return {}
        first, last = SIDES[self._sideways]
        names = [first, *["middle"] * (len(lasting) - 2), last]
        return dict(sorted(zip((number for _, number in sorted(lasting)), names, strict=True)))

    def _nearest_in_order(self, middles: list[float]) -> dict[int, int]:
        """Index in `middles` to index of a track, for as many as can be paired. None cross."""
        if len(middles) == len(self._tracks) == 1:
            return {0: 0}
        across = sorted(range(len(self._tracks)), key=lambda at: self._tracks[at].middle)
        count = min(len(middles), len(across))
        pairings = (
            dict(zip(own, known, strict=True))
            for own in combinations(range(len(middles)), count)
            for known in combinations(across, count)
        )
        return min(
            pairings,
            key=lambda pairs: sum(
                abs(middles[own] - self._tracks[known].middle) for own, known in pairs.items()
            ),
        )
