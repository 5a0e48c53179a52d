import json
from pathlib import Path

import cv2
import numpy as np
import pytest

import railzoo
from railzoo.annotations.layouts import read_labelled
from railzoo.annotations.prelabels import PreLabel, PreLabelledImage, write_prelabels
from railzoo.bogie.site.carrying import labelled_view
from railzoo.bogie.site.faults import with_faults
from railzoo.bogie.site.lessons import read_camera, read_lessons, write_lessons
from railzoo.bogie.site.oddness import odd_places
from railzoo.bogie.site.outcome import how_to_mend, teacher_problems, type_records
from railzoo.bogie.site.overview import _colour
from railzoo.bogie.site.site import study_site
from railzoo.bogie.site.viewpoint import HEIGHT
from railzoo.io.images import ImageReader
from railzoo.io.video import VideoReader
from tests import toy_site

TWO_AXLES = {"axle box": 2, "side frame": 1, "spring group": 1, "wheel": 2}
THREE_AXLES = {"axle box": 3, "side frame": 1, "wheel": 3}


def central_view(site, number):
    kind, member = site.bogies[number]
    (footage,), left = site.footage, member.at.left + kind.template.owners.shape[1] / 2 - 384
    band = min(footage.bands, key=lambda band: abs(footage.left(band) - left))
    return labelled_view(site, footage, band)


def assert_all_found(site):
    types = [(kind.name, kind.bogies, kind.parts) for kind in type_records(site)]
    assert types == [("2-axle", 4, TWO_AXLES), ("3-axle", 2, THREE_AXLES)]
    assert not list(teacher_problems(site))


def test_types_and_bogies_are_found_with_no_labels(site):
    assert_all_found(site)
    assert site.camera.oblique_degrees == pytest.approx(25, abs=3)
    assert site.camera.viewpoint.columns != (0, 768)


@pytest.mark.slow
def test_a_camera_on_its_side(tmp_path):
    video = toy_site.film(tmp_path / "pass.mp4", toy_site.draw_train(), 0, turns=3)
    site = study_site([VideoReader(video)], toy_site.teacher)
    assert site.camera.on_its_side
    assert_all_found(site)


def test_labels_lie_on_the_parts_in_every_view(site):
    (footage,), shares = site.footage, []
    for band in footage.bands[8:-8:7]:
        view = labelled_view(site, footage, band)
        for name, mask in view.parts:
            colour = toy_site.COLOURS[
                ["wheel", "axle box", "side frame", "spring group"].index(name)
            ]
            shares += (np.abs(view.image[mask] - colour).max(1) < 90).tolist()
    assert len(shares) > 100_000
    assert np.mean(shares) > 0.8


def test_a_missing_spring_is_not_learnt_as_one(site):
    def springs_and_ignored(number):
        view, (kind, member) = central_view(site, number), site.bogies[number]
        x = member.at.left + kind.template.owners.shape[1] // 2 - view.footage.left(view.band)
        springs = [name for name, mask in view.parts if name == "spring group" and mask[:, x].any()]
        return len(springs), view.ignored[170:195, x - 14 : x + 14].all()

    assert springs_and_ignored(0) == (1, False)
    assert springs_and_ignored(toy_site.NO_SPRING) == (0, True)


def test_painted_faults_change_the_picture_where_they_change_the_labels(site):
    sound, rng, kinds = central_view(site, 0), np.random.default_rng(0), set()
    for _ in range(4):
        faulty = with_faults(sound, rng)
        changed = (faulty.image != sound.image).any(2)
        labelled = np.any([mask for _, mask in faulty.parts], 0)
        removed = [(name, mask) for name, mask in sound.parts if labelled[mask].mean() < 0.5]
        added = [(name, mask) for name, mask in faulty.parts if name == "foreign object"]
        assert all(changed[mask].mean() > 0.9 for _, mask in removed + added)
        kinds |= {name for name, _ in removed + added}
    assert {"foreign object", "axle box"} <= kinds <= {"foreign object", "axle box", "spring group"}


