import pytest

from railzoo.core.errors import InputError
from railzoo.rail.findings import FrameRecord
from railzoo.rail.survey.description import SeverityRule, read_survey
from tests.tiny import frame, inspection_of

SCALE = {"mm_per_px_along": 2.0, "mm_per_px_across": 0.5, "start_chainage_m": 100.0}
TOP, BOTTOM, MIDDLE = (450, 0, 490, 30), (450, 950, 490, 1000), (520, 400, 560, 500)


@pytest.mark.parametrize(("direction", "chainage"), [("increasing", 102.9), ("decreasing", 97.1)])
def test_place_and_size_worked_by_hand(direction, chainage):
    (found,) = inspection_of(
        [frame("f1.png"), frame("f2.png", MIDDLE)], direction=direction, **SCALE
    ).findings
    assert (found.chainage_m, found.length_mm, found.width_mm, found.across_mm) == (
        chainage,
        200,
        20,
        20,
    )


def test_with_no_scale_nothing_is_invented():
    inspection = inspection_of([frame("f1.png", MIDDLE)])
    (found,) = inspection.findings
    assert (found.chainage_m, found.length_mm, found.severity, inspection.coverage.inspected_m) == (
        None,
    ) * 4
    assert (found.length_px, found.across_px) == (100, 40)


def test_a_defect_over_three_frames_is_one_finding():
    frames = [frame("f9.png", BOTTOM), frame("f10.png", (450, 0, 490, 1000)), frame("f11.png", TOP)]
    (found,) = inspection_of(frames, **SCALE).findings
    assert (len(found.boxes), found.length_px, found.chainage_m) == (3, 1080, 102.98)


@pytest.mark.parametrize(
    "second",
    [
        frame("f3.png", TOP),
        frame("g2.png", TOP),
        frame("b/f2.png", TOP),
        frame("f2.png", (*TOP, "dirt")),
        frame("f2.png", (540, 0, 580, 30)),
    ],
)
def test_other_things_are_never_joined(second):
    assert len(inspection_of([frame("f1.png", BOTTOM), second]).findings) == 2


def test_every_metre_is_accounted_for():
    frames = [
        FrameRecord(name="f1.png", problem=("unreadable", "cut short")),
        frame("f2.png", blind=[("glare", 0, 250)]),
        frame("f5.png"),
    ]
    inspection = inspection_of(frames, **SCALE)
    gaps = [(gap.cause, gap.chainage_m) for gap in inspection.not_inspected]
    assert gaps == [
        ("unreadable", (100, 102)),
        ("glare", (102, 102.5)),
        ("missing frame", (104, 108)),
    ]
    assert (
        inspection.status,
        inspection.coverage.inspected_m,
        inspection.coverage.not_inspected_m,
    ) == ("incomplete", 3.5, 6.5)


def test_frames_of_two_runs_get_no_made_up_chainage():
    with pytest.raises(InputError, match="not numbered as one run"):
        inspection_of([frame("a1.png"), frame("b1.png")], **SCALE)


def test_severity_and_codes_are_the_operators():
    rules = [SeverityRule("urgent", min_length_mm=150), SeverityRule("watch")]
    frames = [frame("f1.png", TOP, MIDDLE, (450, 700, 490, 900, "dirt"))]
    found = inspection_of(frames, severity=rules, codes={"defect": "227"}, **SCALE).findings
    assert [(f.severity, f.code, f.defect) for f in found] == [
        ("watch", "227", True),
        ("urgent", "227", True),
        (None, None, False),
    ]


@pytest.mark.parametrize(
    "table",
    [
        "frame,chainage_m,lat,lon\nf1.png,500.5,50,8\nf3.png,496.5,50.2,8.4\n",
        "\ufeffRun of 3 May;;;\r\nFrame;Chainage (km);Latitude;Longitude\r\n"
        "F1;0,5005;50;8\r\nC:\\x\\f3.png;0,4965;50,2;8,4\r\n;;;\r\n",
    ],
)
def test_positions_as_spreadsheets_save_them(tmp_path, table):
    (tmp_path / "p.csv").write_bytes(table.encode())
    frames = [frame("f1.png"), frame("f2.png", MIDDLE), frame("f3.png")]
    inspection = inspection_of(frames, positions=str(tmp_path / "p.csv"))
    (found,) = inspection.findings
    assert (found.chainage_m, found.latitude, found.longitude) == pytest.approx(
        (497.6, 50.145, 8.29)
    )
    assert inspection.status == "complete"


def test_a_jump_in_the_positions_is_a_gap_that_nothing_is_joined_over(tmp_path):
    (tmp_path / "p.csv").write_text("frame,chainage\nf1,0\nf2,10\n")
    inspection = inspection_of(
        [frame("f1.png", BOTTOM), frame("f2.png", TOP)],
        positions=str(tmp_path / "p.csv"),
        mm_per_px_along=2,
    )
    assert len(inspection.findings) == 2
    assert [gap.chainage_m for gap in inspection.not_inspected] == [(2, 10)]


def test_a_survey_file_keeps_its_text_and_yields_to_flags(tmp_path):
    (tmp_path / "s.yaml").write_text(
        "Line: 010\nrail: left\nmm_per_px_along: 0.8\ncodes: {defect: 0227}"
    )
    survey = read_survey(tmp_path / "s.yaml", rail="right", line=None)
    assert (survey.line, survey.rail, survey.mm_per_px_along, survey.codes) == (
        "010",
        "right",
        0.8,
        {"defect": "0227"},
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mm_per_px_alng: 1", "Did you mean mm_per_px_along"),
        ("mm_per_px_along: 0,8", "decimal point"),
        ("mm_per_px_along: nan", "mm_per_px_along"),
    ],
)
def test_a_bad_survey_file_is_explained(tmp_path, text, cause):
    (tmp_path / "s.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_survey(tmp_path / "s.yaml")
