"""A camera that is 1000 lines long moves over a rail whose defects are known."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from railzoo.rail.findings import FrameRecord, Match
from railzoo.rail.survey.spans import include, merged, within, without
from tests.tiny import frame, inspection_of

DEFECTS = [(300, 400), (950, 1080), (2400, 2450), (2470, 2500), (2900, 4300)]
LENGTH = 5000


def film(tops, name="f{}.png", defects=DEFECTS):
    records = []
    for n, top in enumerate(tops):
        lines = [(max(a - top, 0), min(b - top, 1000)) for a, b in defects]
        record = frame(name.format(n), *[(480, a, 520, b) for a, b in lines if b - a > 10])
        shift = top - tops[n - 1] if n and abs(top - tops[n - 1]) < 950 else None
        record.match = Match(head_px=200, shift_px=shift, correlation=0.99, lead=5)
        records.append(record)
    return records


def assert_each_once(result, mirrored=False):
    wanted = [(LENGTH - b, LENGTH - a) for a, b in DEFECTS[::-1]] if mirrored else DEFECTS
    spans = [(f.along_px - f.length_px / 2, f.along_px + f.length_px / 2) for f in result.findings]
    assert spans == wanted
    assert (result.status, result.coverage.inspected_px) == ("complete", [(0, LENGTH)])


@pytest.mark.parametrize("name", ["f{}.png", "run.mp4#{}", "10_{}0_7.png"])
@pytest.mark.parametrize("advance", [800, 500, 100, 20])
@pytest.mark.parametrize("way", [1, -1])
def test_each_defect_and_each_line_counts_once(name, advance, way):
    tops = list(range(0, 4001, advance))[::way]
    assert_each_once(inspection_of(film(tops, name)), mirrored=way < 0)


def test_stops_and_reversing_count_nothing_twice():
    there = list(range(0, 3001, 250))
    tops = [0] * 9 + there + [3000] * 50 + there[::-1] + list(range(0, 4001, 400))
    assert_each_once(inspection_of(film(tops)))


def test_one_view_in_ten_is_outvoted():
    records = film(list(range(0, 4001, 100)))
    records[15].rails[0].boxes.append(("defect", 0.9, (480, 400, 520, 450)))
    assert_each_once(inspection_of(records))


def test_what_one_frame_lacks_and_another_shows_is_no_gap():
    records = film(list(range(0, 4001, 250)))
    records[5] = FrameRecord(name="f5.png", problem=("unreadable", "cut short"))
    records[6].match.shift_px = 500
    for record in records[:5] + records[6:]:
        record.rails[0].blind = [("glare", 0, 100)]
    result = inspection_of(records)
    assert [(gap.cause, gap.along_px) for gap in result.not_inspected] == [("glare", (0, 100))]


def test_a_frame_that_cannot_be_followed_is_listed_and_loses_no_defect():
    result = inspection_of(
        film([0, 200, 400, 600, 2000, 2200], defects=[(1400, 1500), (2600, 2700)])
    )
    assert [(gap.frame, gap.cause) for gap in result.not_inspected] == [("f4.png", "not followed")]
    assert len(result.findings) == 2


def test_a_stalled_line_scan_camera_did_not_see_the_track_that_passed():
    result = inspection_of(film([0, 1000, 2000, 2000, 2000, 5000]))
    assert [(gap.cause, gap.along_px) for gap in result.not_inspected] == [
        ("repeated", (3000, 4000)),
        ("repeated", (4000, 5000)),
    ]
    assert sum(f.length_px == 50 for f in result.findings) == 1


@pytest.mark.parametrize(
    ("tops", "causes"),
    [([0, 300, 600, 600, 600], ["frozen"]), ([0, 300, 450, 500, 510, 510, 510], [])],
)
def test_a_video_may_end_in_a_stop_but_not_in_a_dead_one(tops, causes):
    assert [gap.cause for gap in inspection_of(film(tops, "v.mp4#{}")).not_inspected] == causes


def test_overlap_that_is_noticed_late_is_listed():
    result = inspection_of(film([0, 1000, 2000, 3000, 4000, 5000, 5400, 5800]))
    assert [(gap.frame, gap.cause) for gap in result.not_inspected] == [("f6.png", "not followed")]


def test_two_photos_of_one_place_among_others_stay_photos():
    result = inspection_of(film([0, 9000, 9020, 20_000, 30_000, 30_020], "{}0.jpg"))
    assert (result.status, len(result.coverage.inspected_px)) == ("complete", 6)


SPANS = st.lists(st.tuples(st.integers(0, 30), st.integers(1, 6)).map(lambda s: (s[0], sum(s))))


@given(SPANS, SPANS)
def test_spans_agree_with_sets(a, b):
    def cells(spans):
        return {cell for span in spans for cell in range(*span)}

    ground = []
    for span in a:
        include(ground, span)
    assert ground == merged(a)
    assert cells(without(ground, merged(b))) == cells(a) - cells(b)
    assert cells(within(ground, merged(b))) == cells(a) & cells(b)
