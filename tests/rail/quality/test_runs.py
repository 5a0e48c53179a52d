import copy

import cv2
import numpy as np
import pytest

import railzoo
from railzoo.io.images import write_image
from railzoo.rail.continuity import MEMORY, RunJudge
from railzoo.rail.findings import RailRecord
from railzoo.rail.quality import Appearance
from tests.rail.quality.test_damage import cut_across

SHARP = {"level": 80, "contrast": 75, "detail": 0.08, "view_detail": 0.05, "grain": 0.8}
SOFT = {"detail": 0.02, "view_detail": 0.012}


def inspect(model, folder, frames, **survey):
    folder.mkdir()
    for number, frame in enumerate(frames):
        write_image(folder / f"f{number}.jpg", frame, quality=95)
    return railzoo.inspect_rail(folder, model=model, **survey)


def record(head=(400, 600), **look):
    appearance = Appearance(**SHARP | look, unit_px=200)
    return RailRecord(frame="f", length_px=1000, head=head, follows=True, appearance=appearance)


def judged(records):
    judge = RunJudge()
    return [done for record in records for done in judge.add(record)] + judge.finish()


@pytest.mark.parametrize("shape", [{"slant": 0.3}, {"jag": 10}, {"lines": 80}], ids=str)
def test_a_break_on_a_seam_is_one_break(shipped, sound_frames, tmp_path, shape):
    shape = {"lines": 24} | shape
    rail = cut_across(np.vstack(sound_frames[:2]), 2000 - shape["lines"] // 2, **shape)
    [finding] = inspect(shipped, tmp_path / "run", np.split(rail, 2)).findings
    assert (finding.label, finding.defect, len(finding.boxes)) == ("break", True, 2)
    assert finding.along_px == pytest.approx(2000, abs=12)


def test_a_joint_on_a_seam_is_no_defect(shipped, sound_frames, tmp_path):
    rail = cut_across(np.vstack(sound_frames[:2]), 1988, 24)
    findings = inspect(shipped, tmp_path / "run", np.split(rail, 2)).findings
    assert not {"break", "head damage"} & {finding.label for finding in findings}


@pytest.mark.parametrize(
    ("look", "cause"),
    [
        (SOFT, "no detail"),
        ({"level": 15, "contrast": 12}, "too dark"),
        ({"level": 70, "contrast": 35}, "low contrast"),
        ({"level": 150, "contrast": 140, "grain": 0.1}, "covered"),
    ],
)
@pytest.mark.parametrize("place", [0, 3])
def test_a_frame_that_shows_far_less_than_its_run_is_listed(look, cause, place):
    records = [record(**look) if number == place else record() for number in range(6)]
    blind = [done.blind for done in judged(records)]
    assert blind == [[(cause, 0, 1000)] * (number == place) for number in range(6)]


def test_a_run_that_is_smooth_throughout_is_inspected_and_not_held_for_long():
    judge = RunJudge()
    given = [judge.add(record(**SOFT)) for _ in range(MEMORY + 2)]
    assert [len(records) for records in given] == [0] * (MEMORY - 1) + [MEMORY, 1, 1]
    assert not any(done.blind for records in given for done in records)
    assert copy.deepcopy(judge).finish() == []


def test_a_head_that_loses_a_side_for_a_whole_frame_is_damaged():
    *before, cut = judged([record(), record(), record(head=(400, 500))])
    assert [done.boxes for done in before] == [[], []]
    assert cut.boxes == [("head damage", 0.9, (500, 0, 600, 1000))]


def test_diff_says_not_inspected_where_the_new_run_is_out_of_focus(shipped, track, tmp_path):
    paths = sorted((track / "images").iterdir())[:8]
    frames = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths]
    survey = {"mm_per_px_along": 0.8, "start_chainage_m": 0}
    old = inspect(shipped, tmp_path / "old", frames, **survey)
    hidden = next(f for f in old.findings if f.defect and len(f.boxes) == 1)
    number = int(hidden.along_px // 2000)
    frames[number] = cv2.GaussianBlur(frames[number], (0, 0), 20)
    changes = railzoo.diff(old, inspect(shipped, tmp_path / "new", frames, **survey))
    assert [change.state for change in changes.changes if change.old == hidden] == ["not inspected"]
    assert changes.counts["not seen again"] == 0


@pytest.mark.parametrize(
    ("figures", "weak"),
    [
        ({"mAP50": 0.001, "recall": 0.5}, True),
        ({"mAP50": 0.6, "AP50/defect": 0.02, "AP50/gap": 1.0}, True),
        ({"mAP50": 0.6, "recall": 0.03}, True),
        ({"mAP50": 0.4, "AP50/defect": 0.7, "AP50/dirt": 0.0}, False),
    ],
)
def test_a_model_that_finds_next_to_nothing_gives_no_clean_bill(frame, tmp_path, figures, weak):
    model = railzoo.load()
    model.card.scores = {"val": figures}
    run = inspect(model, tmp_path / "run", [frame])
    assert run.model["validation"]["mAP50"] == figures["mAP50"]
    assert run.status == ("incomplete" if weak else "complete")
    assert [entry.cause for entry in run.not_inspected] == ["weak model"] * weak
    assert run.coverage.inspected_px == [(0, 2000)] * (not weak)


@pytest.mark.parametrize("lines", [250, 1000])
def test_short_frames_of_real_rail_give_about_as_many_defects(shipped, real_data, lines):
    paths = sorted((real_data / "rail400/images/val").iterdir())[::8]
    frames = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths]
    parts = [part for frame in frames for part in np.split(frame, 2000 // lines)]
    whole, cut = (
        sum(shipped.predict(f).names.count("defect") for f in fs) for fs in (frames, parts)
    )
    assert 0.7 * whole <= cut <= 1.4 * whole
