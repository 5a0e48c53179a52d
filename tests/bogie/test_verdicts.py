"""From the evidence on each part to states, findings and doubts, on made-up evidence."""

from dataclasses import replace
from datetime import UTC, datetime

import msgspec
import numpy as np
import pytest

from railzoo.bogie.findings import BogieRecord, Consist, FrameBox
from railzoo.bogie.inspection.anomaly import Anomaly
from railzoo.bogie.inspection.assembly import Settings, assemble
from railzoo.bogie.inspection.consist import read_consist
from railzoo.bogie.inspection.judging import Slot
from railzoo.bogie.inspection.rules import read_rules
from railzoo.bogie.inspection.verdicts import Bogie
from railzoo.bogie.inspection.views import KeyframeSelector
from railzoo.bogie.layouts import Pattern
from railzoo.bogie.live.cutting import Passage
from railzoo.bogie.report.outputs import train_summary
from railzoo.core.detections import Detections
from railzoo.core.errors import InputError
from tests.bogie.scenes import as_frames, passing

WHEEL, ROD = 0, 2  # slots
BOX = FrameBox(0, (0, 0, 10, 10))


def seen(logit=9.0, fill=0.7, score=0.95, views=3):
    return Slot([BOX], [logit] * views, [fill] * views, [score] * views, absent=3 - views)


@pytest.fixture(scope="module")
def examine(bogie_model):
    """Three wagons, each bogie with two wheels and a brake rod. `slots` are by bogie and slot."""
    start = datetime(2026, 1, 31, 8, tzinfo=UTC), "metadata"
    list(selector := KeyframeSelector(Passage("a.mp4", as_frames(passing()), start)))
    labels = [bogie_model.card.classes.index(name) for name in ("wheel", "wheel", "brake rod")]
    pattern = Pattern("freight", Detections.of([BOX.xyxy] * 3, labels), np.array([0, 0, 1], bool))

    def examine(slots=None, confidences=(0.9,) * 6, odd=None, **settings):
        bogies = [
            Bogie(
                BogieRecord(type="freight", frame=0, seconds=n, along=along, parts=[]),
                0.6,
                confidences[n - 1],
                pattern,
                [(slots or {}).get((n, slot)) or seen() for slot in range(3)],
                [],
                {0: n},
                spoiled=False,
                anomalies=[Anomaly(0.8, WHEEL, [BOX])] * (n == odd),
            )
            for n, along in enumerate([1, 2.8, 3.7, 5.5, 6.4, 8.2], 1)
        ]
        settings = {"model": bogie_model, "rules": read_rules(None, ())} | settings
        return assemble(bogies, selector, Settings(video="my pass.mp4", **settings))

    return examine


def faults(run):
    return [(f.bogie, f.part, f.label, f.action) for f in run.findings]


def unsound(run):
    return {(b.number, p.slot): p.state for b in run.bogies for p in b.parts if p.state != "sound"}


def test_a_part_that_most_bogies_lack_does_not_vanish(examine):
    run = examine({(bogie, ROD): seen(views=0) for bogie in (1, 2, 3, 5)})
    assert faults(run) == [(bogie, "brake rod", "missing", "immediate") for bogie in (3, 5)]
    assert (unsound(run)[1, ROD], unsound(run)[2, ROD]) == ("doubtful", "doubtful")
    assert [(gap.cause, "bogie 1, 2," in gap.reason) for gap in run.not_inspected] == [
        ("absent", True)
    ]

    run = examine({(bogie, ROD): seen(views=0) for bogie in range(1, 7)})
    assert (run.status, run.findings, unsound(run)) == ("complete", [], {})
    assert "brake rod" in run.not_checked[-1]


def test_a_remnant_is_missing_however_sound_it_looks(examine):
    run = examine({(2, WHEEL): seen(fill=0.2, score=0.7), (4, WHEEL): seen(fill=0.6, score=0.9)})
    assert faults(run) == [(2, "wheel", "missing", "immediate")]
    assert unsound(run) == {(2, WHEEL): "suspect"}


def test_an_odd_wheel_is_as_urgent_as_a_missing_one(examine):
    assert faults(examine(odd=3)) == [(3, "wheel", "unlike the others", "immediate")]


def test_a_threshold_holds_for_every_fault_and_makes_none_sound(examine):
    slots = {(1, WHEEL): seen(logit=-3), (2, WHEEL): seen(views=1), (3, WHEEL): seen(logit=2)}
    assert unsound(examine(slots)) == {(1, 0): "suspect", (2, 0): "suspect", (3, 0): "doubtful"}
    run = examine(slots, odd=4, min_score=0.99)
    assert not run.findings
    assert unsound(run) == {(bogie, WHEEL): "doubtful" for bogie in (1, 2, 3, 4)}


def test_a_model_that_is_unsure_orders_no_action(examine, bogie_model):
    limit, slots = bogie_model.card.min_confidence, {(n, WHEEL): seen(logit=-5) for n in (1, 6)}
    one = examine(slots, [limit - 0.1] + [limit] * 5)
    assert ([f.action for f in one.findings], one.unfamiliar) == (["doubtful", "immediate"], None)
    assert [(gap.cause, gap.bogie) for gap in one.not_inspected] == [("unfamiliar", 1)]

    card = msgspec.structs.replace(bogie_model.card, min_confidence=0.95)
    many = examine(slots, [0.9] * 2 + [0.99] * 4, model=replace(bogie_model, card=card))
    assert ({f.action for f in many.findings}, len(unsound(many))) == ({"doubtful"}, 18)
    said = train_summary(many).splitlines()
    assert said[0].startswith("This site is unfamiliar")
    assert said[1].strip() == "railzoo adapt bogie 'my pass.mp4' --out site.onnx"


def test_findings_are_timed_and_vehicles_are_named_only_if_the_count_agrees(examine):
    slots = {(4, WHEEL): seen(logit=-5)}
    run = examine(slots, consist=Consist(source="a.txt", vehicles=["01", "02", "03"]))
    finding = run.findings[0]
    assert (finding.vehicle_id, finding.time) == ("02", "2026-01-31T08:00:04.000+00:00")
    assert run.status == "complete"
    run = examine(slots, consist=Consist(source="a.txt", vehicles=["01", "02", "03", "04"]))
    assert run.findings[0].vehicle_id is None
    assert [gap.cause for gap in run.not_inspected] == ["consist"]


@pytest.mark.parametrize(
    "text",
    [
        "007\r\n\r\nWagon 12\r\n",
        "007, Wagon 12",
        'Train 6M21\nNo;Wagon No.;Tonnes\n1;007;20,5\n2;"Wagon 12";31\n;;\n',
        "Vehicle\n007\nWagon 12",
    ],
)
def test_a_consist_is_read_as_people_save_it(text, tmp_path):
    (tmp_path / "a.csv").write_text(text, "utf-8-sig")
    assert read_consist(tmp_path / "a.csv") == ["007", "Wagon 12"]


def test_a_table_with_no_heading_is_no_consist(tmp_path):
    (tmp_path / "a.csv").write_text("1,007\n2,012\n")
    with pytest.raises(InputError, match="`Vehicle` column"):
        read_consist(tmp_path / "a.csv")