def test_a_part_that_is_gone_from_three_bogies_is_odd_on_each_and_nothing_else_is():
    sound, owners = toy_site.texture((168, 420), 0), np.zeros((168, 420), np.uint8)
    owners[40:80, 30:390], owners[90:130, 180:240] = 1, 2
    images = [cv2.convertScaleAbs(sound, alpha=0.7 + n / 30) for n in range(12)]
    for image in images[:3]:
        image[owners == 2] = 30
    images[5][50:75, 300:330] = 200, 120, 40
    images[6][:30, 100:130] = 255  # on the vehicle's body
    odd = odd_places(images, owners)
    assert [n for n, mask in enumerate(odd) if mask.any()] == [0, 1, 2, 5]
    assert all(mask[owners == 2].all() and not mask[:, :150].any() for mask in odd[:3])
    assert odd[5][50:75, 300:330].all()


@pytest.fixture
def folder(site, tmp_path):
    write_lessons(site, tmp_path, 3)
    return tmp_path


def edit(path, change):
    document = json.loads(path.read_text())
    path.write_text(json.dumps(document | {"shapes": change(document["shapes"])}))


def test_frames_are_prelabelled_in_their_own_pixels(folder):
    labelled = read_labelled(folder / "frames", outlined=True)
    assert [sample.size for sample in labelled.samples] == [(384, 256)] * 3
    pixels = [
        ImageReader(sample.image).rgb()[region() > 0]
        for sample in labelled.samples
        for label, region in zip(sample.target.labels, sample.outlines.target, strict=True)
        if labelled.classes[label] == "side frame"
    ]
    assert np.median(np.vstack(pixels), 0) == pytest.approx(toy_site.FRAME, abs=15)


def test_one_corrected_bogie_teaches_a_new_part_to_all_of_its_type(folder, toy_video):
    def add_strap(shapes):
        x, y = np.mean(next(s["points"] for s in shapes if s["label"] == "spring group"), 0)
        corners = [[x + 40, y - 50], [x + 55, y - 20]]
        return [*shapes, {"label": "strap", "shape_type": "rectangle", "points": corners}]

    edit(folder / "types/2-axle.json", add_strap)
    (folder / "types/3-axle.json").unlink()
    lessons = read_lessons(folder, toy_site.teacher)
    taught = study_site([VideoReader(toy_video)], toy_site.teacher, read_camera(folder), lessons)
    types = [(kind.bogies, kind.parts, kind.taught) for kind in type_records(taught)]
    assert types == [(4, TWO_AXLES | {"strap": 1}, True), (2, THREE_AXLES, False)]
    assert "strap" in [name for name, _ in central_view(taught, 3).parts]


def test_a_faulty_bogie_is_no_lesson(folder):
    edit(folder / "types/2-axle.json", lambda shapes: [shapes[0] | {"label": "wheel:broken"}])
    with pytest.raises(railzoo.InputError, match="Outline a sound bogie"):
        read_lessons(folder, toy_site.teacher)


def lesson_of(folder, *parts):
    """Of a frame with these rectangles on it."""
    frame = PreLabel("side frame", [20, 100, 300, 150])
    labels = [frame, *(PreLabel(name, [x, 130, x + 60, 190]) for name, x in parts)]
    image = PreLabelledImage("2-axle", toy_site.texture((HEIGHT, 336), 0), labels)
    write_prelabels(folder / "types", [image], sorted({label.label for label in labels}))
    (lesson,) = read_lessons(folder, toy_site.teacher)
    return lesson


def test_a_part_that_others_cover_is_not_lost_in_silence(tmp_path):
    with pytest.raises(railzoo.InputError, match=r"2-axle\.png: an outline of '(wheel|disc)'"):
        lesson_of(tmp_path, ("wheel", 30), ("wheel", 230), ("disc", 230))


@pytest.mark.parametrize(("name", "warned"), [("Wheel", False), ("Rad", True)])
def test_renamed_wheels_are_said_to_change_the_count_of_axles(tmp_path, caplog, name, warned):
    lesson = lesson_of(tmp_path, (name, 30), (name, 130), (name, 230))
    assert lesson.template.axles == (2 if warned else 3)
    assert ("its axles are counted as 2" in caplog.text) == warned


def test_advice_fits_what_failed_and_what_was_given():
    taught, untaught = how_to_mend(Path("mine"), 300), how_to_mend(None, None)
    assert "--max-images above 300" in taught
    assert f"outlines in {Path('mine/types')}" in taught
    assert "add --labels" in untaught
    assert "--max-images" not in untaught


def test_each_of_many_parts_has_its_own_colour():
    classes = [f"part {number}" for number in range(24)]
    assert len({_colour(classes, name) for name in classes}) == 24
