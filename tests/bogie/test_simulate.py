import json

import numpy as np
import pytest

import railzoo
from railzoo.bogie.simulate.bogies import coach_bogie
from railzoo.bogie.simulate.edits import edited
from railzoo.core.masks import window_of
from railzoo.data.parts import SegmentationData
from railzoo.io.video import VideoReader


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    root = tmp_path_factory.mktemp("looks")
    railzoo.simulate_bogie(
        root / "train",
        16,
        kind="coach",
        vehicles=1,
        faults=3,
        size=(320, 180),
        views=1,
        video=False,
    )
    railzoo.simulate_bogie(root / "val", 1, 99, "coach", 1, size=(320, 180), views=1, video=False)
    return SegmentationData(str(root), width=320).frames("train")


def test_a_coach_bogie_has_sixteen_kinds_of_part():
    assert len({piece.name for piece in coach_bogie(np.random.default_rng(0))} - {None}) == 16


def test_colour_gives_away_neither_part_nor_fault(scenes):
    rows = [
        (
            index // 2,
            label,
            condition > 0,
            *np.log(scene.image[window_of(box)][mask > 0].mean(0) + 1),
        )
        for index, scene in enumerate(scenes)
        for box, label, mask, condition in zip(
            scene.parts.boxes.xyxy,
            scene.parts.boxes.labels,
            scene.parts.masks,
            scene.conditions,
            strict=True,
        )
    ]
    trains, labels, faulty, *colour = np.array(rows).T
    apart = np.square(np.transpose(colour)[:, None] - np.transpose(colour)).sum(2)
    nearest = np.where(trains[:, None] == trains, np.inf, apart).argmin(1)
    assert np.mean(labels[nearest] == labels) < 0.15  # guessing gives 0.08
    assert np.mean(faulty[nearest][faulty > 0]) < 0.25


def test_labelled_frames_are_those_of_the_video(tiny_trains):
    target = json.loads((tiny_trains / "train/truth.json").read_text())
    frames = [
        shot.pixels(160, True).astype(int) for shot in VideoReader(tiny_trains / "train/pass.mp4")
    ]
    scenes = SegmentationData(str(tiny_trains), width=160).frames("train")
    assert len(frames) == target["frames"]
    for sample, scene in zip(scenes.samples, scenes, strict=True):
        assert np.argmin([np.abs(frame - scene.image).mean() for frame in frames]) == int(
            sample.image.stem[-6:]
        )


@pytest.mark.parametrize("seed", range(5))
def test_edits_change_pixels_and_labels_together(scenes, seed):
    scene = next(scene for scene in scenes if scene.conditions[3] == 0)
    cut, gone, harmless, covered = (
        edited(scene, 3, edit, scenes.classes, np.random.default_rng(seed))
        for edit in ("cut", "removal", "harmless", "cover")
    )
    assert cut.conditions[3] == 1
    assert 0 < cut.parts.areas[3] < scene.parts.areas[3]
    assert len(gone.parts) == len(scene.parts) - 1
    assert (harmless.class_map == scene.class_map).all()
    assert (harmless.conditions == scene.conditions).all()
    assert 1 + scenes.classes.index("obstruction") in covered.class_map
    for after in (cut, gone, harmless, covered):
        changed = (after.image != scene.image).any(2)
        assert changed.any()
        assert after is harmless or changed[after.class_map != scene.class_map].mean() > 0.9


def test_induced_faults_make_a_labelled_set(tiny_trains, tmp_path):
    before = SegmentationData(str(tiny_trains)).labelled
    after = SegmentationData(
        str(railzoo.induce_faults(tiny_trains, tmp_path / "out", 0.5))
    ).labelled

    def broken(labelled):
        return sum(
            labelled.classes[n].endswith(":broken")
            for s in labelled.samples
            for n in s.target.labels
        )

    assert sorted(s.split for s in after.samples) == sorted(s.split for s in before.samples)
    assert broken(after) > broken(before)
