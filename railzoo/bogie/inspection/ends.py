"""Bogies that a video's first or last frame shows, and that never cross a site's view."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from railzoo.bogie.inspection.views import Moment
from railzoo.bogie.site.source import SiteSource
from railzoo.bogie.site.viewpoint import WIDTH


def with_ends(moments: Iterable[Moment], site: SiteSource) -> Iterator[Moment]:
    """The moments of `site`, with the view panned along the train before and after them."""
    rest = iter(moments)
    if (first := next(rest, None)) is None:
        return
    last = next(rest, first)
    yield from reversed(_panned(first, site, last.travel - first.travel))
    yield from (first,) if last is first else (first, last)
    for last in rest:
        yield last
    yield from _panned(last, site, first.travel - last.travel)


def _panned(moment: Moment, site: SiteSource, way: float) -> list[Moment]:
    """To the right for a positive `way`. To the view, that is as if the train moved left."""
    views = site.panned(moment.frame, way > 0) if way else ()
    return [
        replace(moment, frame=frame, travel=moment.travel - left / WIDTH, panned=True)
        for left, frame in views
    ]
