import numpy as np
import pytest
import torch

from railzoo.core.boxes import iou
from railzoo.core.card import DataSpec, PartSpec, StripPlan
from railzoo.core.shipped import recipes
from railzoo.engine.recipes import Recipe, as_flags, recipe_files
from railzoo.models.fast_rcnn import selective_search
from railzoo.models.heads import fit_anchors
from railzoo.models.segmenters import ArgmaxWrapper
from railzoo.testing.tiny import rail_picture
from tests.tiny import NARROW

SPEC = DataSpec(["a", "b", "c"], StripPlan(True, 99, 40, 1, 80, 96), [(8, 8), (20, 40)])


@pytest.mark.parametrize("name", [name for name in recipes() if name.startswith("rail/")])
def test_a_batch_of_clean_pictures_trains(name):
    task = Recipe(recipe_files(name), as_flags(NARROW[name])).model
    network = task.make_network(SPEC)
    clean = {"boxes": torch.zeros(0, 4), "labels": torch.zeros(0, dtype=torch.int64)}
    total = sum(
        task.loss(
            network, torch.randint(255, (2, 1, 96, 80), dtype=torch.uint8), [clean] * 2
        ).values()
    )
    total.backward()
    assert total > 0
    assert all(weight.grad.isfinite().all() for weight in network.parameters())


def test_anchors_fit_the_boxes():
    anchors = fit_anchors([(10, 10), (20, 80)] * 50, 2)
    torch.testing.assert_close(anchors, torch.tensor([[10.0, 10], [20, 80]]), rtol=0.05, atol=0)


def parameters(name, spec):
    with torch.device("meta"):
        network = Recipe(recipe_files(name), []).model.make_network(spec)
    return sum(weight.numel() for weight in network.parameters())


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("yolov3", 61.95e6),
        ("yolov4", 64.36e6),
        ("yolov5s", 7.2e6),
        ("yolov5m", 21.2e6),
        ("yolov5l", 46.5e6),
    ],
)
def test_sizes_are_the_published_ones(name, published):
    coco = DataSpec(list(map(str, range(80))), SPEC.plan, SPEC.box_sizes)
    assert parameters(f"rail/{name}", coco) == pytest.approx(published, rel=0.02)


def test_the_papers_networks_have_their_sizes():
    assert 11e6 < parameters("rail/mobilenet-yolov4", SPEC) < 0.22 * parameters("rail/yolov4", SPEC)
    assert parameters("bogie/b-unet", PartSpec(["a"] * 16, 424, [], [])) == pytest.approx(
        0.48e6, rel=0.02
    )


def test_the_fast_way_to_a_class_map_is_the_plain_one():
    name = "bogie/fast-segmenter"
    task = Recipe(recipe_files(name), as_flags(NARROW[name])).model
    network = task.make_network(PartSpec(list("abc"), 64, [], [])).eval()
    torch.nn.init.normal_(network.named.weight, std=99)
    pictures = torch.randint(255, (1, 32, 64, 3), dtype=torch.uint8)
    (classes, confidence), (best, plain) = (
        ArgmaxWrapper(network)(pictures),
        network(pictures).softmax(1).max(1),
    )
    assert len(plain.unique()) > 1
    assert (classes == plain).all()
    torch.testing.assert_close(confidence, best)


def test_selective_search_proposes_a_mark_and_repeats_itself():
    image = rail_picture((64, 96), (10, 54))
    image[30:50, 22:40] = 45
    regions = selective_search(image, 200)
    assert iou(regions, np.array([[22, 30, 40, 50]])).max() > 0.7
    np.testing.assert_array_equal(regions, selective_search(image, 200))
