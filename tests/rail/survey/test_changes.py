import json
from collections import defaultdict

import numpy as np
import pytest

import railzoo
from railzoo.cli.main import main
from railzoo.core.errors import InputError
from railzoo.rail.simulate.track import FRAME_MM, lay_track
from tests.rail.survey.judging import share_right
from tests.tiny import frame, inspection_of

MARK = (480, 400, 520, 500)


def seen(marks, metres, visit, drift=0.0, reverse=False, scale=True, start_error_m=0.0):
    """An inspection by a detector that finds every mark, with sloppy boxes, at 1 mm a line."""
    rng, boxes, sign = np.random.default_rng(visit), defaultdict(list), -1 if reverse else 1
    for mark in marks:
        row = (1000 * metres - mark.along_mm if reverse else mark.along_mm) * (
            1 + drift
        ) + rng.normal(0, 4)
        column = 500 + 2.8 * sign * mark.across_mm + rng.normal(0, 4)
        length, width = (
            np.array([mark.length_mm, 2.8 * mark.width_mm]) * np.exp(rng.normal(0, 0.05, 2)) / 2
        )
        for index in {int((row - length) // 1000), int((row + length) // 1000)}:
            top, bottom = np.clip(
                np.array([row - length, row + length]) - 1000 * index, 0, 1000
            ).tolist()
            boxes[index].append((column - width, top, column + width, bottom, mark.label))
    frames = [frame(f"f{n}.png", *boxes[n]) for n in range(int(metres * (1 + drift)) + 1)]
    survey = {
        "mm_per_px_along": 1,
        "start_chainage_m": metres * reverse + start_error_m,
        "direction": "decreasing" if reverse else "increasing",
    }
    return inspection_of(frames, **(survey if scale else {}))


@pytest.mark.parametrize(
    "run",
    [
        {},
        {"drift": 0.01, "reverse": True},
        {"drift": -0.02, "start_error_m": 4},
        {"drift": 0.01, "reverse": True, "scale": False},
    ],
)
@pytest.mark.parametrize("per_frame", [0.7, 0.12])
def test_changes_are_found_through_drift_and_reversal(run, per_frame):
    first, later = (lay_track(1000, 3, visit, per_frame) for visit in (0, 1))
    metres = 1000 * FRAME_MM / 1000
    changes = railzoo.diff(
        seen(first, metres, 0, scale=run.get("scale", True)), seen(later, metres, 1, **run)
    )
    drift, reverse = run.get("drift", 0), run.get("reverse")

    def true_mm(finding, new):
        along = finding.along_px / (1 + drift * new)
        return 1000 * metres - along if new and reverse else along

    assert changes.alignment == "by findings"
    assert share_right(changes, [*first, *later], true_mm) >= 0.97


def test_runs_of_different_track_are_not_paired():
    old, new = (seen(lay_track(100, seed), 160, seed) for seed in (1, 2))
    changes = railzoo.diff(old, new)
    assert changes.alignment == "unsure"
    assert changes.counts["unchanged"] + changes.counts["grown"] < 0.15 * changes.counts["new"]


def test_a_lone_defect_two_metres_from_the_old_one_is_new():
    old, new = (
        inspection_of(
            [frame(f"f{n}.png", *[MARK] * (n == at)) for n in range(20)],
            mm_per_px_along=1,
            start_chainage_m=0,
        )
        for at in (9, 11)
    )
    assert [change.state for change in railzoo.diff(old, new).changes] == ["new", "not seen again"]


def test_a_defect_under_glare_is_not_inspected_rather_than_gone():
    old = inspection_of(
        [frame("f1.png", MARK), frame("f2.png", MARK), frame("f3.png", blind=[("glare", 0, 1000)])],
        mm_per_px_along=1,
    )
    new = inspection_of(
        [
            frame("f1.png", blind=[("glare", 300, 600)]),
            frame("f2.png"),
            frame("f3.png", (400, 0, 600, 9, "dirt")),
        ],
        mm_per_px_along=1,
    )
    states = [(change.state, change.inspected_before) for change in railzoo.diff(old, new).changes]
    assert states == [("not seen again", True), ("not inspected", True), ("new", False)]


@pytest.mark.parametrize(("half", "state"), [(61, "unchanged"), (100, "grown"), (30, "unchanged")])
def test_growth_must_exceed_the_spread_of_repeat_runs(half, state):
    old, new = (
        inspection_of([frame("f1.png", (480, 450 - h, 520, 450 + h))], mm_per_px_along=1)
        for h in (50, half)
    )
    assert [change.state for change in railzoo.diff(old, new).changes] == [state]


@pytest.mark.parametrize(
    ("survey", "cause"),
    [
        ({"rail": "right"}, "Compare one rail"),
        ({"mm_per_px_along": 1}, "Only one inspection has a scale"),
    ],
)
def test_runs_that_cannot_be_compared_are_refused(survey, cause):
    with pytest.raises(InputError, match=cause):
        railzoo.diff(
            inspection_of([frame("f1.png")], rail="left"),
            inspection_of([frame("f1.png")], **survey),
        )


def test_two_real_runs_over_one_defect_call_it_unchanged(real_data, shipped, tmp_path):
    for name in ("1034350200074", "1036340200075"):
        railzoo.inspect_rail(
            real_data / f"rail400/images/train/{name}.jpg", tmp_path / name, shipped
        )
    assert main(["diff", str(tmp_path / "1034350200074"), str(tmp_path / "1036340200075")]) == 0
    counts = json.loads((tmp_path / "1036340200075/diff/changes.json").read_text())["counts"]
    assert counts["unchanged"] == sum(counts.values()) > 0
