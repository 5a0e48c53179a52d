"""Frames here are 1000 lines long: 2 m at a scale of 2 mm a line."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from msgspec.structs import replace

from railzoo.core.errors import InputError
from railzoo.rail.survey.numbering import in_run_order
from tests.tiny import frame, inspection_of

MARK = (520, 450, 560, 550)
DEGREES_PER_M = 1 / 111_195


@pytest.fixture
def inspect(tmp_path):
    """Twelve frames, with a defect in the middle of the last but one, and a table of `rows`."""

    def run(heading, rows, absent=(), **survey):
        lines = [heading, *(",".join(map(str, row)) for row in rows)]
        (tmp_path / "p.csv").write_text("\n".join(lines))
        numbers = [n for n in range(12) if n not in absent]
        frames = [frame(f"f{n:02}.png", *[MARK] * (n == 10)) for n in numbers]
        return inspection_of(frames, positions=str(tmp_path / "p.csv"), **survey)

    return run


def each(*columns):
    return [(f"f{n:02}", *(column(n) for column in columns)) for n in range(12)]


def north(metres):
    return 52 + metres * DEGREES_PER_M


@pytest.mark.parametrize(
    ("heading", "metres"),
    [
        ("km", 1000),
        ("Chainage (ft)", 0.3048),
        ("chainage [yds]", 0.9144),
        ("Mileage", 1609.344),
        ("Chainage in metres", 1),
    ],
)
def test_the_unit_is_read_from_the_heading(inspect, heading, metres):
    rows = each(lambda n: (500 + 2 * n) / metres, lambda n: north(2 * n), lambda n: 0.1)
    result = inspect(f"File name,{heading},Latitude (deg),GPS Lon (°E)", rows)
    (finding,) = result.findings
    assert (finding.chainage_m, finding.latitude) == pytest.approx((521, north(21)), abs=1e-6)
    assert (result.status, result.warnings) == ("complete", [])


@pytest.mark.parametrize(
    ("heading", "per_m", "scale"),
    [
        ("chainage", 0.001, 2),
        ("chainage", 0.001, None),
        ("chainage_m", 3.2808, 2),
        ("chainage_m", 0.8, 2),
        ("chainage_km", 1, None),
        ("chainage_furlongs", 1, 2),
    ],
)
def test_a_table_that_the_frames_belie_is_refused(inspect, heading, per_m, scale):
    with pytest.raises(InputError, match=r"p\.csv.*unit"):
        inspect(f"frame,{heading}", each(lambda n: 12 + 2 * n * per_m), mm_per_px_along=scale)


@pytest.mark.parametrize("scale", [2, None])
@pytest.mark.parametrize("jump", [500, 2])
def test_a_jump_in_chainage_was_not_inspected(inspect, scale, jump):
    rows = each(lambda n: 100.25 + 2 * n + jump * (n > 5))
    result = inspect("frame,chainage_m", rows, mm_per_px_along=scale)
    assert [gap.chainage_m for gap in result.not_inspected] == [(112.25, 112.25 + jump)]
    assert (result.coverage.inspected_m, result.findings[0].chainage_m) == (24, 121.25 + jump)


def test_a_jump_in_coordinates_was_not_inspected(inspect):
    rows = each(lambda n: north(2 * n + 500 * (n > 5)), lambda n: 0.1)
    result = inspect("frame,lat,lon", rows, mm_per_px_along=2)
    (gap,) = result.not_inspected
    assert gap.chainage_m == pytest.approx((12, 512), abs=0.01)
    assert result.findings[0].latitude == pytest.approx(north(521), abs=1e-6)


@pytest.mark.parametrize("error", [lambda m: round(m * 0.99), lambda m: m + 0.2 * np.sin(m * m)])
def test_rounded_or_noisy_chainage_is_no_jump(inspect, error):
    result = inspect("frame,chainage_m", each(lambda n: error(40 + 1.6 * n)), mm_per_px_along=1.6)
    assert result.status == "complete"


@pytest.mark.parametrize(
    "bad",
    [(0, 0, 1), ("NaN", "NaN", 1), (north(0), 0.1, 0), (north(900), 0.3, 1), (north(16), 0.1, 1)],
)
def test_rows_with_no_true_fix_do_not_move_a_finding(inspect, bad):
    rows = each(lambda n: north(2 * n), lambda n: 0.1, lambda n: 1)
    rows[9:11] = [("f09", *bad), ("f10", *bad)]
    result = inspect("frame,lat,lon,fix", rows)
    (finding,) = result.findings
    assert (finding.latitude, finding.longitude) == pytest.approx((north(21), 0.1), abs=1e-6)
    assert result.status == "complete"


def test_rows_of_absent_frames_still_place_the_others_and_are_listed(inspect):
    rows = [("f00", 100, north(0), 0), ("F11.PNG", 78, north(22), 0)]
    result = inspect("frame,chainage_m,lat,lon", rows, absent=(0, 11))
    (finding,) = result.findings
    assert (finding.chainage_m, finding.latitude) == pytest.approx((79, north(21)), abs=1e-6)
    assert [(gap.frame, gap.chainage_m) for gap in result.not_inspected] == [
        ("f00.png", (100, 98)),
        ("f11.png", (78, 76)),
    ]
    assert result.frames == 10


def test_a_start_that_is_given_outright_moves_the_table(inspect):
    result = inspect("frame,chainage_m", each(lambda n: 12_000 + 2 * n), start_chainage_m=500)
    assert (result.findings[0].chainage_m, result.survey["start_chainage_m"]) == (521, 500)


@pytest.mark.parametrize("size", [256, 10_000, 65_536])
def test_a_counter_that_wraps_is_one_run(size):
    names = [f"f{(size - 3 + n) % size:05}.png" for n in (0, 1, 2, 3, 5)]
    assert in_run_order(sorted(names)) == names
    result = inspection_of([frame(name) for name in names], mm_per_px_along=2)
    assert [gap.chainage_m for gap in result.not_inspected] == [(8, 10)]


def test_a_whole_range_of_numbers_with_a_hole_has_not_wrapped():
    names = [f"{n:03}.png" for n in range(1000) if not 500 <= n < 520]
    assert in_run_order(names) == names


def test_a_counter_that_wraps_at_an_odd_number_is_not_taken_in_order():
    frames = [frame(f"f{n}.png") for n in (0, 1, 29_998, 29_999)]
    with pytest.raises(InputError, match="wrapped"):
        inspection_of(frames, frames_in_order=True)


def test_a_gpx_track_gives_chainage_and_coordinates_by_the_frames_times(tmp_path):
    start = datetime(2026, 5, 3, 10, 0, 0, tzinfo=UTC)
    points = "".join(
        f'<trkpt lat="{north(4 * s)}" lon="0.1"><time>{start + timedelta(seconds=s):%FT%TZ}</time>'
        "</trkpt>"
        for s in range(40)
    )
    (tmp_path / "t.GPX").write_text(
        f'<gpx xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>{points}</trkseg></trk></gpx>'
    )
    clock_ms = round(start.timestamp() * 1000) + 3_600_000 + 5000  # an hour fast, and 20 m along
    frames = [frame(f"{clock_ms + 500 * n}.png", *[MARK] * (n == 10)) for n in range(12)]
    survey = {"positions": str(tmp_path / "t.GPX"), "frames_in_order": True}
    with pytest.raises(InputError, match=r"11:00:05.*--clock-offset-s"):
        inspection_of(frames, **survey)
    result = inspection_of(frames, clock_offset_s=-3600, start_chainage_m=700, **survey)
    (finding,) = result.findings
    assert finding.chainage_m == pytest.approx(721, abs=0.01)
    assert (finding.latitude, result.status) == (pytest.approx(north(41), abs=1e-6), "complete")
    copied = [
        replace(frame(f"f{n}.png"), stamp=(1, int(start.timestamp() * 1e9))) for n in range(5)
    ]
    with pytest.raises(InputError, match="all have one time"):
        inspection_of(copied, mm_per_px_along=1, **survey)


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("lat,N/S,lon,E/W", "{},S,70.6,W"),
        ("GPSLatitude,GPSLatitudeRef,GPSLongitude,GPSLongitudeRef", "{},South,70.6,West"),
        ("lat,lon", "{} S,70.6W"),
    ],
)
def test_the_hemisphere_is_read(inspect, heading, cells):
    [finding] = inspect(f"frame,{heading}", each(lambda n: cells.format(north(2 * n)))).findings
    assert (finding.latitude, finding.longitude) == pytest.approx((-north(21), -70.6), abs=1e-6)


@pytest.mark.parametrize(
    ("heading", "whole_m", "part_m"), [("km,m", 1000, 1), ("Miles,Yards", 1609.344, 0.9144)]
)
def test_a_chainage_in_two_columns_is_their_sum(inspect, heading, whole_m, part_m):
    rows = each(lambda n: 12, lambda n: (100 + 2 * n) / part_m)
    [finding] = inspect(f"frame,{heading}", rows).findings
    assert finding.chainage_m == pytest.approx(12 * whole_m + 121, abs=0.01)


def test_frames_beyond_the_last_fix_are_counted(inspect):
    result = inspect("frame,lat,lon", each(lambda n: north(2 * n), lambda n: 0.1)[:5])
    assert result.findings[0].latitude is None
    assert "7 frames lie before its first fix or after its last" in result.warnings[0]
