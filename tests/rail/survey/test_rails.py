import numpy as np
import pytest
from msgspec.structs import replace

import railzoo
from railzoo.io.documents import write_json
from railzoo.rail.findings import FrameRecord, RailRecord
from tests.tiny import frame, inspection_of

HEADS = {"a": (100, 300), "b": (1100, 1300)}


def run_of(shown, heads=HEADS, **survey):
    """`shown` holds each frame's rails. Each rail has its own defect in each frame."""
    records = []
    for n, letters in enumerate(shown):
        rails = []
        for letter in sorted(letters, key=heads.get):
            top, across, size = np.random.default_rng([n, ord(letter)]).integers(20, [800, 90, 99])
            left = heads[letter][0] + across
            box = ("defect", 0.7, tuple(map(float, (left, top, left + 30, top + size))))
            rails.append(
                RailRecord(frame=f"{n}.png", length_px=1000, head=heads[letter], boxes=[box])
            )
        records.append(FrameRecord(name=f"{n}.png", rails=rails))
    return inspection_of(records, mm_per_px_along=2, **survey)


def test_a_rail_that_is_unseen_in_some_frames_is_not_inspected_there(tmp_path):
    result = run_of(["b", "ab", "ab", "a", "ab", "b"])
    assert [(r.number, r.side, r.coverage.inspected_m) for r in result.rails] == [
        (1, "right", 10),
        (2, "left", 8),
    ]
    assert [(gap.frame, gap.rail_number) for gap in result.not_inspected] == [
        ("0.png", 2),
        ("3.png", 1),
        ("5.png", 2),
    ]
    assert all(f.rail_number == 1 + (f.boxes[0].xyxy[0] < 1000) for f in result.findings)
    assert result.coverage.inspected_chainage_m == [(2, 6), (8, 10)]
    write_json(tmp_path / "findings.json", result)
    assert (railzoo.read_findings(tmp_path), result.format) == (result, 2)


def test_a_second_head_in_a_stray_frame_is_no_rail_of_the_run():
    result = run_of(["a"] * 5 + ["ab"] + ["a"] * 5)
    assert (result.status, result.rails, result.coverage.inspected_m) == ("complete", [], 22)
    assert len(result.findings) == 12


@pytest.mark.parametrize("heads", [HEADS, {"a": HEADS["b"], "b": HEADS["a"]}])
def test_diff_follows_each_rail_even_if_they_change_sides(heads):
    old, new = run_of(["ab"] * 10), run_of(["ab"] * 7 + ["a"] * 3, heads)
    counts = railzoo.diff(old, new).counts
    assert {state: n for state, n in counts.items() if n} == {"unchanged": 17, "not inspected": 3}


def test_diff_of_two_rails_with_one_finds_which_it_is():
    counts = railzoo.diff(run_of(["ab"] * 10), run_of(["b"] * 10)).counts
    assert {state: n for state, n in counts.items() if n} == {"unchanged": 10, "not inspected": 10}


@pytest.mark.parametrize(
    ("model", "state"),
    [
        ({}, "not seen again"),
        ({"min_score": 0.3}, "not seen again"),
        ({"min_score": 0.95}, "not inspected"),
        ({"sha256": "1" * 64}, "not inspected"),
    ],
)
def test_a_defect_never_looks_repaired_by_another_threshold_or_model(model, state):
    old, new = inspection_of([frame("1.png", (480, 9, 520, 99))]), inspection_of([frame("1.png")])
    changes = railzoo.diff(old, replace(new, model=new.model | model))
    assert ([change.state for change in changes.changes], bool(changes.warnings)) == (
        [state],
        bool(model),
    )
