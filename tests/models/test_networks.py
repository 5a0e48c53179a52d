import pytest
import torch

import railzoo
from railzoo.api.recipes import Recipe, as_flags, recipe_files
from railzoo.core.card import DataSpec, StripPlan
from railzoo.core.shipped import recipes
from railzoo.models.heads import fit_anchors
from tests.tiny import NARROW

SPEC = DataSpec(["a", "b", "c"], StripPlan(True, 99, 40, 1, 80, 96), [(8, 8), (20, 40)])


@pytest.mark.parametrize("name", recipes())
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


def test_the_papers_network_is_78_percent_smaller_than_yolov4():
    network = Recipe(recipe_files("rail/mobilenet-yolov4"), []).model.make_network(SPEC)
    assert network.backbone.channels == [40, 112, 160]
    assert 11e6 < sum(weight.numel() for weight in network.parameters()) < 0.22 * 64e6


@pytest.mark.slow
@pytest.mark.parametrize("name", recipes())
def test_the_full_size_network_learns(name, tiny_set, tmp_path):
    options = {key: value for key, value in NARROW[name].items() if "pretrained" in key}
    options |= {"trainer.max_epochs": 2, "data.epoch_crops": 3000, "data.crop_length": 96}
    assert (
        railzoo.test(railzoo.fit(name, tiny_set, tmp_path / "run", options))["figures"]["mAP50"]
        >= 0.9
    )
